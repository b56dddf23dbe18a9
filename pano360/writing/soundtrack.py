"""The stereo sound of a video that is being written: it faces the view, and joins without clicks."""

from fractions import Fraction

import numpy as np

from pano360.rectilinear import View
from pano360.source.sound import SoundReader
from pano360.source.sound_decoding import SAMPLE_RATE

_FADE = SAMPLE_RATE // 100
"""The samples of a crossfade at a cut, and of the fade at the end."""


class Soundtrack:
    """Makes the sound of a video one frame at a time, from any parts of any sources. It closes its readers."""

    def __init__(self, rate: Fraction, reader: SoundReader | None = None) -> None:
        self._frame_length = SAMPLE_RATE / rate
        self._frames = 0
        self._reader = reader
        # The sample after the latest frame's, and how that frame was mixed. None if it was of another source.
        self._latest: tuple[int, np.ndarray] | None = None
        self._fading = np.zeros((2, _FADE), np.float32)

    def cut_to(self, reader: SoundReader | None) -> None:
        """Take the next frames' sound from another source. With None they are silent."""
        self._stop()
        self.close()
        self._reader = reader

    def next_frame(self, time: float, view: View, gain: float = 0.0) -> np.ndarray:
        """Float32 (2, n) for the next frame, which shows the source at `time`. `gain` is in dB.

        Lengths come from the running total, so sound and picture cannot drift apart.
        """
        count = round((self._frames + 1) * self._frame_length) - round(self._frames * self._frame_length)
        self._frames += 1
        first = round(time * SAMPLE_RATE)
        if self._latest and abs(first - self._latest[0]) >= self._frame_length / 2:
            self._stop()
        leaving, self._fading = self._fading[:, :count], np.zeros_like(self._fading)
        if self._reader is None:
            return _crossfade(leaving, np.zeros((2, count), np.float32))
        if self._latest:
            first, previous_mix = self._latest
        samples = self._reader.read(first, count)
        if self._latest:
            leaving = previous_mix @ samples
        mix = self._reader.mix(view) * 10 ** (gain / 20)
        self._latest = first + count, mix
        return _crossfade(leaving, mix @ samples)

    def end_with(self, sound: np.ndarray) -> np.ndarray:
        """The latest frame's sound, faded out, so that none of it runs on into the next frame."""
        self._latest = None
        return fade_out(sound)

    def close(self) -> None:
        if self._reader:
            self._reader.close()

    def _stop(self) -> None:
        """At a cut, keep the sound that would have followed, to fade it out under the next frame's."""
        if self._reader and self._latest:
            position, mix = self._latest
            self._fading = mix @ self._reader.read(position, _FADE)
        self._latest = None


def fade_out(sound: np.ndarray) -> np.ndarray:
    """The last piece of a soundtrack, ending in silence."""
    samples_left = np.arange(sound.shape[1])[::-1]
    return sound * np.minimum(samples_left / _FADE, 1).astype(np.float32)


def _crossfade(leaving: np.ndarray, sound: np.ndarray) -> np.ndarray:
    """`sound`, changed in place so that it starts as `leaving` and takes over by that one's end."""
    length = leaving.shape[1]
    sound[:, :length] += (leaving - sound[:, :length]) * np.linspace(1, 0, length, dtype=np.float32)
    return sound
