"""The facts about a file's video track, gathered and checked when it is opened."""

import itertools
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from pano360.errors import InputError
from pano360.shapes import MAX_SIDE, Size
from pano360.source.colour import Colour
from pano360.source.containers import (
    SIZE_LIMIT,
    STILL_FORMATS,
    UNTIMED_FORMATS,
    check_one_clock,
    decode,
    decoder_options,
    open_container,
    stored_size,
    video_streams,
)
from pano360.source.length import end_time

STILL_DURATION = 5.0
"""A still lasts one segment."""

_TILED_BRANDS = ("heic", "heix", "mif1", "avif")


@dataclass(frozen=True)
class Orientation:
    """How to turn a stored picture upright: swap its axes, then reverse its columns and rows."""

    swap: bool = False
    mirror: bool = False
    flip: bool = False

    @classmethod
    def of(cls, matrix: bytes | None) -> "Orientation":
        """From a display matrix, which FFmpeg also derives from a photo's EXIF data."""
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


@dataclass(frozen=True)
class Track:
    """A video track, or a still as a track of one frame.

    Attributes:
        index: The stream's number in the file.
        origin: The first frame's timestamp, in seconds. Every other time counts from it.
        tick: Seconds to one unit of a timestamp.
        has_display_times: False for containers that store only decoding times, which then stand in.
        size: The stored picture once upright, in pixels that need not be square.
        pixel_aspect: The width over the height of one such pixel.
        twin: Whether the file has a second track of the same size, as raw files of two lenses do.
        spherical, stereo: FFmpeg's `AVSphericalMapping` and `AVStereo3D` for the track, if it has them.
    """

    path: Path
    index: int
    is_still: bool
    origin: float
    tick: float
    has_display_times: bool
    duration: float
    rate: Fraction
    size: Size
    pixel_aspect: float
    orientation: Orientation
    colour: Colour
    has_sound: bool
    twin: bool
    spherical: bytes | None
    stereo: bytes | None

    def picture(self, frame: av.VideoFrame, size: Size) -> np.ndarray:
        """A whole frame as upright RGB uint8 of `size`."""
        return self.orientation.apply(self.colour.to_rgb(frame, self.orientation.size(size)))


def probe(path: Path) -> tuple[Track, av.VideoFrame]:
    """A file's track and its first frame. Raises `InputError` if it has none, or is too large or cut short."""
    with open_container(path) as container:
        streams = video_streams(container)
        if not streams:
            raise InputError(f"{path} has no picture{', only sound' if container.streams.audio else ''}.")
        stream = streams[0]
        if container.metadata.get("major_brand") in _TILED_BRANDS:
            raise InputError(f"{path} is a HEIF or AVIF picture. Export it as JPEG or PNG first.")
        if stream.codec_context is None:
            raise InputError(f"{path} is in a codec that cannot be decoded. Export it as H.264 or HEVC first.")
        _check_size(path, *stored_size(stream))
        is_still = container.format.name in STILL_FORMATS
        frame = _first_frame(path, container, stream, is_still)
        _check_size(path, frame.width, frame.height)

        has_display_times = container.format.name not in UNTIMED_FORMATS
        stamp = frame.best_effort_timestamp if has_display_times else frame.dts
        origin = 0.0 if is_still else float((stamp or 0) * (stream.time_base or 0))
        # Decoding times run ahead of the frames that they stand in for, so the length goes by them alone.
        first = origin if has_display_times else float((stream.start_time or 0) * (stream.time_base or 0))
        rate = _rate(stream)
        side_data = {data.type.name: bytes(data) for data in frame.side_data.values()}
        orientation = Orientation.of(side_data.get("DISPLAYMATRIX"))
        pixel_aspect = float(stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio or 1)
        track = Track(
            path=path,
            index=stream.index,
            is_still=is_still,
            origin=origin,
            has_display_times=has_display_times,
            tick=float(stream.time_base or 1),
            duration=STILL_DURATION if is_still else round(end_time(path, container, stream, rate) - first, 6),
            rate=rate,
            size=orientation.size((frame.width, frame.height)),
            pixel_aspect=1 / pixel_aspect if orientation.swap else pixel_aspect,
            orientation=orientation,
            colour=Colour.of(frame),
            has_sound=bool(container.streams.audio),
            twin=stored_size(stream) in map(stored_size, streams[1:]),
            spherical=side_data.get("SPHERICAL"),
            stereo=side_data.get("STEREO3D"),
        )
        check_one_clock(container, stream, path)
    return track, frame


def _check_size(path: Path, width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE:
        raise InputError(f"{path} is {width}x{height}, above the limit of {MAX_SIDE} pixels a side. Shrink it first.")


def _first_frame(path: Path, container: InputContainer, stream: av.VideoStream, is_still: bool) -> av.VideoFrame:
    stream.codec_context.options = SIZE_LIMIT | (decoder_options(stream.codec_context.name) if is_still else {})
    try:
        packets = itertools.dropwhile(lambda packet: packet.size and not packet.is_keyframe, container.demux(stream))
        return next(frame for packet in packets for frame in decode(stream.codec_context, packet))
    except (av.FFmpegError, StopIteration) as error:
        raise InputError(
            f"{path} cannot be decoded: it is truncated, damaged, not a {'picture' if is_still else 'video'}, "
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
