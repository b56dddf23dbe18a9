"""Gaze records from a dataset in any of the known layouts."""

import dataclasses
import importlib
import os
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from pano360.errors import InputError
from pano360.support.command import log
from pano360.support.hashes import content_key
from pano360.support.outputs import PathLike
from tfrecords import splits, store
from tfrecords.gaze.options import FORMATS, GazeOptions
from tfrecords.gaze.schema import KIND
from tfrecords.gaze.stimulus import Stimulus
from tfrecords.manifest import Manifest
from tfrecords.source import RecordSource


def build_gaze(
    source: PathLike,
    out: PathLike,
    format: str | None = None,
    validation: float = 0.15,
    options: GazeOptions | None = None,
    beam: Sequence[str] | None = None,
) -> Manifest:
    """Write records from a CSV of gaze points or a dataset's folder.

    All gaze is checked first, and a mistake in it is an error. Footage that cannot be read is left out, and
    listed in the manifest's `unreadable`.
    """
    source, options = Path(source), options or GazeOptions()
    store.check_output(out)
    found = list(_importer(source, format).stimuli(source, options))
    stimuli = [item.capped(options.most_frames) for item in found if isinstance(item, Stimulus)]
    unreadable = [item for item in found if isinstance(item, str)]
    if not stimuli:
        raise InputError(f"{source} has no usable footage with gaze. {' '.join(unreadable[:1])}".strip())
    for line in unreadable:
        log.warning("Leaving out: %s", line)

    contents = [content_key(item.path) for item in stimuli]
    sources = []
    for item, content, split in zip(stimuli, contents, _splits(stimuli, contents, validation), strict=True):
        stamp = repr((options, content, _sizes_and_times(item)))
        sources.append(RecordSource(item.name, item.part, split, item.records, item.size, stamp))
    return store.build(out, KIND, sources, dataclasses.asdict(options), unreadable, beam)


def _splits(stimuli: list[Stimulus], contents: list[str], validation: float) -> list[str]:
    """The split of each stimulus: the dataset's own or else one that keeps copies, and each subfolder, together."""
    if published := [item.split for item in stimuli if item.split]:
        return published
    root = Path(os.path.commonpath([Path(item.name).parent for item in stimuli]))
    keys = [
        (item.part, (splits.event_of(Path(item.name), root), content))
        for item, content in zip(stimuli, contents, strict=True)
    ]
    return splits.split(keys, validation)


def _importer(source: Path, format: str | None) -> ModuleType:
    """The module that reads a dataset: that of `format`, or else the only one that recognises it."""
    if not source.exists():
        raise InputError(f"{source} does not exist.")
    if format is not None and format not in FORMATS:
        raise InputError(f"There is no format {format!r}. The formats are: {', '.join(FORMATS)}.")
    modules = {name: importlib.import_module(f"tfrecords.gaze.{module}") for name, module in FORMATS.items()}
    fitting = [name for name, module in modules.items() if format in (None, name) and module.recognises(source)]
    if len(fitting) > 1:
        raise InputError(f"{source} could be {' or '.join(fitting)}. Choose with --format.")
    if not fitting:
        raise InputError(
            f"{source} is not {f'in the {format} format' if format else 'a gaze dataset'}. It needs a CSV file (csv), "
            "images/ and maps/ (maps), vinfo.pkl (sports360), or Stimuli/ and HE/ (salient360)."
        )
    return modules[fitting[0]]


def _sizes_and_times(stimulus: Stimulus) -> list[tuple[int, int]]:
    """The size and modification time of each file that a stimulus's gaze comes from."""
    return [(stat.st_size, stat.st_mtime_ns) for stat in map(Path.stat, stimulus.files)]
