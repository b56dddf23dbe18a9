"""A source as segments of 5 s inside its shots, or as evenly spaced samples."""

import itertools
import math
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from fractions import Fraction

import av
import numpy as np

from pano360.errors import InputError
from pano360.resampling import evenly_spread
from pano360.segments.playback import Shown, play
from pano360.shapes import Size, check_size
from pano360.source.decoding import SLACK, DecodedFrame, Decoder
from pano360.source.opening import Source
from pano360.support.prefetch import Prefetcher

SEGMENT_SECONDS = 5.0
SAMPLE_RATE = 5.0
MIN_TAIL = 2.0
"""What is left of a shot joins the segment before it if it is shorter than this."""

SKIM_FRAMES, SKIM_PIXELS = 4, 1_500_000
"""A video is skimmed when a segment needs at most this many frames, and a frame has at least this many pixels."""

_AHEAD_BYTES, _VIDEO_AHEAD_BYTES = 96 << 20, 256 << 20
"""How far readers run ahead: about what they make while TensorFlow and a model load."""


@dataclass(frozen=True)
class Segment:
    """Part of one shot. `frames` is RGB uint8 (n, h, w, 3). `after_cut` says that the source cuts at `start`."""

    start: float
    end: float
    after_cut: bool
    frames: np.ndarray


@dataclass(frozen=True)
class Sample[Picture]:
    """The picture on screen at `time`. `after_cut` says that the source cut since the last sample."""

    time: float
    image: Picture
    after_cut: bool


def read_segments(
    source: Source, size: Size, frames: int = 16, start: float = 0.0, end: float | None = None
) -> Prefetcher[Segment]:
    """The segments that tile a source from `start` to `end`, decoded in the background from this call on.

    A segment is sampled at 5 frames a second, and of its n samples those at floor((i + 0.5) * n / frames) are
    returned. When a large video is skimmed, a sample may move within its share of the segment, to a keyframe.
    Starting again at any segment's `start` gives that segment and the later ones again.

    Close the result, or use it in a `with` block, to stop early.
    """
    start, end = check_interval(source, start, end)
    if frames < 1:
        raise InputError(f"A segment needs at least one frame, not {frames}.")
    return Prefetcher(_segments(source, size, frames, start, end), _depth(size, 3 * frames, _AHEAD_BYTES))


def sample_frames(
    source: Source, size: Size, rate: float | Fraction = SAMPLE_RATE, start: float = 0.0, end: float | None = None
) -> Prefetcher[Sample[np.ndarray]]:
    """RGB uint8 pictures at `start + k / rate`, decoded in the background from this call on. A still gives one."""
    start, end = check_interval(source, start, end)
    samples = _samples(source, source.levelled, size, _times(rate, start), end)
    return Prefetcher(samples, min(_depth(size, 3, _AHEAD_BYTES), 16))


def sample_video(source: Source, size: Size, rate: float | Fraction) -> Prefetcher[Sample[av.VideoFrame]]:
    """As `sample_frames`, for a whole video, with each picture as it is written: see `Source.video_frame`."""

    def present(frame: DecodedFrame, size: Size) -> av.VideoFrame:
        return source.video_frame(frame.picture, size)

    samples = _samples(source, present, size, _times(rate, 0.0), source.duration)
    return Prefetcher(samples, min(_depth(size, 1.5, _VIDEO_AHEAD_BYTES), 256))


def check_interval(source: Source, start: float, end: float | None) -> tuple[float, float]:
    """`start`, and `end` cut to the source's length. Raises `InputError` if nothing lies between them."""
    if not 0 <= start < source.duration - SLACK:
        raise InputError(f"The start, {start:g} s, is outside {source.path}, which lasts {source.duration:.2f} s.")
    if end is not None and not end > start + SLACK:
        raise InputError(f"The end, {end:g} s, must come after the start, {start:g} s.")
    return float(start), source.duration if end is None else min(float(end), source.duration)


def _depth(size: Size, pixel_bytes: float, budget: int) -> int:
    """How many items of `pixel_bytes` bytes a pixel fit in a prefetch budget, and at least two."""
    return max(2, int(budget / pixel_bytes / math.prod(check_size(size))))


def _times(rate: float | Fraction, start: float) -> Iterator[float]:
    if not 0 < rate < math.inf:
        raise InputError(f"The sampling rate must be above zero, not {rate}.")
    return (start + count / float(rate) for count in itertools.count())


def _samples[Picture](
    source: Source, present: Callable[[DecodedFrame, Size], Picture], size: Size, times: Iterator[float], end: float
) -> Generator[Sample[Picture] | None]:
    """The picture at each of `times`. None follows each decoded frame, so that a `Prefetcher` can stop there."""
    time, after_cut = next(times), False
    with closing(play(source.track, time, time + 2 * SLACK if source.is_still else end, skim=False)) as stream:
        for shown in stream:
            after_cut |= shown.is_cut
            while time < shown.until - SLACK:
                yield Sample(time, present(shown.frame, size), after_cut)
                time, after_cut = next(times), False
            yield None


class _Segmenter:
    """Collects pictures for the segment that begins at `start`, and chooses among them once its end is known."""

    def __init__(self, source: Source, size: Size, frames: int, start: float, decoder: Decoder) -> None:
        self._source, self._size, self._frames, self._decoder = source, size, frames, decoder
        self._start, self._after_cut = start, False
        self._images: dict[float, np.ndarray] = {}

    def add(self, shown: Shown) -> Iterator[Segment]:
        """Take the next frame, and give the segments that it completes."""
        time, image = shown.frame.time, None
        if shown.is_cut:
            if time > self._start + SLACK:
                yield self.finish(time)
            self._after_cut = True
        for sample in [time] if shown.stands_for_gop else self._sample_times(time, shown.until):
            image = self._source.levelled(shown.frame, self._size) if image is None else image
            self._images[sample] = image
        while shown.until >= self._start + SEGMENT_SECONDS + MIN_TAIL - SLACK:
            yield self.finish(round(self._start + SEGMENT_SECONDS, 6))

    def finish(self, end: float) -> Segment:
        """The segment up to `end`, where the next one starts."""
        start = self._start
        times = self._sample_times(start, end) or [start]
        known = {time: image for time, image in self._images.items() if start - SLACK <= time < end - SLACK}
        share, chosen = (end - start) / self._frames, []
        for index in range(self._frames):
            wanted = times[evenly_spread(index, self._frames, len(times))]
            in_share = [time for time in known if index <= (time - start + SLACK) / share < index + 1]
            if wanted in known:
                chosen.append(known[wanted])
            elif in_share:
                chosen.append(known[min(in_share, key=lambda time: abs(time - wanted))])
            else:
                # The earlier in the share, the fewer frames lie between it and its keyframe.
                frame = self._decoder.at(start + (index + 0.1) * share)
                chosen.append(self._source.levelled(frame, self._size))
        segment = Segment(start, end, self._after_cut, np.stack(chosen))
        self._images = {time: image for time, image in self._images.items() if time >= end - SLACK}
        self._start, self._after_cut = end, False
        return segment

    def _sample_times(self, first: float, until: float) -> list[float]:
        """The segment's sampling times from `first` up to, and not including, `until`."""
        low, high = (math.ceil((time - self._start - SLACK) * SAMPLE_RATE) for time in (first, until))
        return [round(self._start + index / SAMPLE_RATE, 6) for index in range(max(low, 0), high)]


def _segments(source: Source, size: Size, frames: int, start: float, end: float) -> Generator[Segment | None]:
    can_skim = source.track.has_display_times and not source.is_still
    skim = can_skim and frames <= SKIM_FRAMES and math.prod(source.track.size) >= SKIM_PIXELS
    with Decoder(source.track) as decoder, closing(play(source.track, start, end, skim)) as stream:
        segmenter = _Segmenter(source, size, frames, start, decoder)
        for shown in stream:
            yield from segmenter.add(shown)
            yield None
        yield segmenter.finish(end)
