"""An estimate of the up direction, and how several of them are pooled."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pano360.coordinates import angle_between
from pano360.source.tilt import UP
from zoo.inference.levelling.settings import LevelSettings

_REWEIGHTINGS = 4

type Averaging = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Values (n, channels) and their weights (n,) -> the weighted mean (n, channels) that holds at each."""


class Estimate(NamedTuple):
    """The world's up direction as a unit vector, and the root mean square of the degrees by which it may be off."""

    up: np.ndarray
    error: float

    def turned(self, matrix: np.ndarray) -> Estimate:
        return Estimate(matrix @ self.up, self.error)

    def is_sure(self, settings: LevelSettings) -> bool:
        return self.error < settings.largest_error

    def is_tilted(self, settings: LevelSettings) -> bool:
        """Whether the estimate is sure, and further from upright than its error and a tripod's own lean explain."""
        explained = settings.significance * np.hypot(self.error, settings.tripod_lean)
        return self.is_sure(settings) and bool(angle_between(self.up, UP) > explained)


def overall_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The `Averaging` of estimates that are all of the same direction."""
    return np.broadcast_to(weights @ values / weights.sum(), values.shape)


def pooled(estimates: Sequence[Estimate], average: Averaging = overall_mean) -> list[Estimate]:
    """Each estimate in the light of the others. One that disagrees with them counts for little (Cauchy weights).

    Errors do not shrink by pooling, since a scene that misleads does so in every frame. Disagreement adds to them.
    """
    ups, variances = np.array([each.up for each in estimates]), np.square([each.error for each in estimates])
    weights = 1 / variances
    for _ in range(_REWEIGHTINGS):
        means = average(ups, weights)
        squared_misses = angle_between(ups, means) ** 2
        weights = 1 / (variances + squared_misses)
    errors = np.sqrt(average((variances + squared_misses)[:, None], weights)[:, 0])
    return [Estimate(mean / np.linalg.norm(mean), float(error)) for mean, error in zip(means, errors, strict=True)]
