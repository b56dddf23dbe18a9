"""The units that an H.264 or HEVC packet is made of in MP4 and Matroska, and what they show undecoded."""

import av

ZEROS = bytes(64)
"""An unfinished download or a bad sector leaves a run of zeros at least this long."""


def has_lengths(codec: av.CodecContext | None) -> bool:
    """Whether a stream's packets are chains of units, each after its length."""
    return codec is not None and codec.name in ("h264", "hevc") and (codec.extradata or b"")[:1] == b"\1"


def split_units(data: bytes) -> list[bytes] | None:
    """A packet's units, or None if their lengths do not add up to it."""
    units, position = [], 0
    while position < len(data):
        start = position + 4
        position = start + int.from_bytes(data[position:start])
        if not start < position <= len(data):
            return None
        units.append(data[start:position])
    return units


def is_below_top_layer(packet: av.Packet, codec: av.CodecContext) -> bool:
    """Whether an HEVC frame has temporal layers above its own. Those may refer to it even if it is "non-reference"."""
    if codec.name != "hevc" or not has_lengths(codec):
        return False
    layers = int.from_bytes((codec.extradata or b"")[21:22]) >> 3 & 7
    slices = (unit for unit in split_units(bytes(packet)) or () if _is_slice(unit, "hevc"))
    return any(int.from_bytes(unit[1:2]) & 7 < layers for unit in slices)


def has_hole(data: bytes, codec: str) -> bool:
    """Whether zeros lie inside a slice of the picture. Both standards forbid that, yet decoders read them as data."""
    if ZEROS not in data:
        return False
    # Encoders may pad a unit's end, and some put anything in the units that hold no picture.
    return any(_is_slice(unit, codec) and ZEROS in unit.rstrip(b"\0") for unit in split_units(data) or ())


def _is_slice(unit: bytes, codec: str) -> bool:
    return 1 <= unit[0] & 31 <= 5 if codec == "h264" else unit[0] >> 1 < 32
