"""The facts about a file's video track, gathered and checked when it is opened."""

import itertools
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import Interpolation

from pano360.errors import InputError
from pano360.layouts.bars import Bars
from pano360.layouts.tags import Tag, photo_tag, video_tag
from pano360.shapes import MAX_SIDE, Size, check_stored_size
from pano360.source.colour import Colour
from pano360.source.containers import (
    SIZE_LIMIT,
    UNTIMED_FORMATS,
    check_one_clock,
    check_readable,
    open_container,
    stored_size,
    video_streams,
)
from pano360.source.length import end_time
from pano360.source.planes import planar, planes_of
from pano360.source.stills import read_still

STILL_DURATION = 5.0
"""A still lasts one segment."""


@dataclass(frozen=True)
class Orientation:
    """How to turn a stored picture upright: swap its axes, then reverse its columns and rows."""

    swap: bool = False
    mirror: bool = False
    flip: bool = False

    @classmethod
    def of(cls, matrix: bytes | None) -> Orientation:
        """From a video's display matrix."""
        if matrix is None:
            return cls()
        a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    def size(self, size: Size) -> Size:
        """A stored size as shown, or a shown size as stored."""
        return (size[1], size[0]) if self.swap else size

    def apply(self, picture: np.ndarray) -> np.ndarray:
        """The picture upright, sharing its memory."""
        picture = picture.swapaxes(0, 1) if self.swap else picture
        return picture[:: -1 if self.flip else 1, :: -1 if self.mirror else 1]


_EXIF_ORIENTATIONS = {
    2: Orientation(mirror=True),
    3: Orientation(mirror=True, flip=True),
    4: Orientation(flip=True),
    5: Orientation(swap=True),
    6: Orientation(swap=True, mirror=True),
    7: Orientation(swap=True, mirror=True, flip=True),
    8: Orientation(swap=True, flip=True),
}


@dataclass(frozen=True)
class Track:
    """A video track, or a still as a track of one frame. The defaults are a still's.

    Attributes:
        size: The stored picture once upright and without `bars`, in pixels that need not be square.
        tag: What the file says of its layout.
        index: The stream's number in the file.
        origin: The first frame's timestamp, in seconds. Every other time counts from it.
        tick: Seconds to one unit of a timestamp.
        has_display_times: False for containers that store only decoding times, which then stand in.
        pixel_aspect: The width over the height of one pixel.
        twin_index: The number of a second track of the same size, as raw files of two lenses have, or None.
        partner: The track of the other lens, whose frames are joined to this one's. `size` is then that of both.
        bars: What to cut from the edges of an upright frame.
    """

    path: Path
    is_still: bool
    size: Size
    orientation: Orientation
    colour: Colour
    tag: Tag
    index: int = 0
    origin: float = 0.0
    tick: float = 1.0
    has_display_times: bool = True
    duration: float = STILL_DURATION
    rate: Fraction = Fraction(25)
    pixel_aspect: float = 1.0
    has_sound: bool = False
    twin_index: int | None = None
    partner: Track | None = None
    bars: Bars = Bars()  # noqa: RUF009 (frozen)

    def without(self, bars: Bars) -> Track:
        """This track, which has had no bars cut off, with these cut off."""
        return replace(self, size=bars.inside(self.size), bars=bars)

    def joined_to(self, partner: Track, is_below: bool) -> Track:
        """This track with another of its size to the right of it, or below it, for as long as both last."""
        # Even sides keep the two apart in the colour planes too.
        width, height = (max(2, side - side % 2) for side in self.size)
        size = (width, 2 * height) if is_below else (2 * width, height)
        return replace(self, size=size, duration=min(self.duration, partner.duration), partner=partner)

    def join_frames(self, own: av.VideoFrame, partners: av.VideoFrame) -> av.VideoFrame:
        """A decoded frame of this track and one of its partner as one frame, which is not yet upright."""
        assert self.partner is not None
        is_below = self.size[1] > self.partner.size[1]
        width, height = self.size
        half = (width, height // 2) if is_below else (width // 2, height)
        pixels = planar(own).format.name
        joined = av.VideoFrame(*self.orientation.size(self.size), pixels)
        for index, (frame, orientation) in enumerate([(own, self.orientation), (partners, self.partner.orientation)]):
            # This does nothing to a frame that has the size and format already.
            frame = frame.reformat(*orientation.size(half), pixels)
            for part, whole in zip(planes_of(frame), planes_of(joined), strict=True):
                np.split(self.orientation.apply(whole), 2, axis=0 if is_below else 1)[index][:] = orientation.apply(
                    part
                )
        return joined

    def cropped(self, frame: av.VideoFrame) -> av.VideoFrame:
        """A decoded frame without the bars, and not yet upright."""
        if not self.bars:
            return frame
        bars, frame = self.bars, planar(frame)
        whole_width, whole_height = bars.around(self.size)
        # Everything goes by shares of the whole, since colour planes are smaller and a stream may change its size.
        width, height = self.orientation.size((frame.width, frame.height))
        size = max(1, self.size[0] * width // whole_width), max(1, self.size[1] * height // whole_height)
        inside = av.VideoFrame(*self.orientation.size(size), frame.format.name)
        for stored, kept in zip(planes_of(frame), planes_of(inside), strict=True):
            stored, kept = self.orientation.apply(stored), self.orientation.apply(kept)
            top = bars.top * stored.shape[0] // whole_height
            left = bars.left * stored.shape[1] // whole_width
            kept[:] = stored[top : top + kept.shape[0], left : left + kept.shape[1]]
        return inside

    def picture(self, frame: av.VideoFrame, size: Size, method: Interpolation = Interpolation.AREA) -> np.ndarray:
        """A decoded frame as upright RGB uint8 of `size`, without the bars."""
        stored = self.colour.to_rgb(self.cropped(frame), self.orientation.size(size), method)
        return self.orientation.apply(stored)


def probe(path: Path, index: int | None = None) -> tuple[Track, av.VideoFrame]:
    """A file's largest track, or the one with this number, and its first frame.

    Raises `InputError` if it has none, or is too large or cut short.
    """
    check_readable(path)
    still = read_still(path)
    if still is None:
        return _probe_video(path, index)
    orientation = _EXIF_ORIENTATIONS.get(still.orientation, Orientation())
    size = orientation.size((still.frame.width, still.frame.height))
    return Track(path, True, size, orientation, Colour.of(still.frame), photo_tag(still.xmp, size)), still.frame


def _probe_video(path: Path, index: int | None) -> tuple[Track, av.VideoFrame]:
    with open_container(path) as container:
        streams = video_streams(container)
        if not streams:
            raise InputError(f"{path} has no picture{', only sound' if container.streams.audio else ''}.")
        stream = next(stream for stream in streams if index in (None, stream.index))
        if stream.codec_context is None:
            raise InputError(f"{path} is in a codec that cannot be decoded. Export it as H.264 or HEVC first.")
        check_stored_size(path, stored_size(stream))
        frame = _first_frame(path, container, stream)
        check_stored_size(path, (frame.width, frame.height))

        has_display_times = container.format.name not in UNTIMED_FORMATS
        stamp = frame.best_effort_timestamp if has_display_times else frame.dts
        origin = float((stamp or 0) * (stream.time_base or 0))
        # Decoding times run ahead of the frames that they stand in for, so the length goes by them alone.
        start = origin if has_display_times else float((stream.start_time or 0) * (stream.time_base or 0))
        rate = _rate(stream)
        side_data = {data.type.name: bytes(data) for data in frame.side_data.values()}
        orientation = Orientation.of(side_data.get("DISPLAYMATRIX"))
        size = orientation.size((frame.width, frame.height))
        pixel_aspect = float(stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio or 1)
        twins = (other for other in streams if other is not stream and stored_size(other) == stored_size(stream))
        track = Track(
            path=path,
            is_still=False,
            size=size,
            orientation=orientation,
            colour=Colour.of(frame),
            tag=video_tag(path, size, side_data, container.metadata | stream.metadata),
            index=stream.index,
            origin=origin,
            tick=float(stream.time_base or 1),
            has_display_times=has_display_times,
            duration=round(end_time(path, container, stream, rate) - start, 6),
            rate=rate,
            pixel_aspect=1 / pixel_aspect if orientation.swap else pixel_aspect,
            has_sound=bool(container.streams.audio),
            twin_index=next((other.index for other in twins), None),
        )
        check_one_clock(container, stream, path)
    return track, frame


def _first_frame(path: Path, container: InputContainer, stream: av.VideoStream) -> av.VideoFrame:
    stream.codec_context.options = dict(SIZE_LIMIT)
    try:
        packets = itertools.dropwhile(lambda packet: packet.size and not packet.is_keyframe, container.demux(stream))
        return next(frame for packet in packets for frame in stream.codec_context.decode(packet))
    except (av.FFmpegError, StopIteration) as error:
        raise InputError(
            f"{path} cannot be decoded: it is truncated, damaged, not a video, "
            f"or above the limit of {MAX_SIDE} pixels a side."
        ) from error


def _rate(stream: av.VideoStream) -> Fraction:
    """The nominal rate. With variable timing that can be the clock's tick, and then the average serves."""
    nominal, average = (
        Fraction(rate.numerator, rate.denominator) if rate else None
        for rate in (stream.guessed_rate, stream.average_rate)
    )
    rate = average if average and (not nominal or nominal > max(2 * float(average), 61)) else nominal
    return rate.limit_denominator(1001) if rate else Fraction(30)
