"""A source as segments of 5 s inside its shots, or as evenly spaced samples."""

import math
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from pano360.background import Ahead
from pano360.cuts import CONTEXT, mark_cuts
from pano360.decoding import SLACK, Decoder, Frame
from pano360.errors import InputError
from pano360.shapes import Size, check_size
from pano360.source import Source
from pano360.survey import Stretch, survey

SEGMENT_SECONDS = 5.0
SAMPLE_RATE = 5.0
MIN_TAIL = 2.0
"""What is left of a shot joins the segment before it if it is shorter than this."""

SKIM_FRAMES, SKIM_PIXELS = 4, 1_500_000
"""A video is skimmed when a segment needs at most this many frames, and a frame has at least this many pixels."""

_AHEAD_BYTES = 96 << 20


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
    """The segments that tile a source from `start` to `end`, decoded in the background from this call on.

    A segment is sampled at 5 frames a second, and of its n samples those at floor((i + 0.5) * n / frames) are
    returned. When a large video is skimmed, a sample may move within its share of the segment, to a keyframe.
    Starting again at any segment's `start` gives that segment and the later ones again.

    Close the result, or use it in a `with` block, to stop early.
    """
    start, end = check_interval(source, start, end)
    if frames < 1:
        raise InputError(f"A segment needs at least one frame, not {frames}.")
    return Ahead(_segments(source, size, frames, start, end), _depth(check_size(size), frames))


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


@dataclass(frozen=True)
class _Shown:
    """A frame, and when the next known one replaces it. If it `is_alone`, the frames between were skipped."""

    frame: Frame
    until: float
    is_cut: bool
    is_alone: bool = False


def _shown(source: Source, start: float, end: float, skim: bool) -> Generator[_Shown, None, None]:
    """The frames on screen from `start` to `end`; with `skim`, only the keyframes of stretches without a cut."""
    track = source.track
    run_up = start - float((CONTEXT + 2) / track.rate)
    with ExitStack() as stack:
        decoder = stack.enter_context(Decoder(track))
        stretches = stack.enter_context(closing(survey(track, run_up, end))) if skim else [Stretch(run_up, math.inf)]
        marked: Iterator[tuple[Frame, bool]] = iter(())
        upcoming = None
        for stretch in stretches:
            if stretch.keyframe is not None:
                is_cut = upcoming is not None and upcoming[1] and stretch.start >= start - SLACK
                if stretch.end > start + SLACK:
                    yield _Shown(stretch.keyframe, min(stretch.end, end), is_cut, is_alone=True)
                upcoming = None
                continue
            if upcoming is None:
                marked = mark_cuts(track, decoder.frames(max(stretch.start, run_up)))
                upcoming = next(marked)
            while upcoming is not None and upcoming[0].time < stretch.end:
                (frame, is_cut), upcoming = upcoming, next(marked, None)
                until = end if upcoming is None else min(upcoming[0].time, end)
                if until > start + SLACK:
                    yield _Shown(frame, until, is_cut and frame.time >= start - SLACK)
                if until >= end - SLACK:
                    return


def _samples(source: Source, size: Size, rate: float, start: float, end: float) -> Generator[Sample | None, None, None]:
    count, after_cut = 0, False
    with closing(_shown(source, start, end, skim=False)) as stream:
        for shown in stream:
            after_cut, image = after_cut or shown.is_cut, None
            while (time := start + count / rate) < shown.until - SLACK:
                image = source.present(shown.frame.picture, size) if image is None else image.copy()
                yield Sample(time, image, after_cut)
                count, after_cut = count + 1, False
            yield None


class _Segmenter:
    """Collects pictures for the segment that begins at `start`, and chooses among them once its end is known."""

    def __init__(self, source: Source, size: Size, frames: int, start: float, decoder: Decoder) -> None:
        self._source, self._size, self._frames, self._decoder = source, size, frames, decoder
        self._start, self._after_cut = start, False
        self._images: dict[float, np.ndarray] = {}

    def add(self, shown: _Shown) -> Iterator[Segment]:
        """Take the next frame, and give the segments that it completes."""
        time, image = shown.frame.time, None
        if shown.is_cut:
            if time > self._start + SLACK:
                yield self.finish(time)
            self._after_cut = True
        for sample in [time] if shown.is_alone else self._sample_times(time, shown.until):
            image = self._source.present(shown.frame.picture, self._size) if image is None else image
            self._images[sample] = image
        while shown.until >= self._start + SEGMENT_SECONDS + MIN_TAIL - SLACK:
            yield self.finish(round(self._start + SEGMENT_SECONDS, 6))

    def finish(self, end: float) -> Segment:
        """The segment up to `end`, where the next one starts."""
        start, times = self._start, self._sample_times(self._start, end) or [self._start]
        known = {time: image for time, image in self._images.items() if start - SLACK <= time < end - SLACK}
        share, chosen = (end - start) / self._frames, []
        for index in range(self._frames):
            wanted = times[(2 * index + 1) * len(times) // (2 * self._frames)]
            in_share = [time for time in known if index <= (time - start + SLACK) / share < index + 1]
            if wanted in known:
                chosen.append(known[wanted])
            elif in_share:
                chosen.append(known[min(in_share, key=lambda time: abs(time - wanted))])
            else:
                # The earlier in the share, the fewer frames lie between it and its keyframe.
                frame = self._decoder.at(start + (index + 0.1) * share)
                chosen.append(self._source.present(frame.picture, self._size))
        segment = Segment(start, end, self._after_cut, np.stack(chosen))
        self._images = {time: image for time, image in self._images.items() if time >= end - SLACK}
        self._start, self._after_cut = end, False
        return segment

    def _sample_times(self, first: float, until: float) -> list[float]:
        low, high = (math.ceil((time - self._start - SLACK) * SAMPLE_RATE) for time in (first, until))
        return [round(self._start + index / SAMPLE_RATE, 6) for index in range(max(low, 0), high)]


def _segments(
    source: Source, size: Size, frames: int, start: float, end: float
) -> Generator[Segment | None, None, None]:
    can_skim = source.track.has_display_times and not source.is_still
    skim = can_skim and frames <= SKIM_FRAMES and math.prod(source.track.size) >= SKIM_PIXELS
    with Decoder(source.track) as decoder, closing(_shown(source, start, end, skim)) as stream:
        segmenter = _Segmenter(source, size, frames, start, decoder)
        for shown in stream:
            yield from segmenter.add(shown)
            yield None
        yield segmenter.finish(end)
