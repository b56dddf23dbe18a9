"""The gain that brings a shot's sound to a plan's loudness."""

from collections.abc import Generator

import numpy as np

from pano360.plan.shots import Shot
from pano360.source.loudness import SILENCE, Limiter, LoudnessMeter
from pano360.source.sound import SoundReader
from pano360.source.sound_decoding import SAMPLE_RATE

_FAINTEST, _NOISE = -50.0, -60.0
"""LUFS. Sound down to the first is a quiet scene. From there the gain falls, to none for a recorder's own hiss."""
_MAX_GAIN = 27.0
_TOLERANCE = 1.5
"""The dB by which a shot may miss the loudness, to keep the gain of the shot whose sound it continues."""
_MAX_MAKE_UP = 6.0
"""The most dB that are added for what the limiter takes away."""
_PIECE = SAMPLE_RATE // 5
_MIN_PIECES = 2
"""Loudness is defined over 0.4 s or more."""


def shot_gain(reader: SoundReader, shot: Shot, target: float, previous: float | None) -> Generator[None, None, float]:
    """Returns the gain in dB for a shot's sound, as it is heard along its path. Yields None while it measures.

    Args:
        target: The loudness that is wanted, in LUFS.
        previous: The gain of the shot before, if this one goes straight on from it.
    """
    loudness, peak = yield from _measure(reader, shot)
    gain = min(target - loudness, _MAX_GAIN)
    gain *= float(np.interp(loudness, [_NOISE, _FAINTEST], [0, 1]))
    if loudness > SILENCE and peak * 10 ** (gain / 20) > 1:
        limited, _ = yield from _measure(reader, shot, gain)
        gain += float(np.clip(loudness + gain - limited, 0, _MAX_MAKE_UP))
    return gain if previous is None else float(np.clip(previous, gain - _TOLERANCE, gain + _TOLERANCE))


def _measure(reader: SoundReader, shot: Shot, gain: float | None = None) -> Generator[None, None, tuple[float, float]]:
    """A shot's loudness and its highest sample: as recorded or, with a gain in dB, after that and the limiter."""
    meter, limiter, peak = LoudnessMeter(), Limiter(), 0.0
    first, stop = round(shot.start * SAMPLE_RATE), round(shot.end * SAMPLE_RATE)
    stop = max(stop, first + _MIN_PIECES * _PIECE)
    for position in range(first, stop, _PIECE):
        view = shot.view_at((position + _PIECE / 2) / SAMPLE_RATE)
        sound = reader.mix(view) @ reader.read(position, min(_PIECE, stop - position))
        peak = max(peak, float(np.abs(sound).max()))
        for piece in [sound] if gain is None else limiter.run(sound * 10 ** (gain / 20)):
            meter.add(piece)
        yield None
    return meter.integrated, peak
