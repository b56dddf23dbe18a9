"""The `SA3D` box of Google's Spatial Audio RFC in an MP4 or MOV file.

FFmpeg reads it too, but the AAC and Opus decoders then overwrite what it found, and it inverts a channel map.
"""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from pano360.layouts import boxes

_TO_SAMPLE_ENTRY = (b"mdia", b"minf", b"stbl", b"stsd", None)
_ENTRY_FIELD_BYTES = (28, 44, 64)
"""The fields before the child boxes of a sound sample entry, in QuickTime's versions 0, 1 and 2."""
_SA3D = struct.Struct(">BBIBBI")
_HEAD_LOCKED_BIT = 0x80
_MAX_CHANNELS = 255


def ambisonic_tracks(path: Path) -> dict[int, list[int]]:
    """The tracks of an MP4 or MOV file that are tagged as AmbiX, by track ID. A malformed tag counts as none.

    Each has the stored channel of every component, in ACN order, and then those of any head-locked left and right.
    """
    tracks = {}
    with path.open("rb") as file:
        for *_, track in boxes.find_nested(file, (b"moov", b"trak"), 0, path.stat().st_size):
            for *_, entry in boxes.find_nested(file, _TO_SAMPLE_ENTRY, track.body, track.end):
                for body in _children(file, b"SA3D", entry.body, entry.end):
                    if channels := _stored_channels(body):
                        tracks[_track_id(file, track.body, track.end)] = channels
    return tracks


def _track_id(file: BinaryIO, start: int, end: int) -> int:
    header = next(_bodies(file, b"tkhd", start, end), b"")
    offset = 20 if header.startswith(b"\1") else 12  # Version 1 has 64-bit times before the ID.
    return int.from_bytes(header[offset : offset + 4])


def _children(file: BinaryIO, kind: bytes, start: int, end: int) -> Iterator[bytes]:
    """The bodies of a sample entry's boxes. ISO's version 1 is shorter than QuickTime's, so each length is tried."""
    for field_bytes in _ENTRY_FIELD_BYTES:
        yield from _bodies(file, kind, start + field_bytes, end)


def _bodies(file: BinaryIO, kind: bytes, start: int, end: int) -> Iterator[bytes]:
    for (found,) in boxes.find_nested(file, (kind,), start, end):
        file.seek(found.body)
        yield file.read(min(found.end - found.body, _SA3D.size + 4 * _MAX_CHANNELS))


def _stored_channels(body: bytes) -> list[int] | None:
    if len(body) < _SA3D.size:
        return None
    version, kind, order, ordering, normalisation, count = _SA3D.unpack_from(body)
    components = (order + 1) ** 2
    is_ambix = not (version or kind & ~_HEAD_LOCKED_BIT or ordering or normalisation)
    if not is_ambix or count not in (components, components + 2) or len(body) < _SA3D.size + 4 * count:
        return None
    channel_map = struct.unpack_from(f">{count}I", body, _SA3D.size)
    if sorted(channel_map) != list(range(count)):
        return None
    # The head-locked pair is stored where its two numbers stand. For the rest, the map lists the channel of each
    # component: the RFC gives 0, 2, 3, 1 for a track of W, X, Y, Z.
    head_locked = [channel_map.index(number) for number in range(components, count)]
    others = [channel for channel in range(count) if channel not in head_locked]
    return [others[number] for number in channel_map if number < components] + head_locked
