"""The smooth-motion path: one view for each segment, by dynamic programming."""

import functools
import itertools
import math
from collections.abc import Sequence

import numpy as np

from pano360.coordinates import wrap_yaw
from zoo.highlights.findings import Findings, Pick
from zoo.highlights.settings import DEFAULTS, PlannerSettings


def step_between(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The larger of the changes in yaw, the short way, and in pitch between views (..., 3)."""
    return np.maximum(np.abs(wrap_yaw(a[..., 0] - b[..., 0])), np.abs(a[..., 1] - b[..., 1]))


def smooth_path(segments: Sequence[Findings], paper: bool = False, settings: PlannerSettings = DEFAULTS) -> list[Pick]:
    """The views with the highest total score that move at most `largest_step` at a time, or at a source's cut.

    Unless `paper` is set, a move has a small price, and a longer one is allowed at the price of a cut.
    """
    gain = max(1e-3, np.quantile([segment.scores.max() - np.median(segment.heat) for segment in segments], 0.9))
    pan_cost, cut_cost = (0.0, math.inf) if paper else (gain * settings.pan_price, gain * settings.cut_price)
    totals, origins = segments[0].scores.astype(float), []

    @functools.lru_cache(1)  # The sliding window's views are the same in every segment.
    def prices(before: bytes, after: bytes) -> tuple[np.ndarray, np.ndarray]:
        """The cost of reaching each distinct direction from each earlier view, and each view's direction."""
        earlier, later = (np.frombuffer(views).reshape(-1, 3) for views in (before, after))
        directions, which = np.unique(later[:, :2], axis=0, return_inverse=True)
        steps = step_between(directions[:, None], earlier)
        return np.where(steps <= settings.largest_step, pan_cost * steps / settings.largest_step, cut_cost), which

    for before, segment in itertools.pairwise(segments):
        costs, which = prices(before.views.astype(float).tobytes(), segment.views.astype(float).tobytes())
        reached = totals - (np.zeros_like(costs) if segment.after_cut else costs)
        origins.append(reached.argmax(axis=1)[which])
        totals = reached.max(axis=1)[which] + segment.scores
    chosen = [int(totals.argmax())]
    for origin in reversed(origins):
        chosen.append(origin[chosen[-1]])
    return [Pick(s, s.views[i], float(s.scores[i])) for s, i in zip(segments, reversed(chosen), strict=True)]
