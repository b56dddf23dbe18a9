"""Which of a file's audio tracks is heard, and what its channels are."""

import contextlib
import math
from dataclasses import dataclass

import av
import numpy as np
from av.stream import Disposition

from pano360.errors import InputError
from pano360.source.ambisonics import is_sound_field, silent_channels
from pano360.source.containers import open_container
from pano360.source.opening import Source
from pano360.source.sound_decoding import SAMPLE_RATE, SoundDecoder
from pano360.source.sound_tags import ambisonic_tracks

_AMBISONIC_COUNTS = (4, 9, 16)
_SURROUND_COUNT = 8
"""FFmpeg can mix down any track of up to this many channels."""
_EXCERPT_COUNTS = (8, 64)
"""How many seconds are heard to judge a track with no tag, and how many if those were silent."""


@dataclass(frozen=True, eq=False)
class SoundFormat:
    """How to read a source's sound.

    Attributes:
        index: The audio stream's number in the file.
        matrix: Takes the stored channels to W, Y, Z, X, left and right if it has six rows, or to left and right if it
            has two. None stands for FFmpeg's stereo downmix.
    """

    index: int
    matrix: np.ndarray | None = None

    @property
    def is_ambisonic(self) -> bool:
        return self.matrix is not None and len(self.matrix) == 6


def find_sound_format(source: Source) -> SoundFormat:
    """The format of the first ambisonic track or, if there is none, of the track that players choose."""
    with open_container(source.path) as container:
        streams = [stream for stream in container.streams.audio if stream.codec_context]
        if not streams:
            raise InputError(f"The sound of {source.path} cannot be decoded. Export it with AAC sound first.")
        streams.sort(key=lambda stream: Disposition.default not in stream.disposition)
        tagged = ambisonic_tracks(source.path) if "mp4" in container.format.name else {}
        formats = [_format_of(source, stream, tagged.get(stream.id, [])) for stream in streams]
    return max(formats, key=lambda found: found.is_ambisonic)


def _format_of(source: Source, stream: av.AudioStream, tagged: list[int]) -> SoundFormat:
    layout = stream.codec_context.layout
    count = layout.nb_channels
    if len(tagged) == count >= 4:
        return SoundFormat(stream.index, _first_order(tagged))
    if layout.name.startswith("ambisonic") and count >= 4:
        return SoundFormat(stream.index, _first_order(list(range(count))))
    if count not in _AMBISONIC_COUNTS and count <= _SURROUND_COUNT:
        return SoundFormat(stream.index)
    # Encoders call any four channels "quad" or "4.0", so only the samples can tell what they are.
    samples = _excerpts(source, stream.index, count)
    if source.sphere is not None and count in _AMBISONIC_COUNTS and is_sound_field(samples[:4]):
        return SoundFormat(stream.index, _first_order(list(range(count))))
    return SoundFormat(stream.index, _even_mix(silent_channels(samples)))


def _first_order(channels: list[int]) -> np.ndarray:
    """The matrix (6, n) that picks W, Y, Z, X and any head-locked pair from the channel of each component."""
    matrix = np.zeros((6, len(channels)), np.float32)
    matrix[range(4), channels[:4]] = 1
    if len(channels) == math.isqrt(len(channels)) ** 2 + 2:
        matrix[[4, 5], channels[-2:]] = 1
    return matrix


def _even_mix(silent: np.ndarray) -> np.ndarray:
    """The matrix (2, n) for channels of unknown meaning: the first two as a stereo pair, the others in the centre."""
    matrix = np.full((2, len(silent)), math.sqrt(0.5), np.float32)
    if not silent[:2].any():
        matrix[:, :2] = np.eye(2)
    # Scaled so that the channels in use cannot clip. The others stay in, as they may speak between the excerpts.
    return matrix / matrix[0, ~silent].sum()


def _excerpts(source: Source, index: int, channels: int) -> np.ndarray:
    """Whole seconds of a track from across its length, end to end, as (channels, n)."""
    seconds = max(1, math.ceil(source.duration))
    excerpts = [np.zeros((channels, SAMPLE_RATE), np.float32)]
    with SoundDecoder(source.track, index, channels) as decoder:
        for count in _EXCERPT_COUNTS:
            for second in np.unique((np.arange(count) + 0.5) * seconds // count):
                # Damage is reported when a part that is wanted is read.
                with contextlib.suppress(InputError):
                    excerpt = decoder.read(int(second) * SAMPLE_RATE, SAMPLE_RATE)
                    if excerpt.any():
                        excerpts.append(excerpt)
            if len(excerpts) > 1:
                break
    return np.hstack(excerpts)
