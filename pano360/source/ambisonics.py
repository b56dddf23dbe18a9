"""First-order AmbiX: its channels are W, Y (left), Z (up) and X (forward), with SN3D gains."""

import numpy as np

from pano360.coordinates import rotation
from pano360.rectilinear import View
from pano360.source.sound_decoding import SAMPLE_RATE

BLOCK = SAMPLE_RATE // 10
"""The samples that are analysed at a time."""

_BAND = slice(200 * BLOCK // SAMPLE_RATE, 5000 * BLOCK // SAMPLE_RATE)
"""The bins from 200 Hz to 5 kHz. Wind rumbles below, and a microphone array loses direction above."""
_THIRD_OCTAVES = np.geomspace(_BAND.start, _BAND.stop, 15)[:-1].round().astype(int) - _BAND.start
_WINDOW = np.hanning(BLOCK).astype(np.float32)
_MICROPHONE_ANGLE = np.radians(60)

_SILENT_SHARE = 1e-3
"""A channel is silent if it has under this share of the strongest channel's energy: 30 dB less."""
_MAX_RECORDED_RATIO = 2.4
_MAX_PANNED_RATIO = 1.5
"""The most energy in Y, Z and X over that in W. Theory gives 1, and four like channels 3. Cameras reach 1.8."""


def stereo_mix(view: View) -> np.ndarray:
    """The matrix (2, 6) for two cardioid microphones, 60 degrees left and right of the view, and head-locked sound."""
    sin, cos = np.sin(_MICROPHONE_ANGLE), np.cos(_MICROPHONE_ANGLE)
    right, up, forward = rotation(view.yaw, view.pitch, view.roll) @ np.array([[-sin, sin], [0, 0], [cos, cos]])
    cardioids = 0.5 * np.stack([np.ones(2), -right, up, forward], axis=1)
    return np.hstack([cardioids, np.eye(2)]).astype(np.float32)


def band_spectra(samples: np.ndarray) -> np.ndarray:
    """The spectra (channels, blocks, bins), from 200 Hz to 5 kHz, of samples (channels, blocks * BLOCK)."""
    return np.fft.rfft(samples.reshape(len(samples), -1, BLOCK) * _WINDOW)[..., _BAND]


def intensity(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The intensity (blocks, 3) and the energy (blocks,), from 200 Hz to 5 kHz, of samples (4, blocks * BLOCK).

    Intensity is Re(conj(W) V), for V = (right, up, forward), so it points to the sound. Energy is (|W|² + |V|²) / 2.
    """
    spectra = band_spectra(samples)
    left, up, forward = np.sum((spectra[0].conj() * spectra[1:]).real, axis=-1)
    return np.stack([-left, up, forward], axis=-1), np.sum(np.abs(spectra) ** 2, axis=(0, 2)) / 2


def silent_channels(samples: np.ndarray) -> np.ndarray:
    """Which channels of samples (channels, n) hold next to nothing, beside the strongest."""
    energy = samples.var(axis=1)
    return energy < _SILENT_SHARE * energy.max()


def is_sound_field(samples: np.ndarray) -> bool:
    """Whether samples (4, blocks * BLOCK) can be AmbiX, in which W hears all that Y, Z and X hear, and as loudly."""
    silent = silent_channels(samples)
    if silent[0] or silent.sum() > 1:
        return False
    cells = np.add.reduceat(np.abs(band_spectra(samples)) ** 2, _THIRD_OCTAVES, axis=-1)
    omni, directional = cells[0], cells[1:][~silent[1:]]
    # Many cameras record no Z. A silent Y or X can only come from panning, which keeps to the theory.
    max_ratio = _MAX_PANNED_RATIO if silent[1] or silent[3] else _MAX_RECORDED_RATIO
    if directional.sum() > max_ratio * omni.sum():
        return False
    # A channel is a signal of its own if most of it lies at times and pitches where W is over 6 dB weaker.
    unheard = np.sum(directional, axis=(1, 2), where=directional > 4 * omni)
    return not np.any(unheard > directional.sum(axis=(1, 2)) / 2)
