"""What a source's sound does over time: how loud it is, where it pauses, and where it comes from."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pano360.coordinates import to_angles
from pano360.source.ambisonics import BLOCK, band_spectra, intensity
from pano360.source.loudness import LoudnessMeter
from pano360.source.opening import Source
from pano360.source.sound import SoundReader
from pano360.source.sound_decoding import SAMPLE_RATE

STEP = BLOCK / SAMPLE_RATE
"""The seconds that each entry of a profile covers."""

_STEPS_AT_ONCE = 50
_METER_DELAY = 2
"""The meter's window of four steps is centred on a step this many before its last."""
_NEARBY_STEPS = 50
_MAX_RANGE = 45.0
"""The background is taken to be at most this many dB below the loudest sound nearby, even if it is digital silence."""
_MIN_MARGIN = 4.0
"""The dB by which a sound must rise above the background to stand out."""
_OMNI_MIX = np.array([[1, 0, 0, 0, 1, 0], [1, 0, 0, 0, 0, 1]], np.float32)
"""W and the head-locked pair, which are the same whichever way the camera faces."""


@dataclass(frozen=True)
class SoundProfile:
    """A source's sound in steps of 0.1 s. Each array has an entry for each step.

    Attributes:
        times: The middle of each step, in seconds of the source.
        loudness: LUFS over the 0.4 s around the step (BS.1770's momentary loudness), and at least -70.
        is_pause: Whether nothing stands out from the background, for 0.2 s or more, in the band of speech. A cut there
            breaks no word. Steady sound, such as traffic, is all pause.
        intensity: For ambisonic sound, the intensity from 200 Hz to 5 kHz, as (steps, 3) vectors (right, up, forward)
            that point to where it comes from. Otherwise None.
        energy: The energy in that band, in the same unit as `intensity`, whose length cannot exceed it. Or None.
    """

    times: np.ndarray
    loudness: np.ndarray
    is_pause: np.ndarray
    intensity: np.ndarray | None = None
    energy: np.ndarray | None = None

    def directions(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Yaw, pitch and directness of each step. Directness is 1 for a lone source, and 0 with no direction."""
        if self.intensity is None or self.energy is None:
            return _direction(np.zeros((len(self.times), 3)), np.zeros(len(self.times)))
        return _direction(self.intensity, self.energy)

    def mean_direction(self, start: float, end: float) -> tuple[float, float, float]:
        """Yaw, pitch and directness of the mean intensity between two times."""
        if self.intensity is None or self.energy is None:
            return 0.0, 0.0, 0.0
        steps = slice(*np.searchsorted(self.times, [start, end]))
        yaw, pitch, directness = _direction(self.intensity[steps].sum(axis=0), self.energy[steps].sum())
        return float(yaw), float(pitch), float(directness)


def sound_profile(
    source: Source, start: float = 0.0, end: float | None = None, advance: Callable[[float], object] | None = None
) -> SoundProfile | None:
    """Stream a source's sound once, with no picture decoded, and describe it. None if it has no sound.

    Args:
        end: Where to stop, if before the source's end.
        advance: Is told the seconds of each stretch that has been read. It may raise, to stop the work.

    Example:
        profile = sound_profile(open_source("concert.mp4"))
        yaw, pitch, directness = profile.mean_direction(10, 15)
    """
    if not source.track.has_sound:
        return None
    end = source.duration if end is None else min(end, source.duration)
    steps = max(1, math.ceil((end - start) / STEP - 1e-6))
    last_step = max(steps, 2) + _METER_DELAY
    meter, momentary, levels, vectors, energies = LoudnessMeter(), [], [], [], []
    with SoundReader(source) as reader:
        for step in range(0, last_step, _STEPS_AT_ONCE):
            count = min(_STEPS_AT_ONCE, last_step - step)
            samples = reader.read(round(start * SAMPLE_RATE) + step * BLOCK, count * BLOCK)
            stereo = _OMNI_MIX @ samples if reader.is_ambisonic else samples
            momentary += meter.add(stereo)
            levels.append(np.sum(np.abs(band_spectra(stereo)) ** 2, axis=(0, 2)))
            if reader.is_ambisonic:
                vector, energy = intensity(samples[:4])
                vectors.append(vector)
                energies.append(energy)
            if advance:
                advance(STEP * max(0, min(count, steps - step)))
    # The meter's first full window ends with the fourth step.
    loudness = np.array(momentary)[np.maximum(np.arange(steps) + _METER_DELAY, 3)]
    return SoundProfile(
        times=start + (np.arange(steps) + 0.5) * STEP,
        loudness=loudness,
        is_pause=_pauses(np.concatenate(levels)[:steps]),
        intensity=np.concatenate(vectors)[:steps] if vectors else None,
        energy=np.concatenate(energies)[:steps] if energies else None,
    )


def _direction(vectors: np.ndarray, energy: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    yaw, pitch = to_angles(vectors)
    return yaw, pitch, np.linalg.norm(vectors, axis=-1) / np.maximum(energy, 1e-12)


def _pauses(energy: np.ndarray) -> np.ndarray:
    """Energy-based voice activity detection, with the background found by minimum statistics over 5 s either way."""
    level = 10 * np.log10(energy + 1e-12)
    nearby = sliding_window_view(np.pad(level, _NEARBY_STEPS, "edge"), 2 * _NEARBY_STEPS + 1)
    loudest = nearby.max(axis=1)
    background = np.maximum(nearby.min(axis=1), loudest - _MAX_RANGE)
    is_quiet = level < background + np.maximum(_MIN_MARGIN, (loudest - background) / 3)
    # One quiet step alone may be a stop consonant.
    neighbours = np.pad(is_quiet, 1, constant_values=True)
    return is_quiet & (neighbours[:-2] | neighbours[2:])
