"""One up direction from the votes of a model's `up` signature."""

import numpy as np

from pano360.coordinates import cell_areas, grid_angles, rotation
from pano360.source.tilt import UP
from zoo.inference.levelling.estimate import Estimate
from zoo.inference.levelling.settings import LevelSettings

NO_EVIDENCE = Estimate(UP, 180.0)


def count_votes(votes: np.ndarray, weights: np.ndarray, settings: LevelSettings) -> Estimate:
    """The weighted least-squares fit to votes (rows, columns, 3), each of which is in its own cell's frame.

    Votes that disagree add up to a short vector, whose direction is the less sure for it.
    """
    frames = rotation(*grid_angles(*votes.shape[:2]))
    weighted = frames * (cell_areas(*votes.shape[:2])[..., None] * weights)[..., None, :]
    covariance = np.linalg.pinv(np.einsum("hwik,hwjk->ij", weighted, frames))
    vector = covariance @ np.einsum("hwik,hwk->i", weighted, votes)
    if not (length := np.linalg.norm(vector)):
        return NO_EVIDENCE
    up = vector / length
    sideways = np.sqrt(np.trace(covariance) - up @ covariance @ up)
    return Estimate(up, min(settings.vote_error * float(np.degrees(sideways / length)), NO_EVIDENCE.error))
