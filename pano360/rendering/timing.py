"""A reel's frame rate, and which source frame each of its frames shows."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction

from pano360.errors import InputError
from pano360.plan.shots import Shot
from pano360.source.decoding import SLACK, DecodedFrame, Decoder
from pano360.source.opening import Source

_STILLS_RATE = Fraction(30)
_OVERRUN = 0.5
"""A shot may end this many seconds after the last frame: players show a length that includes the sound."""


def check_times(shots: Sequence[Shot], sources: Sequence[Source]) -> None:
    """Refuse a shot that lies past the end of its video. A still can be shown for any time."""
    for number, (shot, source) in enumerate(zip(shots, sources, strict=True), 1):
        for field, time, limit in ("start", shot.start, -SLACK), ("end", shot.end, _OVERRUN):
            if not source.is_still and time > source.duration + limit:
                raise InputError(
                    f'shot {number}: "{field}" is {time:g}, and {source.path} lasts only {source.duration:.2f} s.'
                )


def reel_rate(shots: Sequence[Shot], sources: Sequence[Source]) -> Fraction:
    """The frame rate of the videos that are on screen for longest, given each shot's source. In a tie, the higher."""
    seconds: dict[Fraction, float] = defaultdict(float)
    for shot, source in zip(shots, sources, strict=True):
        if not source.is_still:
            seconds[source.rate] += shot.end - shot.start
    return max(seconds, key=lambda rate: (round(seconds[rate], 3), rate), default=_STILLS_RATE)


def frame_counts(shots: Sequence[Shot], rate: Fraction) -> list[int]:
    """How many frames each shot gets, so that every cut, and the end, is at the frame nearest to its planned time."""
    counts, elapsed, frames = [], 0.0, 0
    for shot in shots:
        elapsed += shot.end - shot.start
        counts.append(max(round(elapsed * rate), 1) - frames)
        frames += counts[-1]
    return counts


def shot_frames(
    decoder: Decoder, shot: Shot, rate: Fraction, count: int | None
) -> Iterator[tuple[float, DecodedFrame]]:
    """Source times and frames for a shot, at a constant rate. No picture comes from beyond its ends.

    Args:
        count: How many frames to give. None stands for as many as start within the shot.
    """
    period = float(1 / rate)
    end = shot.end if decoder.track.is_still else min(shot.end, decoder.track.duration)
    start, first = shot.start, decoder.at(shot.start).time
    # Begin on a frame, unless the picture is being held, as happens at a variable or a lower rate.
    if abs(first - start) <= SLACK:
        start = first
    elif decoder.following and decoder.following.time < min(start + period + SLACK, end - SLACK):
        start = decoder.following.time
    last = end - 1.01 * SLACK
    if count is None:
        count = max(1, math.ceil((last - start) / period))
    # Looking half a frame ahead picks the nearest frame, whichever way its timestamp was rounded.
    lead = float(1 / max(rate, decoder.track.rate)) / 2
    for index in range(count):
        time = start + index * period
        shown = max(start, min(time + lead, last - SLACK))
        yield time, decoder.at(shown)
