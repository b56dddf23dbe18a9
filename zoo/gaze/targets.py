"""Which files a saliency job reads, and what it writes for each."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pano360.errors import InputError, OutputError
from pano360.source import Source, media_files, open_source
from pano360.support.outputs import PathLike, check_file, check_folder
from zoo.gaze.map_file import check_maps_replaceable

OVERLAY_MARK = ".saliency"


@dataclass(frozen=True)
class Target:
    """A checked source, and the names of its maps and its overlay."""

    source: Source
    maps: Path
    overlay: Path


def find_targets(inputs: Iterable[PathLike], out: Path, layout: str | None) -> tuple[list[Target], list[str]]:
    """The targets of files and folders, and a line for each file that cannot be read."""
    check_folder(out)
    named: dict[str, tuple[Path, Path]] = {}
    for path, name in _files(inputs):
        # Names that differ only in case are one file on Windows and macOS.
        other, _ = named.setdefault(str(name).casefold(), (path, name))
        if not other.samefile(path):
            raise OutputError(f"{other} and {path} would both write {out / name}.npz. Run them with different --out.")
    targets, unreadable = [], []
    given = {path.resolve() for path, _ in named.values()}
    for path, name in named.values():
        try:
            source = open_source(path, layout)
        except InputError as error:
            unreadable.append(str(error))
            continue
        suffix = ".jpg" if source.is_still else ".mp4"
        target = Target(source, out / f"{name}.npz", out / f"{name}{OVERLAY_MARK}{suffix}")
        for output in target.maps, target.overlay:
            check_file(output, given & {output.resolve()})
        if target.maps.exists():
            check_maps_replaceable(target.maps)
        targets.append(target)
    return targets, unreadable


def _files(inputs: Iterable[PathLike]) -> Iterator[tuple[Path, Path]]:
    """Each file, and its name without suffix: within a folder, its path from there."""
    for path in map(Path, inputs):
        if path.is_dir():
            files = [file for file in media_files(path) if not file.stem.endswith(OVERLAY_MARK)]
            if not files:
                raise InputError(f"{path} holds no videos or pictures.")
            yield from ((file, file.relative_to(path).with_suffix("")) for file in files)
        elif path.exists():
            yield path, Path(path.stem)
        else:
            raise InputError(f"{path} does not exist.")
