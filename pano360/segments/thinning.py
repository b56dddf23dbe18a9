"""Decoding long groups of pictures without the frames that no other refers to, wherever that hides no cut."""

import bisect
import itertools
from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from pano360.segments.cuts import CONTEXT, UNCHANGED, distance, with_thumbnails
from pano360.source.decoding import DecodedFrame, Decoder
from pano360.source.track import Track

SHORTEST_GROUP = 75
"""In a group of fewer frames, going back once would cost more than thinning saves."""

_MARGIN = 12
"""Frames kept on each side of a likely cut: enough for a run of B-frames and the cut's context."""
_PEERS = 30
_WINDOW = 2 * CONTEXT + 2


def spare_times(sizes: dict[float, int]) -> list[float]:
    """Of the frames after a keyframe, given as times and packet sizes, those that lie far from any likely cut.

    Cuts are likely at a group's ends, and at a packet much larger than those before it.
    """
    if len(sizes) < SHORTEST_GROUP:
        return []
    times, counts = np.array(sorted(sizes.items())).T
    peers = np.lib.stride_tricks.sliding_window_view(np.pad(counts[:-1], (_PEERS, 0)), _PEERS)
    is_likely = counts > 1.5 * peers.max(axis=1)
    is_likely[[0, -1]] = True
    return times[np.convolve(is_likely, np.ones(2 * _MARGIN + 1), "same") == 0].tolist()


class Thinner:
    """Gives a track's frames in order, less some spare ones where the picture hardly changes.

    The frames that it gives are exact. If the picture changes near one that was left out, it goes back and gives
    all the rest of that group, so `mark_cuts` sees each change as it would in the whole video.
    """

    def __init__(self, track: Track) -> None:
        # The decoder must not refer back to this object, or both would wait for the garbage collector.
        spare: deque[list[float]] = deque(maxlen=2)
        self._spare = spare
        self._decoder = Decoder(track, is_spare=lambda time: any(_within(times, time, time) for times in spare))

    def expect(self, spare: Sequence[float]) -> None:
        """Take the `spare_times` of the group after the one being read, since decoding runs ahead."""
        self._spare.append(list(spare))

    def frames(self, start: float) -> Iterator[tuple[DecodedFrame, np.ndarray]]:
        """Frames and their thumbnails, from the one on screen at `start`."""
        held: deque[tuple[DecodedFrame, np.ndarray]] = deque()
        source = with_thumbnails(self._decoder.track, self._decoder.frames(start))
        while item := next(source, None):
            held.append(item)
            if doubted := self._doubted(held):
                for times in doubted:
                    times.clear()
                source = with_thumbnails(self._decoder.track, self._decoder.frames(held[0][0].time))
                held.clear()
            while len(held) >= (_WINDOW if any(self._spare) else 1):
                yield held.popleft()
        yield from held

    def close(self) -> None:
        self._decoder.close()

    def _doubted(self, held: deque[tuple[DecodedFrame, np.ndarray]]) -> list[list[float]]:
        """The spare times of each group that lacks a frame among these, if they show a change."""
        seen = [frame.time for frame, _ in held]
        gapped = [times for times in self._spare if set(_within(times, seen[0], seen[-1])).difference(seen)]
        changes = (distance(before, after) for (_, before), (_, after) in itertools.pairwise(held))
        return gapped if gapped and max(changes) >= UNCHANGED else []


def _within(times: list[float], first: float, last: float) -> list[float]:
    return times[bisect.bisect_left(times, first) : bisect.bisect_right(times, last)]
