"""The GOP scan: finding the groups of pictures (GOPs) that hold no cut, from keyframes and packet sizes alone.

A cut between two keyframes leaves marks. The keyframes differ more than steady motion explains; or the
encoder starts a new GOP early; or one packet, having nothing to predict from, is far larger than the rest.
A GOP with any such mark, or with a sign of damage, is left to be decoded frame by frame.
"""

import itertools
import math
import os
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

import av
import cv2
import numpy as np

from pano360.errors import InputError
from pano360.segments.cuts import UNCHANGED, distance, thumbnail
from pano360.source.containers import decoder_options
from pano360.source.decoding import DecodedFrame, Demuxer
from pano360.source.nal_units import ZEROS, is_length_prefixed, split_nal_units
from pano360.source.track import Track

SHORTEST_GAP, LONGEST_GAP = 0.25, 6.0
"""Keyframes closer than this save nothing, and those further apart say too little of what lies between."""

_MOTION_GAP = 2.5
"""Over longer gaps, steady motion changes the picture as much as a cut does."""
_WORKERS = min(4, os.cpu_count() or 1)


@dataclass(frozen=True)
class GopSpan:
    """The time from one keyframe to the next. `keyframe` is given if no cut follows it, up to and including `end`."""

    start: float
    end: float
    keyframe: DecodedFrame | None = None


@dataclass
class _Gop:
    """A group of pictures, as its packets describe it.

    Attributes:
        packet: The keyframe's packet.
        sizes: The bytes in each of the other packets, by the time at which it is shown.
        is_intact: Whether no packet shows a sign of damage.
        thumbnail, next_thumbnail: Of this GOP's keyframe and the next one's, once they are decoded.
    """

    start: float
    packet: av.Packet | None
    end: float = math.inf
    sizes: dict[float, int] = field(default_factory=dict)
    is_intact: bool = True
    keyframe: DecodedFrame | None = None
    thumbnail: np.ndarray | None = None
    next_thumbnail: np.ndarray | None = None

    @property
    def length(self) -> float:
        return self.end - self.start

    @property
    def is_usable(self) -> bool:
        """Whether its length lets the scan judge it."""
        return SHORTEST_GAP <= self.length <= LONGEST_GAP and len(self.sizes) >= 3

    @property
    def change(self) -> float | None:
        """The `distance` from its keyframe to the next, if both are decoded and it is usable."""
        if self.thumbnail is None or self.next_thumbnail is None or not self.is_usable:
            return None
        return distance(self.thumbnail, self.next_thumbnail)


def scan_gops(track: Track, start: float, end: float) -> Generator[GopSpan]:
    """The GOPs that cover `start` to `end`. Each depends only on its neighbours, not on where the scan began."""
    with Demuxer(track) as demuxer, ThreadPoolExecutor(_WORKERS) as pool:
        read = _read_gops(demuxer, start - LONGEST_GAP - SHORTEST_GAP, end + 2 * LONGEST_GAP)
        # Of the GOPs before `start`, only the last is needed, as a neighbour.
        pairs = itertools.pairwise(itertools.chain(read, [None]))
        needed = (gop for gop, after in pairs if gop and (after is None or after.end > start))
        gops = _with_keyframes(needed, demuxer, pool)
        before = None
        for gop, after in itertools.pairwise(itertools.chain(gops, [None])):
            assert gop is not None
            if gop.end > start:
                neighbours = [other for other in (before, after) if other is not None]
                yield GopSpan(gop.start, gop.end, gop.keyframe if _has_no_cut(gop, neighbours) else None)
            if gop.end >= end:
                return
            gop.keyframe = None
            before = gop


def _has_no_cut(gop: _Gop, neighbours: list[_Gop]) -> bool:
    """Whether a GOP is intact and shows none of the marks of a cut."""
    change = gop.change
    if change is None or not gop.is_intact or _has_outsized_packet(gop, neighbours):
        return False
    assert gop.thumbnail is not None and gop.next_thumbnail is not None
    ends_early = any(gop.length < other.length - 0.01 for other in neighbours if other.length < math.inf)
    is_unchanged = change < UNCHANGED
    if gop.length > _MOTION_GAP:
        return is_unchanged and not ends_early
    if is_unchanged:
        return True
    changes = [other.change for other in neighbours if other.change is not None]
    is_steady = bool(changes) and change < 1.25 * sum(changes) / len(changes)
    return is_steady and not ends_early and _recoloured_share(gop.thumbnail, gop.next_thumbnail) < 0.2


def _has_outsized_packet(gop: _Gop, neighbours: list[_Gop]) -> bool:
    """Whether a GOP's largest packet dwarfs its peers or its neighbours', and is a fair share of a keyframe."""
    assert gop.packet is not None
    *_, third_largest, _, largest = sorted(gop.sizes.values())
    limits = [1.5 * max(other.sizes.values()) for other in neighbours if other.is_usable]
    usual = min([2.5 * third_largest, *limits])
    return largest > max(usual, 0.2 * gop.packet.size)


def _recoloured_share(before: np.ndarray, after: np.ndarray) -> float:
    """How far the colours of the top, middle and bottom thirds differ, wherever in them things have moved."""
    counts = [
        [cv2.calcHist([band], [0, 1, 2], None, [6] * 3, [0, 256] * 3) for band in np.array_split(image, 3)]
        for image in (before, after)
    ]
    return float(np.abs(np.subtract(counts[0], counts[1])).sum() / 2 / before[..., 0].size)


def _read_gops(demuxer: Demuxer, start: float, end: float) -> Iterator[_Gop]:
    """The GOPs from before `start`. The last is open-ended, and covers anything unreadable."""
    has_nal_units = is_length_prefixed(demuxer.stream.codec_context)
    pending: deque[_Gop] = deque()
    try:
        for packet in demuxer.packets(start):
            if packet.pts is None:
                break
            time = demuxer.time(packet.pts)
            if packet.is_keyframe and (not pending or time > pending[-1].start):
                if pending:
                    pending[-1].end = time
                pending.append(_Gop(time, packet))
                if len(pending) > 2:
                    yield pending.popleft()
            # In an open GOP, some packets after a keyframe are shown before it.
            gop = next((gop for gop in reversed(pending) if time >= gop.start), None)
            if gop is not None:
                data = bytes(packet)
                is_malformed = has_nal_units and split_nal_units(data) is None
                gop.is_intact &= ZEROS not in data and not is_malformed
                if packet is not gop.packet:
                    gop.sizes[time] = packet.size
            if time > end:
                break
    except InputError:
        pass  # Decoding the last GOP finds the damage again, if it lies in the part that is wanted.
    yield from pending or [_Gop(start, None)]


def _with_keyframes(gops: Iterator[_Gop], demuxer: Demuxer, pool: ThreadPoolExecutor) -> Iterator[_Gop]:
    """The GOPs, with those keyframes decoded that begin or end a usable one. Several decode at a time."""
    codec = demuxer.stream.codec_context
    name, extradata = codec.codec.name, codec.extradata

    def decode(gop: _Gop) -> None:
        # A fresh decoder holds no frames back for reordering, and none from earlier GOPs to be misled by.
        decoder = av.CodecContext.create(name, "r")
        assert isinstance(decoder, av.VideoCodecContext)
        decoder.extradata, decoder.options, decoder.thread_count = extradata, decoder_options(name), 1
        try:
            pictures = decoder.decode(gop.packet) + decoder.decode(None)
        except av.FFmpegError:
            return
        if pictures and not pictures[0].is_corrupt:
            gop.keyframe = DecodedFrame(gop.start, pictures[0])
            gop.thumbnail = thumbnail(demuxer.track, gop.keyframe)

    waiting: deque[tuple[_Gop, Future[None] | None]] = deque()

    def finish() -> _Gop:
        for _, job in itertools.islice(waiting, 2):
            if job is not None:
                job.result()
        gop, _ = waiting.popleft()
        gop.next_thumbnail = waiting[0][0].thumbnail if waiting else None
        return gop

    for gop in gops:
        is_needed = gop.is_usable or (bool(waiting) and waiting[-1][0].is_usable)
        waiting.append((gop, pool.submit(decode, gop) if is_needed else None))
        if len(waiting) > _WORKERS + 1:
            yield finish()
    while waiting:
        yield finish()
