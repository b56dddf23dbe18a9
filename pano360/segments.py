"""A source as segments of 5 s inside its shots, or as evenly spaced samples."""

import itertools
import math
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from pano360.background import Ahead
from pano360.cuts import CONTEXT, mark_cuts
from pano360.decoding import SLACK, Decoder, Frame
from pano360.errors import InputError
from pano360.shapes import Size, check_size
from pano360.source import Source

SEGMENT_SECONDS = 5.0
SAMPLE_RATE = 5.0
MIN_TAIL = 2.0
"""What is left of a shot joins the segment before it if it is shorter than this."""

_AHEAD_BYTES = 64 << 20


@dataclass(frozen=True)
class Segment:
    """Part of one shot. `frames` is RGB uint8 (n, h, w, 3). `after_cut` says that the source cuts at `start`."""

    start: float
    end: float
    after_cut: bool
    frames: np.ndarray


@dataclass(frozen=True)
class Sample:
    """The RGB uint8 picture on screen at `time`. `after_cut` says that the source cut since the last sample."""

    time: float
    image: np.ndarray
    after_cut: bool


def read_segments(
    source: Source, size: Size, frames: int = 16, start: float = 0.0, end: float | None = None
) -> Ahead[Segment]:
    """The segments that tile a source from `start` to `end`, decoded in the background from this call on."""
    start, end = check_interval(source, start, end)
    depth = _depth(check_size(size), frames)
    return Ahead(_segments(source, size, frames, start, end), depth)


def sample_frames(
    source: Source, size: Size, rate: float | Fraction = SAMPLE_RATE, start: float = 0.0, end: float | None = None
) -> Ahead[Sample]:
    """The pictures at `start + k / rate`, decoded in the background from this call on. A still gives one."""
    start, end = check_interval(source, start, end)
    if not 0 < rate < math.inf:
        raise InputError(f"The sampling rate must be above zero, not {rate}.")
    end = start + 2 * SLACK if source.is_still else end
    return Ahead(_samples(source, size, float(rate), start, end), min(_depth(check_size(size), 1), 16))


def check_interval(source: Source, start: float, end: float | None) -> tuple[float, float]:
    """`start`, and `end` cut to the source's length. Raises `InputError` if nothing lies between them."""
    if not 0 <= start < source.duration - SLACK:
        raise InputError(f"The start, {start:g} s, is outside {source.path}, which lasts {source.duration:.2f} s.")
    if end is not None and not end > start + SLACK:
        raise InputError(f"The end, {end:g} s, must come after the start, {start:g} s.")
    return float(start), source.duration if end is None else min(float(end), source.duration)


def _depth(size: Size, frames: int) -> int:
    return max(2, _AHEAD_BYTES // (3 * size[0] * size[1] * frames))


def _shown(source: Source, start: float, end: float) -> Iterator[tuple[Frame, float, bool]]:
    with Decoder(source.track) as decoder:
        marked = mark_cuts(source.track, decoder.frames(start - float((CONTEXT + 2) / source.rate)))
        for item, following in itertools.pairwise(itertools.chain(marked, [None])):
            assert item is not None
            until = end if following is None else min(following[0].time, end)
            if until > start + SLACK:
                yield item[0], until, item[1] and item[0].time >= start - SLACK
            if until >= end - SLACK:
                return


def _samples(source: Source, size: Size, rate: float, start: float, end: float) -> Generator[Sample | None, None, None]:
    count, cut = 0, False
    for frame, until, is_cut in _shown(source, start, end):
        cut, image = cut or is_cut, None
        while (time := start + count / rate) < until - SLACK:
            image = source.present(frame.picture, size) if image is None else image.copy()
            yield Sample(time, image, cut)
            count, cut = count + 1, False
        yield None


def _segments(
    source: Source, size: Size, frames: int, start: float, end: float
) -> Generator[Segment | None, None, None]:
    images: list[np.ndarray] = []
    cut = False

    def close(stop: float, n: int) -> Segment:
        return Segment(start, stop, cut, np.stack([images[int((i + 0.5) * n / frames)] for i in range(frames)]))

    for frame, until, is_cut in _shown(source, start, end):
        if is_cut:
            if images:
                yield close(frame.time, len(images))
                start, images = frame.time, []
            cut = True
        image = None
        while start + len(images) / SAMPLE_RATE < until - SLACK:
            image = source.present(frame.picture, size) if image is None else image
            images.append(image)
            if len(images) > (SEGMENT_SECONDS + MIN_TAIL) * SAMPLE_RATE:
                yield close(round(start + SEGMENT_SECONDS, 6), 25)
                start, images, cut = round(start + SEGMENT_SECONDS, 6), images[25:], False
        yield None
    if images:
        yield close(end, len(images))
