"""The sources of a reel, from files and folders."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pano360.errors import InputError, ModelError
from pano360.source import Source, open_source
from pano360.source.listing import list_inputs, open_readable
from pano360.source.recording_time import in_recording_order
from pano360.support.command import log
from pano360.support.outputs import PathLike


@dataclass(frozen=True)
class Inputs:
    """Sources in the order of their recording.

    Attributes:
        given: The files and folders as the user named them.
        left_out: Why each file in a folder that is not among the sources cannot be used.
    """

    given: list[Path]
    sources: list[Source]
    left_out: list[str]

    @classmethod
    def of(cls, inputs: PathLike | Iterable[PathLike], layout: str | None) -> Inputs:
        """A file that is named must be readable. One that is only in a named folder is left out if it is not."""
        given = paths_of(inputs)
        left_out: list[str] = []
        sources = {path.resolve(): open_source(path, layout) for path in given if not path.is_dir()}
        namesakes: dict[Path, list[Path]] = {}
        for file, _ in list_inputs([path for path in given if path.is_dir()], left_out):
            namesakes.setdefault(file.with_suffix(""), []).append(file)
        for files in namesakes.values():
            for source in open_readable(files, layout, left_out):
                sources.setdefault(source.path.resolve(), source)
        if not sources:
            raise InputError(" ".join(left_out))
        for reason in left_out:
            log.warning("Leaving out: %s", reason)
        ordered = in_recording_order(sources.values()) if len(sources) > 1 else list(sources.values())
        return cls(given, ordered, left_out)

    @contextlib.contextmanager
    def leaving_out_on_error(self, source: Source) -> Iterator[None]:
        """Note an `InputError` in this block and go on, if the source came from a folder and is what caused it."""
        try:
            yield
        except InputError as error:
            if source.path in self.given or isinstance(error, ModelError):
                raise
            log.warning("Leaving out: %s", error)
            self.left_out.append(str(error))


def paths_of(inputs: PathLike | Iterable[PathLike]) -> list[Path]:
    """One path or several, as a list."""
    paths = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else list(map(Path, inputs))
    if not paths:
        raise InputError("Give at least one video, picture or folder.")
    return paths
