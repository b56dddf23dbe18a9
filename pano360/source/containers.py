"""Opening a video file, and reading its packets with an eye for damage."""

import contextlib
import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition, Stream

from pano360.errors import InputError
from pano360.shapes import MAX_SIDE, Size
from pano360.source.nal_units import has_zeroed_slice, is_length_prefixed

UNTIMED_FORMATS = ("avi", "asf")
"""Formats that store when a frame is decoded, and not when it is shown."""
SIZE_LIMIT = {"max_pixels": str((MAX_SIDE + 128) ** 2)}
# FFmpeg also opens playlists, which name other files and addresses, and draws plain text as a video.
_FORMATS = ("mov", "matroska", "mpegts", "mpeg", "avi", "flv", "ogg", "asf", "mxf")
_OPTIONS = {
    "format_whitelist": ",".join(_FORMATS),
    "protocol_whitelist": "file",
    **SIZE_LIMIT,
}
_JOINABLE = ("mpegts", "mpeg")
"""Formats with no index, whose files can be put end to end. The clock then starts again at each join."""
_CLOCK_READINGS, _CLOCK_SLACK = 16, 0.5


def check_readable(path: Path) -> None:
    """Raise `InputError` unless this is a file that has content and may be read."""
    if not path.is_file():
        problem = "is a folder. Give a file" if path.is_dir() else "is not a regular file"
        raise InputError(f"{path} {problem if path.exists() else 'does not exist'}.")
    if not path.stat().st_size:
        raise InputError(f"{path} is empty. Copy or download it again.")
    try:
        path.open("rb").close()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def open_container(path: Path) -> InputContainer:
    """Open a video, or raise `InputError`."""
    check_readable(path)
    with path.open("rb") as file:
        is_mp4 = file.read(8)[4:] == b"ftyp"
    # FFmpeg decodes a frame to learn about a stream, which an MP4 file's index makes needless.
    options = _OPTIONS | ({"skip_frame": "all"} if is_mp4 else {})
    try:
        return av.open(f"file:{path}", options=options)
    except av.FFmpegError as error:
        if is_mp4:
            raise InputError(
                f"{path} is truncated: its index is missing or damaged. Copy or download it again."
            ) from error
        raise InputError(
            f"{path} is not a video or a picture in a format that is read, or its start is damaged. "
            "If it plays elsewhere, convert it to MP4, JPEG or PNG."
        ) from error


def video_streams(container: InputContainer) -> list[av.VideoStream]:
    """The video tracks, largest first, without cover art."""
    streams = [stream for stream in container.streams.video if Disposition.attached_pic not in stream.disposition]
    return sorted(streams, key=lambda stream: -math.prod(stored_size(stream)))


def stored_size(stream: av.VideoStream) -> Size:
    """A track's width and height, which are 0 if it has no decoder."""
    return (stream.codec_context.width, stream.codec_context.height) if stream.codec_context else (0, 0)


def decoder_options(codec: str) -> dict[str, Any]:
    """Options that make a decoder report damage. H.264's marks frames instead, and is too strict after seeks."""
    return {} if codec == "h264" else {"err_detect": "explode"}


def damaged(path: Path, time: float) -> InputError:
    """The error for a file that cannot be decoded at a time."""
    return InputError(
        f"{path} is damaged at about {max(time, 0):.1f} s. Copy or download it again, or use another part of it."
    )


def check_one_clock(container: InputContainer, stream: Stream, path: Path) -> None:
    """Refuse recordings put end to end, in which a time names several frames. Moves the container's position."""
    if container.format.name not in _JOINABLE:
        return
    readings = []
    for index in range(_CLOCK_READINGS):
        with contextlib.suppress(av.FFmpegError, StopIteration):
            container.seek(index * path.stat().st_size // _CLOCK_READINGS, unsupported_byte_offset=True)
            readings.append(next(packet for packet in container.demux(stream) if packet.dts is not None))
    if any(_goes_back(*pair) for pair in itertools.pairwise(readings)):
        raise _joined(path)


def packets(container: InputContainer, stream: Stream, path: Path, origin: float) -> Iterator[av.Packet]:
    """A stream's packets from the current position. Raises `InputError` where data was lost."""
    # The readers of Matroska and MPEG-TS step over damage without a word. A gap in time alone could be a
    # variable frame rate, so it counts only if bytes were passed over too.
    is_matroska = "matroska" in container.format.name
    is_transport = container.format.name == "mpegts"
    is_joinable = container.format.name in _JOINABLE
    has_nal_units = is_length_prefixed(stream.codec_context)
    codec = stream.codec_context.name if stream.codec_context else ""
    previous: av.Packet | None = None
    timed: av.Packet | None = None
    position, reached = 0, 0.0
    try:
        for packet in container.demux() if is_matroska else container.demux(stream):
            if not packet.size:
                continue
            time = reached if packet.pts is None else float(packet.pts * packet.time_base) - origin
            if is_joinable and packet.dts is not None:
                if timed is not None and _goes_back(timed, packet):
                    raise _joined(path)
                timed = packet
            if packet.pos is not None:
                if previous is not None and (
                    (is_matroska and packet.pos > position + 256 and time > reached + 0.1)
                    or (is_transport and _skips_time(previous, packet) and _lost_sync(path, previous.pos, packet.pos))
                ):
                    raise damaged(path, reached)
                # Packets that share a Matroska block share its position.
                position = max(position, packet.pos) + _stored_bytes(packet)
                previous = packet
            reached = max(reached, time)
            if packet.stream_index == stream.index:
                if packet.is_corrupt or (has_nal_units and has_zeroed_slice(bytes(packet), codec)):
                    raise damaged(path, reached)
                yield packet
    except av.FFmpegError as error:
        raise damaged(path, reached) from error


def _stored_bytes(packet: av.Packet) -> int:
    """About how much of the file a packet takes. Matroska keeps a frame's alpha channel beside it, as side data."""
    return packet.size + sum(data.data_size for data in packet.iter_sidedata())


def _goes_back(previous: av.Packet, packet: av.Packet) -> bool:
    return ((previous.dts or 0) - (packet.dts or 0)) * packet.time_base > _CLOCK_SLACK


def _joined(path: Path) -> InputError:
    return InputError(
        f"{path} holds several recordings end to end: its clock starts again part-way. "
        "Make it one with `ffmpeg -i FILE -c copy joined.mp4`."
    )


def _skips_time(previous: av.Packet, packet: av.Packet) -> bool:
    return (packet.dts or 0) - (previous.dts or 0) > 1.5 * (previous.duration or 0)


def _lost_sync(path: Path, start: int | None, end: int) -> bool:
    """Whether any transport packet in a range of the file lacks the byte 0x47 that each begins with."""
    with path.open("rb") as file:
        file.seek(start or 0)
        data = file.read(min(max(end - file.tell(), 0), 1 << 24))
    return all(data[first::size].strip(b"G") for first, size in ((0, 188), (0, 192), (4, 192), (0, 204)))
