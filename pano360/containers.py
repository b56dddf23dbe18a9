"""Opening a media file, and reading its packets with an eye for damage."""

from collections.abc import Iterator
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition, Stream

from pano360.errors import InputError
from pano360.shapes import MAX_SIDE

STILL_FORMATS = ("image2", "jpeg_pipe", "png_pipe", "webp_pipe", "bmp_pipe", "tiff_pipe")
# FFmpeg also opens playlists, which name other files and addresses, and draws plain text as a video.
_FORMATS = ("mov", "matroska", "mpegts", "mpeg", "avi", "flv", "ogg", "asf", "mxf", *STILL_FORMATS)
_OPTIONS = {
    "format_whitelist": ",".join(_FORMATS),
    "protocol_whitelist": "file",
    "pattern_type": "none",
    "max_pixels": str((MAX_SIDE + 128) ** 2),
}


def open_container(path: Path) -> InputContainer:
    """Open a video or a picture, or raise `InputError`."""
    if not path.is_file():
        problem = "is a folder. Give a file" if path.is_dir() else "is not a regular file"
        raise InputError(f"{path} {problem if path.exists() else 'does not exist'}.")
    if not path.stat().st_size:
        raise InputError(f"{path} is empty. Copy or download it again.")
    try:
        with path.open("rb") as file:
            is_mp4 = file.read(8)[4:] == b"ftyp"
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    # FFmpeg decodes a frame to learn about a stream, which an MP4 file's index makes needless.
    options = _OPTIONS | ({"skip_frame": "all"} if is_mp4 else {})
    try:
        return av.open(f"file:{path}", options=options, metadata_errors="replace")
    except av.FFmpegError as error:
        if is_mp4:
            raise InputError(
                f"{path} is truncated: its index is missing or damaged. Copy or download it again."
            ) from error
        raise InputError(f"{path} is not a video or a picture, or its start is damaged.") from error


def video_streams(container: InputContainer) -> list[av.VideoStream]:
    """The video tracks, largest first, without cover art."""
    streams = [stream for stream in container.streams.video if Disposition.attached_pic not in stream.disposition]
    return sorted(streams, key=lambda stream: -stream.width * stream.height if stream.codec_context else 0)


def damaged(path: Path, time: float) -> InputError:
    """The error for a file that cannot be decoded at a time."""
    return InputError(
        f"{path} is damaged at about {max(time, 0):.1f} s. Copy or download it again, or use another part of it."
    )


def packets(container: InputContainer, stream: Stream, path: Path, origin: float) -> Iterator[av.Packet]:
    """A stream's packets from the current position. Raises `InputError` where data was lost."""
    # The readers of Matroska and MPEG-TS step over damage without a word. A gap in time alone could be a
    # variable frame rate, so it counts only if bytes were passed over too.
    is_matroska, is_transport = "matroska" in container.format.name, container.format.name == "mpegts"
    previous: av.Packet | None = None
    position, reached = 0, 0.0
    try:
        for packet in container.demux() if is_matroska else container.demux(stream):
            if not packet.size:
                continue
            time = reached if packet.pts is None else float(packet.pts * packet.time_base) - origin
            if packet.pos is not None:
                if previous is not None and (
                    (is_matroska and packet.pos > position + 256 and time > reached + 0.1)
                    or (is_transport and _skips_time(previous, packet) and _lost_sync(path, previous.pos, packet.pos))
                ):
                    raise damaged(path, reached)
                # Packets that share a Matroska block share its position.
                previous, position = packet, max(position, packet.pos) + packet.size
            reached = max(reached, time)
            if packet.stream_index == stream.index:
                if packet.is_corrupt:
                    raise damaged(path, reached)
                yield packet
    except av.FFmpegError as error:
        raise damaged(path, reached) from error


def _skips_time(previous: av.Packet, packet: av.Packet) -> bool:
    return (packet.dts or 0) - (previous.dts or 0) > 1.5 * (previous.duration or 0)


def _lost_sync(path: Path, start: int | None, end: int) -> bool:
    """Whether any transport packet in a range of the file lacks the byte 0x47 that each begins with."""
    with path.open("rb") as file:
        file.seek(start or 0)
        data = file.read(min(max(end - file.tell(), 0), 1 << 24))
    return all(data[first::size].strip(b"G") for first, size in ((0, 188), (0, 192), (4, 192), (0, 204)))
