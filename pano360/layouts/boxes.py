"""Just enough of the MP4 box structure to read and write the 360 tag, which PyAV cannot write."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

SPHERICAL_UUID = bytes.fromhex("ffcc8263f8554a938814587a02521fdd")

_TO_SAMPLE_ENTRY = (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", None)
# Fields that come before a box's children. None stands for a video sample entry, whatever its codec.
_FIELD_BYTES = {b"stsd": 8, None: 78}


@dataclass(frozen=True)
class Box:
    """Where in a file a box starts, where its content starts, and where it ends."""

    start: int
    body: int
    end: int


def box(kind: bytes, *parts: bytes) -> bytes:
    """A box with this content."""
    return struct.pack(">I4s", 8 + sum(map(len, parts)), kind) + b"".join(parts)


def sphere_box(projection: bytes, pose: tuple[float, float, float] = (0, 0, 0)) -> bytes:
    """The `sv3d` box of Spherical Video V2, around a projection's box."""
    header = box(b"prhd", struct.pack(">I3i", 0, *(round(angle * 65536) for angle in pose)))
    return box(b"sv3d", box(b"svhd", bytes(4), b"zoo360\0"), box(b"proj", header, projection))


EQUIRECTANGULAR = sphere_box(box(b"equi", bytes(20)))


def has_mesh(path: Path) -> bool:
    """Whether an MP4 file's tag holds a mesh. Such files often carry an older tag that says otherwise."""
    return _video_track_has(path, b"sv3d", b"proj", b"mshp")


def has_sphere_box(path: Path) -> bool:
    """Whether an MP4 file has a Spherical Video V2 tag."""
    return _video_track_has(path, b"sv3d")


def spherical_xml(path: Path) -> bytes:
    """The XML of an MP4 file's Spherical Video V1 tag, of which FFmpeg passes on only a part; or nothing."""
    with path.open("rb") as file:
        for *_, found in find_nested(file, (b"moov", b"trak", b"uuid"), 0, path.stat().st_size):
            file.seek(found.body)
            if file.read(16) == SPHERICAL_UUID:
                return file.read(min(max(found.end - file.tell(), 0), 1 << 16))
    return b""


def add_to_video_track(path: Path, boxes: bytes) -> None:
    """Append boxes to the first track's description. The index must follow the media, which then stays put."""
    with path.open("r+b") as file:
        parents = next(find_nested(file, _TO_SAMPLE_ENTRY, 0, path.stat().st_size))
        file.seek(parents[-1].end)
        rest = file.read()
        file.seek(parents[-1].end)
        file.write(boxes + rest)
        for parent in parents:
            file.seek(parent.start)
            file.write(struct.pack(">I", parent.end - parent.start + len(boxes)))


def _video_track_has(path: Path, *kinds: bytes) -> bool:
    """Whether a video track's description holds these boxes, each inside the one before."""
    with path.open("rb") as file:
        return any(find_nested(file, (*_TO_SAMPLE_ENTRY, *kinds), 0, path.stat().st_size))


def find_nested(file: BinaryIO, kinds: tuple[bytes | None, ...], start: int, end: int) -> Iterator[list[Box]]:
    """Each chain of nested boxes of these kinds between two places in a file. None stands for any sample entry."""
    while start + 8 <= end:
        file.seek(start)
        header = file.read(16).ljust(16, b"\0")
        size, kind, long_size = struct.unpack(">I4sQ", header)
        found = Box(start, start + (16 if size == 1 else 8), start + (long_size if size == 1 else size))
        if not found.body <= found.end <= end:
            return
        if kinds[0] in (kind, None):
            if len(kinds) == 1:
                yield [found]
            else:
                inside = find_nested(file, kinds[1:], found.body + _FIELD_BYTES.get(kinds[0], 0), found.end)
                yield from ([found, *chain] for chain in inside)
        start = found.end
