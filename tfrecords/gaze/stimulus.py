"""What every importer gives: a video or a picture that people looked at, and how to read its frames."""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pano360.errors import InputError
from pano360.segments import sample_frames
from pano360.shapes import Size
from pano360.source import Source
from pano360.source.decoding import SLACK
from tfrecords.gaze.options import GazeOptions
from tfrecords.gaze.points import Points
from tfrecords.gaze.schema import STILLS, VIDEO, Frame
from tfrecords.source import Record

BYTES_A_PIXEL = 0.25
"""About what a stored JPEG takes, for estimates of size."""
RUN_FRAMES = 10
"""A video that is capped keeps its frames in runs of this many, so that a model still sees motion."""

MapReader = Callable[[float], np.ndarray | None]
"""Gives the ready map at a time, or None where nobody looked."""


@dataclass(frozen=True)
class Stimulus:
    """A checked video or picture with its gaze.

    Attributes:
        path: Its file; for numbered pictures, the first one.
        frames: Yields its frames. It can be pickled.
        count: The most frames that it yields.
        size: About how many bytes its records take.
        files: Every file that the gaze comes from.
        split: The dataset's own split for it, if there is one.
    """

    name: str
    path: Path
    part: str
    frames: Callable[[], Iterator[Frame]]
    count: int
    size: int
    files: tuple[Path, ...]
    split: str | None = None

    @classmethod
    def of(
        cls,
        name: str,
        source: Source,
        options: GazeOptions,
        points: Points,
        files: tuple[Path, ...],
        maps: MapReader | None = None,
    ) -> Stimulus:
        """A video or a still. A video's points have times, none of them past `last_time`."""
        frames = functools.partial(_frames, name, source, options, points, maps)
        if source.is_still:
            count = 1
        elif maps:
            count = _sample_count(source, options)
        else:
            count = len(np.unique(_nearest_samples(points, source, options)))
        size = round(count * BYTES_A_PIXEL * math.prod(stored_size(source, options))) + 20 * len(points)
        return cls(name, source.path, STILLS if source.is_still else VIDEO, frames, count, size, files)

    def capped(self, most: int | None) -> Stimulus:
        """A copy with at most `most` frames, in runs of `RUN_FRAMES` spread evenly over it."""
        if most is None or self.count <= most:
            return self
        runs = np.arange(most) // RUN_FRAMES
        # The frames that are left out are shared evenly between the runs, half before each and half after.
        skipped_before = (2 * runs + 1) * (self.count - most) // (2 * (runs[-1] + 1))
        kept = np.arange(most) + skipped_before
        frames = functools.partial(_kept_frames, self.frames, frozenset(kept.tolist()))
        return dataclasses.replace(self, frames=frames, count=most, size=self.size * most // self.count)

    def records(self) -> Iterator[Record]:
        return (frame.record() for frame in self.frames())


def stored_size(source: Source, options: GazeOptions) -> Size:
    """The width and height at which a source's panoramas are stored in records."""
    height = min(options.height, source.size[1])
    return 2 * height, height


def last_time(source: Source, options: GazeOptions) -> float:
    """The latest time that a point in a video may have."""
    return source.duration + options.step / 2


def _sample_count(source: Source, options: GazeOptions) -> int:
    return max(1, math.ceil((source.duration - SLACK) / options.step))


def _nearest_samples(points: Points, source: Source, options: GazeOptions) -> np.ndarray:
    """For each point, the number of the sampled frame that is nearest in time."""
    # A point exactly between two frames goes to the later one, whichever way its division rounds.
    return np.minimum(np.floor(points.time / options.step + 0.5 + 1e-9), _sample_count(source, options) - 1)


def _kept_frames(frames: Callable[[], Iterator[Frame]], kept: frozenset[int]) -> Iterator[Frame]:
    for index, frame in enumerate(frames()):
        if index in kept:
            yield dataclasses.replace(frame, follows=frame.follows and index - 1 in kept)


def _frames(name: str, source: Source, options: GazeOptions, points: Points, maps: MapReader | None) -> Iterator[Frame]:
    size = stored_size(source, options)
    if source.is_still:
        yield Frame.of(name, 0.0, False, source.picture(size=size), points, maps(0.0) if maps else None)
        return
    points = points[np.argsort(points.time, kind="stable")]
    nearest = _nearest_samples(points, source, options)
    stop, follows = 0, False
    with sample_frames(source, size, 1 / options.step) as samples:
        for index, sample in enumerate(samples):
            start, stop = stop, int(np.searchsorted(nearest, index, side="right"))
            heat = maps(sample.time) if maps else None
            seen = start < stop or heat is not None
            if seen:
                yield Frame.of(
                    name, sample.time, follows and not sample.after_cut, sample.image, points[start:stop], heat
                )
            follows = seen
            if stop == len(points) and not maps:
                return
    if stop < len(points):
        raise InputError(f"{source.path} ends before its gaze point at {points.time[stop]:g} s.")
