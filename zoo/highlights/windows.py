"""Scored views all over the sphere: which are worth a closer look, and what lies between them."""

from dataclasses import dataclass

import numpy as np

from pano360 import glimpses
from pano360.coordinates import angle_between, to_vectors


@dataclass(frozen=True)
class Windows:
    """`views` (n, 3) as yaw, pitch and fov, and their `scores` (n,)."""

    views: np.ndarray
    scores: np.ndarray

    def __getitem__(self, kept: np.ndarray) -> "Windows":
        return Windows(self.views[kept], self.scores[kept])

    def nearest_in_width(self, fov: float) -> "Windows":
        misfit = np.abs(self.views[:, 2] - fov)
        return self[misfit == misfit.min()]

    def peaks(self, count: int, apart: float) -> np.ndarray:
        """The best views over `apart` degrees from any better one. Of equal ones, that nearest the front wins."""
        yaws, pitches, fovs = self.views.T
        left = self.views[np.lexsort((np.abs(fovs - glimpses.FOV), np.hypot(yaws, pitches), -self.scores))]
        chosen: list[np.ndarray] = []
        while len(left) and len(chosen) < count:
            chosen.append(left[0])
            left = left[angle_between(to_vectors(*left.T[:2]), to_vectors(*left[0, :2])) > apart]
        return np.array(chosen)

    def spread(self, directions: np.ndarray) -> np.ndarray:
        """The scores, interpolated in other directions (..., 3)."""
        closeness = directions.astype(np.float32) @ to_vectors(*self.views.T[:2]).T.astype(np.float32)
        weights = np.exp(100 * (closeness - closeness.max(axis=-1, keepdims=True)).clip(-0.3))
        return (weights @ self.scores / weights.sum(axis=-1)).astype(np.float32)

    def between(self, views: np.ndarray) -> np.ndarray:
        """The scores of any views, from the windows around them that are about as wide."""
        return np.array([self.nearest_in_width(fov).spread(to_vectors(yaw, pitch)) for yaw, pitch, fov in views])
