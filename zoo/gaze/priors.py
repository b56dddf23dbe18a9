"""Maps that need no model."""

import numpy as np

from pano360.coordinates import grid_angles
from tfrecords.gaze.points import SIGMA, Points

EQUATOR_SIGMA = 15.0


def equator_prior(grid: tuple[int, int]) -> np.ndarray:
    """A Gaussian of latitude: people mostly look near the horizon."""
    _, pitch = grid_angles(*grid)
    return np.broadcast_to(np.exp(-0.5 * (pitch / EQUATOR_SIGMA) ** 2), grid).astype(np.float32)


def start_map(grid: tuple[int, int], facing: tuple[float, float] | None = None) -> np.ndarray:
    """The previous map of a first frame: a Gaussian at the viewer's yaw and pitch if known, and otherwise uniform."""
    if facing is None:
        return np.ones(grid, np.float32)
    return Points.of(*facing).density(grid, max(SIGMA, 90 / grid[0]))
