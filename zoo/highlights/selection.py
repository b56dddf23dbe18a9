"""Which segments make the reel."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pano360.errors import InputError
from zoo.highlights.findings import Pick
from zoo.highlights.path import LARGEST_STEP, step_between

MOST_SEGMENTS = 15
DEFAULT_SHARE = 0.25
REPEAT_PENALTY = 0.6
"""The share of its lead over the median segment that an exact repeat loses, so that it still beats a dull one."""
SAME_MOMENT_SECONDS = 15.0
SHORTEST_SECONDS = 1.5
"""A shorter segment would only flash by, so it comes after all the others."""


@dataclass(frozen=True)
class Length:
    """How long a reel is: `count` segments, `duration` seconds, or `everything`. At most one is given."""

    count: int | None = None
    duration: float | None = None
    everything: bool = False

    def __post_init__(self) -> None:
        if (self.count is not None) + (self.duration is not None) + self.everything > 1:
            raise InputError("Give only one of a count, a duration and all segments.")
        for name, value in (("count", self.count), ("duration", self.duration)):
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"The {name} must be above zero, not {value}.")


def select(picks: Sequence[Pick], length: Length, paper: bool = False) -> list[Pick]:
    """The best picks, in time order. Unless `paper` is set, near-duplicates of a better one are put back."""
    if length.everything:
        return list(picks)
    seconds = [pick.segment.end - pick.segment.start for pick in picks]
    count, duration = length.count or math.inf, length.duration or math.inf
    if length == Length():
        count = min(MOST_SEGMENTS, max(1, round(DEFAULT_SHARE * len(picks))))
    chosen, total = [], 0.0
    for index in _best_first(picks, seconds, paper):
        chosen.append(index)
        total += seconds[index]
        if len(chosen) >= count or total >= duration - 1e-6:
            break
    return [picks[index] for index in sorted(chosen)]


def _best_first(picks: Sequence[Pick], seconds: Sequence[float], paper: bool) -> Iterator[int]:
    scores = np.array([pick.score for pick in picks])
    if paper:
        yield from np.argsort(-scores, kind="stable").tolist()
        return
    # The small constant lets novelty decide among segments that have no lead.
    lead = np.maximum(scores - np.median(scores), 0) + 1e-3
    scores -= (2 * np.ptp(scores) + 1) * np.less(seconds, SHORTEST_SECONDS)
    views = np.array([pick.view for pick in picks])
    starts = np.array([pick.segment.start for pick in picks])
    shots = np.cumsum([pick.segment.after_cut for pick in picks])
    looks = np.array([pick.segment.thumbnail.ravel() for pick in picks], float)
    looks -= looks.mean(axis=1, keepdims=True)
    looks /= np.linalg.norm(looks, axis=1, keepdims=True) + 1e-6
    repeat, taken = np.zeros(len(picks)), np.zeros(len(picks), bool)
    for _ in picks:
        index = int(np.argmax(np.where(taken, -np.inf, scores - REPEAT_PENALTY * repeat * lead)))
        yield index
        taken[index] = True
        alike = np.interp(looks @ looks[index], (0.6, 0.95), (0, 1))
        same_subject = (shots == shots[index]) & (step_between(views, views[index]) <= LARGEST_STEP)
        same_moment = same_subject * np.exp(-(((starts - starts[index]) / SAME_MOMENT_SECONDS) ** 2))
        repeat = np.maximum.reduce([repeat, alike, same_moment])
