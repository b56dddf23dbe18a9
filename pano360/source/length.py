"""How long a video is, and whether its end is there."""

import math
from contextlib import nullcontext
from fractions import Fraction
from pathlib import Path

import av
from av.container import InputContainer

from pano360.errors import InputError
from pano360.source.containers import UNTIMED_FORMATS, open_container

_STATED_LENGTH = ("matroska,webm", "avi", "flv", "mxf")
"""Formats that state their length in a header, which survives when the end is lost."""


def end_time(path: Path, container: InputContainer, stream: av.VideoStream, rate: Fraction) -> float:
    """When the last frame ends, from the last packets, which also show whether the file is all there."""
    entries = stream.index_entries
    if len(entries) and entries[len(entries) - 1].pos + entries[len(entries) - 1].size > path.stat().st_size:
        raise InputError(f"{path} is truncated: its last frames are missing. Copy or download it again.")
    promised = (container.duration or 0) / av.time_base
    finish = (container.start_time or 0) / av.time_base + promised
    least = promised - max(0.25, float(2 / rate)) if container.format.name in _STATED_LENGTH else -math.inf
    for margin in 1, 8, 64, math.inf:
        try:
            if margin < promised:
                container.seek(round((finish - margin) * av.time_base))
            with nullcontext(container) if margin < promised else open_container(path) as reader:
                ends, last = _last_times(reader, stream.index, rate)
        except av.FFmpegError:
            ends, last = {}, 0.0
        if margin >= promised or (stream.index in ends and max(ends.values()) >= least):
            break
    if stream.index not in ends:
        raise InputError(f"{path} is damaged: its last frames cannot be read. Copy or download it again.")
    if max(ends.values()) < least:
        raise InputError(
            f"{path} is truncated: it stops after {max(ends.values()):.1f} of its {promised:.1f} s. "
            "Copy or download it again."
        )
    # With reordered frames at a variable rate, a packet's duration can be another frame's.
    return last + float(1 / rate) if stream.codec_context.has_b_frames else ends[stream.index]


def _last_times(container: InputContainer, index: int, rate: Fraction) -> tuple[dict[int, float], float]:
    """When each stream ends and when the video's last frame begins, reading on from the current position."""
    ends: dict[int, float] = {}
    last = -math.inf
    for packet in container.demux():
        stamp = packet.dts if packet.pts is None or container.format.name in UNTIMED_FORMATS else packet.pts
        if packet.size and stamp is not None and not packet.is_discard:
            length = (packet.duration or 0) * packet.time_base or (packet.stream_index == index) / rate
            end = float(stamp * packet.time_base + length)
            ends[packet.stream_index] = max(end, ends.get(packet.stream_index, end))
            if packet.stream_index == index:
                last = max(last, float(stamp * packet.time_base))
    return ends, last
