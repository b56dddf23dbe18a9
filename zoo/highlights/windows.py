"""Scored views all over the sphere: which are worth a closer look, and what lies between them."""

from dataclasses import dataclass

import numpy as np

from pano360 import glimpses
from pano360.coordinates import angle_between, grid_angles, to_vectors

HEAT_GRID = (36, 72)


@dataclass(frozen=True)
class ScoredViews:
    """`views` (n, 3) as yaw, pitch and fov, and their `scores` (n,)."""

    views: np.ndarray
    scores: np.ndarray

    def __getitem__(self, kept: np.ndarray) -> ScoredViews:
        return ScoredViews(self.views[kept], self.scores[kept])

    def peaks(self, count: int, apart: float) -> np.ndarray:
        """Non-maximum suppression: the best views that are over `apart` degrees from any better one."""
        preferred = self[glimpses.front_first(self.views)]
        left = preferred.views[np.argsort(-preferred.scores, kind="stable")]
        chosen: list[np.ndarray] = []
        while len(left) and len(chosen) < count:
            chosen.append(left[0])
            left = left[angle_between(to_vectors(*left.T[:2]), to_vectors(*left[0, :2])) > apart]
        return np.array(chosen)

    def heat(self) -> np.ndarray:
        """The scores, interpolated on a small equirectangular grid."""
        cells = to_vectors(*grid_angles(*HEAT_GRID)).astype(np.float32)
        cosines = cells @ to_vectors(*self.views.T[:2]).T.astype(np.float32)
        exponents = glimpses.CONCENTRATION * (cosines - cosines.max(axis=-1, keepdims=True))
        weights = np.exp(exponents.clip(-30))  # Smaller weights would be denormal, which is slow.
        return (weights @ self.scores / weights.sum(axis=-1)).astype(np.float32)
