"""The few frames of a file from which its layout is recognised."""

import contextlib
import itertools
from collections.abc import Generator, Iterator

import av
import numpy as np
from av.video.reformatter import Interpolation

from pano360.errors import InputError
from pano360.layouts.bars import Bars
from pano360.shapes import Size
from pano360.source.decoding import Decoder, Demuxer
from pano360.source.track import Track

_PLACES = (0.3, 0.5, 0.7, 0.9)
"""Where the frames after the first are taken, as shares of the video's length."""


class TrackPreviews:
    """The `layouts.previews.Previews` of a track. Each frame is decoded once, when first needed. Close it after use."""

    def __init__(self, track: Track, first: av.VideoFrame) -> None:
        self.path, self.size = track.path, track.size
        self._track = track
        self._decoded = [first]
        self._shrunk: dict[tuple[int, Size, Bars], np.ndarray] = {}
        self._remaining = _later_frames(track)

    def shrunk(self, size: Size, bars: Bars) -> Iterator[np.ndarray]:
        track = self._track.without(bars)
        for index, frame in enumerate(self._frames()):
            if (index, size, bars) not in self._shrunk:
                self._shrunk[index, size, bars] = track.picture(frame, size)
            yield self._shrunk[index, size, bars]

    def picked(self, size: Size) -> Iterator[np.ndarray]:
        return (self._track.picture(frame, size, Interpolation.POINT) for frame in self._frames())

    def close(self) -> None:
        self._remaining.close()

    def _frames(self) -> Iterator[av.VideoFrame]:
        for index in itertools.count():
            if index == len(self._decoded):
                frame = next(self._remaining, None)
                if frame is None:
                    return
                self._decoded.append(frame)
            yield self._decoded[index]


def _later_frames(track: Track) -> Generator[av.VideoFrame]:
    """Frames from across a video, on or soon after keyframes."""
    if track.is_still:
        return
    with Demuxer(track) as demuxer, Decoder(track) as decoder:
        time = 0.0
        for place in _PLACES:
            # Damage is reported by whatever reads that part; the rest of the file can still be used.
            with contextlib.suppress(InputError):
                keyframe = demuxer.packet_time(next(demuxer.packets(place * track.duration)))
                time = keyframe if keyframe > time else min(time + 0.5, place * track.duration)
                yield decoder.at(time).picture
