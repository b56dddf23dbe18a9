"""The stereo sound of a video that is being written: it faces the view, and joins without clicks."""

from fractions import Fraction

import numpy as np

from pano360.rectilinear import View
from pano360.source.sound import SoundReader
from pano360.source.sound_decoding import SAMPLE_RATE

_FADE = SAMPLE_RATE // 100
"""The samples of a crossfade at a cut, and of the fade at the end."""


class Soundtrack:
    """Makes the sound of a video one frame at a time, from any parts of any sources."""

    def __init__(self, rate: Fraction) -> None:
        self._frame_length = SAMPLE_RATE / rate
        self._frames = 0
        # Where the latest frame's sound came from, the sample after it, and how it was mixed.
        self._reader: SoundReader | None = None
        self._position = 0
        self._mix = np.eye(2, dtype=np.float32)

    def next_frame(self, reader: SoundReader | None, time: float, view: View) -> np.ndarray:
        """Float32 (2, n) for the next frame, which shows a source at `time`. With no reader it is silent.

        Lengths come from the running total, so sound and picture cannot drift apart. The previous frame's reader
        must still be open, as its sound fades out over a cut.
        """
        count = round((self._frames + 1) * self._frame_length) - round(self._frames * self._frame_length)
        self._frames += 1
        first = round(time * SAMPLE_RATE)
        if reader and reader is self._reader and abs(first - self._position) < self._frame_length / 2:
            first = self._position
            samples = reader.read(first, count)
            leaving = self._mix @ samples
        else:
            leaving = self._run_on(min(_FADE, count))
            samples = reader.read(first, count) if reader else np.zeros((2, count), np.float32)
        self._reader, self._position = reader, first + count
        self._mix = reader.mix(view) if reader else np.eye(2, dtype=np.float32)
        sound = self._mix @ samples
        length = leaving.shape[1]
        sound[:, :length] += (leaving - sound[:, :length]) * np.linspace(1, 0, length, dtype=np.float32)
        return sound

    def _run_on(self, count: int) -> np.ndarray:
        """The sound that would have followed the previous frame, had there been no cut."""
        if self._reader is None:
            return np.zeros((2, count), np.float32)
        return self._mix @ self._reader.read(self._position, count)


def fade_out(sound: np.ndarray) -> np.ndarray:
    """The last piece of a soundtrack, ending in silence."""
    samples_left = np.arange(sound.shape[1])[::-1]
    return sound * np.minimum(samples_left / _FADE, 1).astype(np.float32)
