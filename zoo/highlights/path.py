"""The smooth-motion path: one view for each segment, by dynamic programming."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from pano360.coordinates import wrap_yaw
from zoo.highlights.findings import Findings, Pick

LARGEST_STEP = 30.0
# In units of score, in which the ranking loss keeps a good view 1 above a bad one.
PAN_COST = 0.25
CUT_COST = 0.5


def step_between(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The larger of the changes in yaw, the short way, and in pitch between views (..., 3)."""
    return np.maximum(np.abs(wrap_yaw(a[..., 0] - b[..., 0])), np.abs(a[..., 1] - b[..., 1]))


def smooth_path(segments: Sequence[Findings], paper: bool = False) -> list[Pick]:
    """The views with the highest total score that move at most 30 degrees a segment. A source's cut frees them.

    Unless `paper` is set, a move has a small price, and a longer one is allowed at the price of a cut.
    """
    pan_cost, cut_cost = (0.0, math.inf) if paper else (PAN_COST, CUT_COST)
    totals, origins = segments[0].scores.astype(float), []
    for before, segment in itertools.pairwise(segments):
        # Windows that differ only in scale share a direction, so steps are found once for each direction.
        directions, which = np.unique(segment.views[:, :2], axis=0, return_inverse=True)
        steps = step_between(directions[:, None], before.views)
        costs = np.where(steps <= LARGEST_STEP, pan_cost * steps / LARGEST_STEP, cut_cost)
        reached = totals - (np.zeros_like(costs) if segment.after_cut else costs)
        origins.append(reached.argmax(axis=1)[which])
        totals = reached.max(axis=1)[which] + segment.scores
    chosen = [int(totals.argmax())]
    for origin in reversed(origins):
        chosen.append(origin[chosen[-1]])
    return [Pick(s, s.views[i], float(s.scores[i])) for s, i in zip(segments, reversed(chosen), strict=True)]
