"""Finding the stretches of a video that hold no cut, from its keyframes and packet sizes alone.

A cut between two keyframes leaves marks. The keyframes differ more than steady motion explains; or the
encoder starts a new group early; or one packet, having nothing to predict from, is far larger than the rest.
A stretch with any such mark, or with a sign of damage, is left to be decoded frame by frame.
"""

import itertools
import math
import os
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

import av
import cv2
import numpy as np

from pano360.errors import InputError
from pano360.segments.cuts import UNCHANGED, distance, thumbnail
from pano360.segments.thinning import spare_times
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
class Stretch:
    """From one keyframe to the next.

    Attributes:
        keyframe: Given if no cut follows it, up to and including `end`.
        spare: Otherwise, the times of frames that a `Thinner` may leave out.
    """

    start: float
    end: float
    keyframe: DecodedFrame | None = None
    spare: Sequence[float] = ()


@dataclass
class _Group:
    """A keyframe's packet, and the size of each packet shown after it, by time."""

    start: float
    packet: av.Packet | None
    end: float = math.inf
    sizes: dict[float, int] = field(default_factory=dict)
    is_sound: bool = True
    keyframe: DecodedFrame | None = None
    thumbnail: np.ndarray | None = None
    next_thumbnail: np.ndarray | None = None

    @property
    def length(self) -> float:
        return self.end - self.start

    @property
    def is_usable(self) -> bool:
        return SHORTEST_GAP <= self.length <= LONGEST_GAP and len(self.sizes) >= 3

    @property
    def change(self) -> float | None:
        if self.thumbnail is None or self.next_thumbnail is None or not self.is_usable:
            return None
        return distance(self.thumbnail, self.next_thumbnail)


def survey(track: Track, start: float, end: float) -> Generator[Stretch, None, None]:
    """Stretches that cover `start` to `end`. Each depends only on its neighbours, not on where the survey began."""
    with Demuxer(track) as demuxer, ThreadPoolExecutor(_WORKERS) as pool:
        read = _groups(demuxer, start - LONGEST_GAP - SHORTEST_GAP, end + 2 * LONGEST_GAP)
        pairs = itertools.pairwise(itertools.chain(read, [None]))
        near = (group for group, after in pairs if group and (after is None or after.end > start))
        groups = _with_keyframes(near, demuxer, pool)
        before = None
        for group, after in itertools.pairwise(itertools.chain(groups, [None])):
            assert group is not None
            if group.end > start:
                neighbours = [other for other in (before, after) if other is not None]
                if _is_calm(group, neighbours):
                    yield Stretch(group.start, group.end, group.keyframe)
                else:
                    yield Stretch(group.start, group.end, spare=spare_times(group.sizes) if group.is_sound else ())
            if group.end >= end:
                return
            group.keyframe, before = None, group


def _is_calm(group: _Group, neighbours: list[_Group]) -> bool:
    change = group.change
    if change is None or not group.is_sound:
        return False
    assert group.packet is not None and group.thumbnail is not None and group.next_thumbnail is not None
    *_, third, _, largest = sorted(group.sizes.values())
    usual = min([2.5 * third] + [1.5 * max(other.sizes.values()) for other in neighbours if other.is_usable])
    if largest > max(usual, 0.2 * group.packet.size):
        return False
    is_early = any(group.length < other.length - 0.01 for other in neighbours if other.length < math.inf)
    is_unchanged = change < UNCHANGED
    if group.length > _MOTION_GAP:
        return is_unchanged and not is_early
    if is_unchanged:
        return True
    changes = [other.change for other in neighbours if other.change is not None]
    is_steady = bool(changes) and change < 1.25 * sum(changes) / len(changes)
    return is_steady and not is_early and _recoloured_share(group.thumbnail, group.next_thumbnail) < 0.2


def _recoloured_share(before: np.ndarray, after: np.ndarray) -> float:
    """How far the colours of the top, middle and bottom thirds differ, wherever in them things have moved."""
    counts = [
        [cv2.calcHist([band], [0, 1, 2], None, [6] * 3, [0, 256] * 3) for band in np.array_split(image, 3)]
        for image in (before, after)
    ]
    return float(np.abs(np.subtract(counts[0], counts[1])).sum() / 2 / before[..., 0].size)


def _groups(demuxer: Demuxer, start: float, end: float) -> Iterator[_Group]:
    """The groups of pictures from before `start`. The last is open-ended, and covers anything unreadable."""
    is_chain = is_length_prefixed(demuxer.stream.codec_context)
    pending: deque[_Group] = deque()
    try:
        for packet in demuxer.packets(start):
            if packet.pts is None:
                break
            time = demuxer.time(packet.pts)
            if packet.is_keyframe and (not pending or time > pending[-1].start):
                if pending:
                    pending[-1].end = time
                pending.append(_Group(time, packet))
                if len(pending) > 2:
                    yield pending.popleft()
            # In an open group, some packets after a keyframe are shown before it.
            group = next((group for group in reversed(pending) if time >= group.start), None)
            if group is not None:
                data = bytes(packet)
                group.is_sound &= ZEROS not in data and not (is_chain and split_nal_units(data) is None)
                if packet is not group.packet:
                    group.sizes[time] = packet.size
            if time > end:
                break
    except InputError:
        pass  # Decoding the last group finds the damage again, if it lies in the part that is wanted.
    yield from pending or [_Group(start, None)]


def _with_keyframes(groups: Iterator[_Group], demuxer: Demuxer, pool: ThreadPoolExecutor) -> Iterator[_Group]:
    """The groups, with those keyframes decoded that begin or end a usable one. Several decode at a time."""
    codec = demuxer.stream.codec_context
    name, extradata = codec.codec.name, codec.extradata

    def decode(group: _Group) -> None:
        # A fresh decoder holds no frames back for reordering, and none from earlier groups to be misled by.
        decoder = av.CodecContext.create(name, "r")
        assert isinstance(decoder, av.VideoCodecContext)
        decoder.extradata, decoder.options, decoder.thread_count = extradata, decoder_options(name), 1
        try:
            pictures = decoder.decode(group.packet) + decoder.decode(None)
        except av.FFmpegError:
            return
        if pictures and not pictures[0].is_corrupt:
            group.keyframe = DecodedFrame(group.start, pictures[0])
            group.thumbnail = thumbnail(demuxer.track, group.keyframe)

    waiting: deque[tuple[_Group, Future[None] | None]] = deque()

    def finish() -> _Group:
        for _, job in itertools.islice(waiting, 2):
            if job is not None:
                job.result()
        group, _ = waiting.popleft()
        group.next_thumbnail = waiting[0][0].thumbnail if waiting else None
        return group

    for group in groups:
        is_needed = group.is_usable or (bool(waiting) and waiting[-1][0].is_usable)
        waiting.append((group, pool.submit(decode, group) if is_needed else None))
        if len(waiting) > _WORKERS + 1:
            yield finish()
    while waiting:
        yield finish()
