"""A camera path made of holds, even pans and eased joins: the L1-optimal path, by linear programming."""

from dataclasses import dataclass

import numpy as np

from zoo.highlights.settings import PlannerSettings

WINDOW, KEPT = 540, 360
"""A long path is solved so many samples at a time, of which the first are kept, so that time grows in proportion."""
PINNED = 3
"""Samples that a window takes over from the one before, which fix its position, speed and acceleration."""


@dataclass(frozen=True)
class Goal:
    """Where one of the camera's angles should be. Each array has a row for each sample, and ranges are (low, high).

    Attributes:
        calm: Outside this range the camera is drawn back to the `ideal`.
        safe: Outside this range the subject is about to leave the frame.
        limits: The camera never leaves this range.
    """

    ideal: np.ndarray
    calm: np.ndarray
    safe: np.ndarray
    limits: np.ndarray


def smooth(goal: Goal, step: float, settings: PlannerSettings) -> np.ndarray:
    """The angle at each sample, which are `step` seconds apart."""
    path, limits = np.empty(len(goal.ideal)), goal.limits.copy()
    for first in range(0, len(path), KEPT):
        window = slice(first, first + WINDOW)
        part = Goal(goal.ideal[window], goal.calm[window], goal.safe[window], limits[window])
        path[window] = _solve(part, step, settings)
        if first + WINDOW >= len(path):
            break
        handed_on = slice(first + KEPT, first + KEPT + PINNED)
        limits[handed_on] = path[handed_on, None]
    return path


def _solve(goal: Goal, step: float, settings: PlannerSettings) -> np.ndarray:
    """Each cost is on how far some linear function of the path lies outside a range, which a slack variable bounds."""
    from scipy import optimize, sparse

    count = len(goal.ideal)
    same = sparse.eye_array(count, format="csr")
    terms = [
        (same, np.column_stack([goal.ideal, goal.ideal]), settings.centring_cost * step),
        (same, goal.calm, settings.drift_cost * step),
        (same, goal.safe, settings.unsafe_cost * step),
    ]
    derivative = same
    for order, cost in enumerate((settings.speed_cost, settings.acceleration_cost, settings.jerk_cost)[: count - 1]):
        derivative = derivative[1:] - derivative[:-1]
        terms.append((derivative, np.zeros((derivative.shape[0], 2)), cost / step**order))

    functions = sparse.vstack([function for function, _, _ in terms])
    low, high = np.vstack([ranges for _, ranges, _ in terms]).T
    prices = np.concatenate([np.full(len(ranges), price) for _, ranges, price in terms])
    slack = sparse.eye_array(len(prices))
    solution = optimize.linprog(
        np.r_[np.zeros(count), prices],
        A_ub=sparse.block_array([[functions, -slack], [-functions, -slack]]),
        b_ub=np.r_[high, -low],
        bounds=np.vstack([goal.limits, np.tile([0, np.inf], (len(prices), 1))]),
    )
    return solution.x[:count]
