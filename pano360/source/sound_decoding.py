"""The samples of one audio track, by timestamp."""

from collections.abc import Iterator
from typing import Self

import av
import numpy as np
from av.stream import Discard

from pano360.source.containers import damaged, open_container, packets
from pano360.source.track import Track

SAMPLE_RATE = 48000
_MAX_DRIFT = SAMPLE_RATE // 100
"""Decoded blocks are laid end to end until their timestamps disagree by more than this many samples."""
_PRE_ROLL = 0.25
"""Seconds that are decoded before a seek's target, so that the codec settles."""


class SoundDecoder:
    """Reads an audio track at 48 kHz. Where the track has no samples, there is silence.

    Args:
        track: The file's video track, whose first frame is sample 0.
        index: The audio stream's number in the file.
        channels: The track's own number of channels, to read them as stored; or 2, for FFmpeg's stereo downmix.
    """

    def __init__(self, track: Track, index: int, channels: int = 2) -> None:
        self._track, self._index, self._channels = track, index, channels
        self._open()
        self._blocks: Iterator[tuple[int, np.ndarray]] = iter(())
        self._block: tuple[int, np.ndarray] | None = None
        self._position: int | None = None

    def read(self, first: int, count: int) -> np.ndarray:
        """Float32 (channels, count), from the sample `first` on. Reading forwards needs no seek."""
        if self._position is None or not self._position <= first <= self._position + SAMPLE_RATE:
            self._blocks = self._decode(first)
            self._block = next(self._blocks, None)
        self._position = stop = first + count
        out = np.zeros((self._channels, count), np.float32)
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

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _open(self) -> None:
        self._container = open_container(self._track.path)
        self._stream = next(stream for stream in self._container.streams.audio if stream.index == self._index)
        # An MP4 file's index lets the picture's bytes stay on the disk. Other formats are checked by reading them.
        if "mp4" in self._container.format.name:
            for stream in self._container.streams:
                if stream.index != self._index:
                    stream.discard = Discard.all

    def _decode(self, first: int) -> Iterator[tuple[int, np.ndarray]]:
        """Blocks of samples, each with its position, from before the sample `first`."""
        resampler, form, position = None, None, None
        for frame in self._frames(first / SAMPLE_RATE):
            if resampler is None or form != (frame.format.name, frame.layout.name, frame.rate):
                form = frame.format.name, frame.layout.name, frame.rate
                resampler = av.AudioResampler("s32", self._layout_for(frame.layout.nb_channels), SAMPLE_RATE)
            for block in resampler.resample(frame):
                stamp = None if block.time is None else round((block.time - self._track.origin) * SAMPLE_RATE)
                if position is None or (stamp is not None and abs(stamp - position) > _MAX_DRIFT):
                    position = stamp or 0
                interleaved = block.to_ndarray().reshape(block.samples, -1)
                yield position, interleaved.T.astype(np.float32) / 2**31
                position += block.samples

    def _layout_for(self, stored: int) -> str | None:
        """The layout to convert to, if any. With integer samples FFmpeg scales a downmix so that it cannot clip."""
        if stored == 1 or stored == self._channels > 2:
            return None
        return f"{self._channels}c"

    def _frames(self, time: float) -> Iterator[av.AudioFrame]:
        track = self._track
        if time > _PRE_ROLL:
            # Every container can seek by its video track, while some have no index of their sound.
            video = self._container.streams[track.index]
            try:
                self._container.seek(round((time - _PRE_ROLL + track.origin) / track.tick), stream=video)
            except av.FFmpegError as error:
                raise damaged(track.path, time) from error
        elif self._position is not None:
            self._container.close()
            self._open()
        for packet in packets(self._container, self._stream, track.path, track.origin):
            try:
                yield from self._stream.decode(packet)
            except av.FFmpegError as error:
                # A seek can land inside a packet, which then fails before the part that is wanted.
                at = float((packet.pts or 0) * packet.time_base) - track.origin
                if at >= time:
                    raise damaged(track.path, at) from error
