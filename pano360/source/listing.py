"""The sources among the files and folders that a command is given."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from pano360.errors import InputError
from pano360.source.opening import RAW_SUFFIXES, Source, media_files, open_source
from pano360.support.command import log
from pano360.support.outputs import PathLike

RESULT_SUFFIXES = (".reel", ".view", ".saliency")
"""How the names of our own results end, before the file type. In a folder they are not taken for footage."""


def open_readable(namesakes: list[Path], layout: str | None, failures: list[str]) -> list[Source]:
    """Open files that share a name. A raw camera file among them is no failure if its export can be read."""
    sources, errors = [], {}
    for path in namesakes:
        try:
            sources.append(open_source(path, layout))
        except InputError as error:
            errors[path] = str(error)
        except OSError as error:
            errors[path] = f"Cannot read {path}: {error.strerror}."
    for path, message in errors.items():
        if sources and path.suffix.lower() in RAW_SUFFIXES:
            log.info("Passing over the raw file %s for its export %s", path, sources[0].path)
        else:
            failures.append(message)
    return sources


def list_inputs(inputs: Iterable[PathLike], failures: list[str]) -> Iterator[tuple[Path, Path]]:
    """Each file, and its name without suffix: within a folder, its path from there.

    A subfolder that cannot be listed is noted in `failures`.
    """

    def note_unlisted(error: OSError) -> None:
        failures.append(f"Cannot read {error.filename}: {error.strerror}.")

    for path in map(Path, inputs):
        if path.is_dir():
            files = [file for file in media_files(path, note_unlisted) if not file.stem.endswith(RESULT_SUFFIXES)]
            if not files and not failures:
                raise InputError(f"{path} holds no videos or pictures.")
            yield from ((file, file.relative_to(path).with_suffix("")) for file in files)
        elif os.path.lexists(path):
            yield path, Path(path.stem)
        else:
            raise InputError(f"{path} does not exist.")
