"""The sources among the files and folders that a command is given."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from pano360.errors import InputError
from pano360.source.opening import Source, media_files, open_source
from pano360.source.raw_files import is_raw, one_file_a_recording
from pano360.support.command import log
from pano360.support.outputs import PathLike

RESULT_SUFFIXES = (".reel", ".view", ".saliency")
"""How the names of our own results end, before the file type. In a folder they are not taken for footage."""
_PASSING_OVER = "Passing over the raw file %s for its export %s"


def open_readable(namesakes: list[Path], layout: str | None, failures: list[str]) -> list[Source]:
    """Open files that share a name. A raw camera file among them is passed over if its export can be read."""
    sources, export = [], None
    for path in sorted(namesakes, key=is_raw):
        if export and is_raw(path):
            log.info(_PASSING_OVER, path, export)
            continue
        try:
            sources.append(open_source(path, layout))
        except InputError as error:
            failures.append(str(error))
        except OSError as error:
            failures.append(f"Cannot read {path}: {error.strerror}.")
        else:
            export = export or (None if is_raw(path) else path)
    return sources


def list_inputs(inputs: Iterable[PathLike], failures: list[str]) -> Iterator[tuple[Path, Path]]:
    """Each file, and its name without suffix: within a folder, its path from there.

    A subfolder that cannot be listed is noted in `failures`. A recording with a file for each lens is given once, and a
    raw file in a folder gives way to its export.
    """

    def note_unlisted(error: OSError) -> None:
        failures.append(f"Cannot read {error.filename}: {error.strerror}.")

    for path in one_file_a_recording(map(Path, inputs)):
        if path.is_dir():
            files = [file for file in media_files(path, note_unlisted) if not file.stem.endswith(RESULT_SUFFIXES)]
            if not files and not failures:
                raise InputError(f"{path} holds no videos or pictures.")
            yield from ((file, file.relative_to(path).with_suffix("")) for file in _without_exported(files))
        elif os.path.lexists(path):
            yield path, Path(path.stem)
        else:
            raise InputError(f"{path} does not exist.")


def _without_exported(files: list[Path]) -> Iterator[Path]:
    """The files, but for each raw camera file that has an export of the same name which can be read."""
    stitched = defaultdict(list)
    for file in files:
        if not is_raw(file):
            stitched[file.with_suffix("")].append(file)
    for file in files:
        exports = open_readable(stitched[file.with_suffix("")], None, []) if is_raw(file) else []
        if exports:
            log.info(_PASSING_OVER, file, exports[0].path)
        else:
            yield file
