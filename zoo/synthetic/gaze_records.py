"""The small generated sample that the `demo` preset learns."""

import functools
from collections.abc import Iterator

from pano360.support.outputs import PathLike
from tfrecords import store
from tfrecords.gaze.schema import KIND, VIDEO
from tfrecords.manifest import TRAIN, VALIDATION, Manifest
from tfrecords.source import Record, RecordSource
from zoo.synthetic.gaze_scenes import FRAMES, GRID, STEP, scene


def build_records(folder: PathLike, train: int = 160, validation: int = 24) -> Manifest:
    """Write this many scenes for training, and others for validation."""
    splits = [TRAIN] * train + [VALIDATION] * validation
    sources = [
        RecordSource(f"scene{seed:03}", VIDEO, split, functools.partial(_records, seed), FRAMES * 6000, str(seed))
        for seed, split in enumerate(splits)
    ]
    return store.build(folder, KIND, sources, {"step": STEP, "height": GRID[0]})


def _records(seed: int) -> Iterator[Record]:
    return (frame.record() for frame in scene(seed))
