"""Which files a saliency job reads, and what it writes for each."""

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pano360.source import Source
from pano360.source.listing import list_inputs, open_readable
from pano360.support.outputs import PathLike, check_file, check_folder
from pano360.support.provenance import Mark, check_ours

OVERLAY_SUFFIX = ".saliency"
"""What an overlay's name has between the source's name and its format's suffix."""


@dataclass(frozen=True)
class Target:
    """A checked source, and the names of its maps and its overlay.

    Attributes:
        overlay: None if no overlay is drawn.
        maps_mark: The mark for the file of maps.
    """

    source: Source
    maps: Path
    overlay: Path | None
    maps_mark: Mark

    @property
    def overlay_mark(self) -> Mark:
        return Mark("overlay", self.maps_mark.sources)

    @property
    def outputs(self) -> dict[Path, Mark]:
        """The files to write, and the mark for each."""
        return {self.maps: self.maps_mark} | ({self.overlay: self.overlay_mark} if self.overlay else {})


def find_targets(
    inputs: Iterable[PathLike], out: Path, layout: str | None, overlay: bool, overwrite: bool
) -> tuple[list[Target], list[str]]:
    """The targets of files and folders, and a line for each file that cannot be mapped.

    Raises `OutputError` if a result would replace an input or, without `overwrite`, anything but an earlier result
    for the same source.
    """
    check_folder(out)
    failures: list[str] = []
    # Names that differ only in case are one file on Windows and macOS.
    by_name: dict[str, dict[str, tuple[Path, Path]]] = defaultdict(dict)
    for path, name in list_inputs(inputs, failures):
        by_name[str(name).casefold()].setdefault(os.path.realpath(path), (path, name))

    targets = []
    for namesakes in by_name.values():
        names = dict(namesakes.values())
        sources = open_readable(list(names), layout, failures)
        if len(sources) > 1:
            first, second = (source.path for source in sources[:2])
            failures += [
                f"{source.path} was left out: {first} and {second} would both write {out / names[first]}.npz. "
                "Run them with different --out."
                for source in sources
            ]
        elif sources:
            targets.append(_target(sources[0], out / names[sources[0].path], overlay))

    given = {real_path for namesakes in by_name.values() for real_path in namesakes}
    for target in targets:
        for output, mark in target.outputs.items():
            check_file(output, given & {os.path.realpath(output)})
            if not overwrite:
                check_ours(output, mark)
    return targets, failures


def _target(source: Source, stem: Path, overlay: bool) -> Target:
    overlay_file = Path(f"{stem}{OVERLAY_SUFFIX}{'.jpg' if source.is_still else '.mp4'}")
    return Target(source, Path(f"{stem}.npz"), overlay_file if overlay else None, Mark.of("maps", [source.path]))
