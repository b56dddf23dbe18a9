"""The NAL units of H.264 and HEVC packets, and what they tell without being decoded."""

import av

ZEROS = bytes(64)
"""An unfinished download or a bad sector leaves a run of zeros at least this long."""


def is_length_prefixed(codec: av.CodecContext | None) -> bool:
    """Whether a stream's packets hold NAL units that each follow their length, as in MP4 and Matroska."""
    return codec is not None and codec.name in ("h264", "hevc") and (codec.extradata or b"")[:1] == b"\1"


def split_nal_units(data: bytes) -> list[bytes] | None:
    """The NAL units of a length-prefixed packet, or None if their lengths do not add up to it."""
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
    if codec.name != "hevc" or not is_length_prefixed(codec):
        return False
    # numTemporalLayers in the decoder configuration record, and nuh_temporal_id_plus1 in a NAL unit's header.
    layer_count = int.from_bytes((codec.extradata or b"")[21:22]) >> 3 & 7
    slices = (unit for unit in split_nal_units(bytes(packet)) or () if _is_slice(unit, "hevc"))
    return any(int.from_bytes(unit[1:2]) & 7 < layer_count for unit in slices)


def has_zeroed_slice(data: bytes, codec: str) -> bool:
    """Whether a run of zeros lies inside a packet's picture data. Both standards forbid it, yet decoders read on."""
    if ZEROS not in data:
        return False
    # Encoders may pad a NAL unit's end, and some put anything in the units that hold no picture.
    slices = (unit for unit in split_nal_units(data) or () if _is_slice(unit, codec))
    return any(ZEROS in unit.rstrip(b"\0") for unit in slices)


def _is_slice(unit: bytes, codec: str) -> bool:
    """Whether a NAL unit holds part of a picture, by its nal_unit_type."""
    return 1 <= unit[0] & 31 <= 5 if codec == "h264" else unit[0] >> 1 < 32
