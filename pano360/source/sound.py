"""A source's sound by timestamp, whatever its tracks and channels."""

from typing import Self

import numpy as np

from pano360.rectilinear import View
from pano360.source.ambisonics import stereo_mix
from pano360.source.opening import Source
from pano360.source.sound_decoding import SoundDecoder
from pano360.source.sound_format import SoundFormat, find_sound_format

_STEREO = np.eye(2, dtype=np.float32)


class SoundReader:
    """Samples of a source's sound, at 48 kHz. Where its track has none, there is silence.

    Args:
        format: What `find_sound_format` gave for this source, if it is known already.

    Attributes:
        is_ambisonic: Whether `read` gives W, Y, Z and X (AmbiX) before left and right, which are then head-locked.
    """

    def __init__(self, source: Source, format: SoundFormat | None = None) -> None:
        format = format or find_sound_format(source)
        self.is_ambisonic = format.is_ambisonic
        self._matrix = format.matrix
        self._decoder = SoundDecoder(source.track, format.index, 2 if format.matrix is None else format.matrix.shape[1])

    def read(self, first: int, count: int) -> np.ndarray:
        """Float32 (channels, count), from the sample `first` after the first video frame."""
        samples = self._decoder.read(first, count)
        return samples if self._matrix is None else self._matrix @ samples

    def mix(self, view: View) -> np.ndarray:
        """The matrix that turns what `read` gives into the stereo that is heard when facing `view`."""
        return stereo_mix(view) if self.is_ambisonic else _STEREO

    def close(self) -> None:
        self._decoder.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
