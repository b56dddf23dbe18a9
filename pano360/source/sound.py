"""A source's sound by timestamp, as stereo that faces the view and joins without clicks."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Self

import av
import numpy as np
from av.stream import Disposition

from pano360.coordinates import rotation
from pano360.errors import InputError
from pano360.rectilinear import View
from pano360.source.containers import damaged, open_container, packets
from pano360.source.opening import Source

SAMPLE_RATE = 48000
_FADE = SAMPLE_RATE // 100
_DRIFT = SAMPLE_RATE // 100
"""Decoded blocks are laid end to end until their timestamps disagree by more than this."""
_RUN_UP = 0.25
"""Codecs need some seconds of sound before a seek's target to settle."""
_MICROPHONE_ANGLE = np.radians(60)


class SoundReader:
    """Samples of a source's sound, at 48 kHz, from the track that players choose. Where it has none, there is silence.

    Attributes:
        is_ambisonic: Whether `read` gives W, Y, Z and X (AmbiX) before left and right, which are then head-locked.
    """

    def __init__(self, source: Source) -> None:
        self._track = source.track
        self._container = open_container(source.path)
        playable = [stream for stream in self._container.streams.audio if stream.codec_context]
        if not playable:
            self.close()
            raise InputError(f"The sound of {source.path} cannot be decoded. Export it with AAC sound first.")
        self._stream = max(playable, key=lambda stream: Disposition.default in stream.disposition)
        layout = self._stream.codec_context.layout
        self.is_ambisonic = layout.name.startswith("ambisonic") or (
            source.sphere is not None and layout.nb_channels in (4, 9, 16)
        )
        self._blocks: Iterator[tuple[int, np.ndarray]] = iter(())
        self._block: tuple[int, np.ndarray] | None = None
        self._position: int | None = None

    def read(self, first: int, count: int) -> np.ndarray:
        """Float32 (channels, count), from the sample `first` after the first video frame."""
        if self._position is None or not self._position <= first <= self._position + SAMPLE_RATE:
            self._blocks = self._decode(first)
            self._block = next(self._blocks, None)
        self._position = stop = first + count
        out = np.zeros((6 if self.is_ambisonic else 2, count), np.float32)
        while self._block is not None:
            begin, samples = self._block
            end = begin + samples.shape[1]
            low, high = max(begin, first), min(end, stop)
            if low < high:  # One channel broadcasts to both.
                out[:, low - first : high - first] = samples[:, low - begin : high - begin]
            if end >= stop:
                break
            self._block = next(self._blocks, None)
        return out

    def close(self) -> None:
        self._container.close()

    def _decode(self, first: int) -> Iterator[tuple[int, np.ndarray]]:
        """Blocks of samples, each with its position, from before the sample `first`."""
        resampler, form, position = None, None, None
        for frame in self._frames(first / SAMPLE_RATE):
            if resampler is None or form != (frame.format.name, frame.layout.name, frame.rate):
                form = frame.format.name, frame.layout.name, frame.rate
                is_kept = self.is_ambisonic or frame.layout.nb_channels == 1
                # With integer samples FFmpeg scales a downmix so that it cannot clip.
                resampler = av.AudioResampler("s32", None if is_kept else "stereo", SAMPLE_RATE)
            for block in resampler.resample(frame):
                stamp = None if block.time is None else round((block.time - self._track.origin) * SAMPLE_RATE)
                if position is None or (stamp is not None and abs(stamp - position) > _DRIFT):
                    position = stamp or 0
                samples = block.to_ndarray().reshape(block.samples, -1).T.astype(np.float32) / 2**31
                yield position, _first_order(samples) if self.is_ambisonic else samples
                position += block.samples

    def _frames(self, time: float) -> Iterator[av.AudioFrame]:
        track, index = self._track, self._stream.index
        if time > _RUN_UP:
            try:
                self._container.seek(round((time - _RUN_UP + track.origin) * av.time_base))
            except av.FFmpegError as error:
                raise damaged(track.path, time) from error
        elif self._position is not None:
            self._container.close()
            self._container = open_container(track.path)
            self._stream = next(stream for stream in self._container.streams.audio if stream.index == index)
        for packet in packets(self._container, self._stream, track.path, track.origin):
            try:
                yield from self._stream.decode(packet)
            except av.FFmpegError as error:
                # A seek can land inside a packet, which then fails before the part that is wanted.
                at = float((packet.pts or 0) * packet.time_base) - track.origin
                if at >= time:
                    raise damaged(track.path, at) from error


class Soundtrack:
    """The stereo sound of a video that is cut from a source, made one frame at a time."""

    def __init__(self, source: Source, rate: Fraction) -> None:
        self._reader = SoundReader(source)
        self._frame_length = SAMPLE_RATE / rate
        self._frames = 0
        self._position: int | None = None
        self._mix = np.eye(2, dtype=np.float32)

    def next_frame(self, time: float, view: View) -> np.ndarray:
        """Float32 (2, n) for the next frame, which shows the source at `time`.

        Lengths come from the running total, so sound and picture cannot drift apart.
        """
        count = round((self._frames + 1) * self._frame_length) - round(self._frames * self._frame_length)
        self._frames += 1
        first, fade = round(time * SAMPLE_RATE), min(_FADE, count)
        before, self._mix = self._mix, stereo_mix(view) if self._reader.is_ambisonic else self._mix
        if self._position is not None and abs(first - self._position) < self._frame_length / 2:
            first = self._position
            samples = self._reader.read(first, count)
            leaving = before @ samples
        else:
            leaving = np.zeros((2, fade), np.float32)
            if self._position is not None:
                leaving = before @ self._reader.read(self._position, fade)
            samples = self._reader.read(first, count)
        self._position = first + count
        sound = self._mix @ samples
        length = leaving.shape[1]
        sound[:, :length] += (leaving - sound[:, :length]) * np.linspace(1, 0, length, dtype=np.float32)
        return sound

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._reader.close()


def stereo_mix(view: View) -> np.ndarray:
    """The matrix (2, 6) for two cardioid microphones, 60 degrees left and right of the view, and head-locked sound."""
    sin, cos = np.sin(_MICROPHONE_ANGLE), np.cos(_MICROPHONE_ANGLE)
    right, up, forward = rotation(view.yaw, view.pitch) @ np.array([[-sin, sin], [0, 0], [cos, cos]])
    return np.hstack([0.5 * np.stack([np.ones(2), -right, up, forward], axis=1), np.eye(2)]).astype(np.float32)


def _first_order(samples: np.ndarray) -> np.ndarray:
    """W, Y, Z and X, then the head-locked pair that may follow the (order + 1) ** 2 channels of a sound field."""
    field, kept = math.isqrt(len(samples)) ** 2, np.zeros((6, samples.shape[1]), np.float32)
    kept[: min(field, 4)] = samples[: min(field, 4)]
    if len(samples) == field + 2:
        kept[4:] = samples[field:]
    return kept


def fade_out(sound: np.ndarray) -> np.ndarray:
    """The last piece of a soundtrack, ending in silence."""
    return sound * np.minimum(np.arange(sound.shape[1])[::-1] / _FADE, 1).astype(np.float32)
