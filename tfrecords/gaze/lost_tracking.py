"""Finds the samples that an eye tracker wrote as 0,0 because it had lost the eye."""

import numpy as np

_MIN_REPEATS = 3
_NEIGHBOURS = 8


def lost_samples(places: np.ndarray, origin_is_ahead: bool = False) -> np.ndarray:
    """Which of the places (n, 2) stand for lost tracking: all those at 0,0 if they pile up there, or else none.

    Real gaze is spread out, so 0,0 is not hit over twice as often as any of the nearest other places. That holds for
    rounded values too.

    Args:
        origin_is_ahead: 0,0 is straight ahead and not a corner, so it is doubted only among enough other places.
    """
    at_origin = np.count_nonzero(places, axis=1) == 0
    none = np.zeros(len(places), bool)
    if at_origin.sum() < _MIN_REPEATS:
        return none
    others, counts = np.unique(places[~at_origin], axis=0, return_counts=True)
    if origin_is_ahead and len(others) < _NEIGHBOURS:
        return none
    nearest = np.argsort(np.hypot(*others.T))[:_NEIGHBOURS]
    return at_origin if at_origin.sum() > 2 * counts[nearest].max(initial=0) else none
