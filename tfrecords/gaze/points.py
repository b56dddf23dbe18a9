"""Gaze points, and the maps made from them."""

import dataclasses
import functools
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pano360.coordinates import grid_angles, to_angles, to_pixels, to_vectors, wrap_yaw
from pano360.errors import InputError

SIGMA = 3.34
"""The paper's width of the Gaussian around a gaze point, in degrees."""

_TRUNCATE_SIGMAS = 5
"""Sigmas beyond which the Gaussian, at 4e-6 of its peak, is left out."""


@dataclass(frozen=True)
class Points:
    """Where people looked: arrays of one length. An unknown time is NaN, and an unknown viewer is ""."""

    yaw: np.ndarray
    pitch: np.ndarray
    time: np.ndarray
    viewer: np.ndarray

    @classmethod
    def of(cls, yaw: ArrayLike = (), pitch: ArrayLike = (), time: ArrayLike = np.nan, viewer: ArrayLike = "") -> Points:
        """Points from arguments that broadcast."""
        numbers = (np.asarray(values, float) for values in (yaw, pitch, time))
        yaws, *others = np.broadcast_arrays(*map(np.atleast_1d, numbers), np.asarray(viewer).astype(str))
        return cls(wrap_yaw(yaws), *others)

    @classmethod
    def joined(cls, parts: Iterable[Points]) -> Points:
        """The points of all the parts, in order."""
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.yaw)

    def __getitem__(self, chosen: np.ndarray | slice) -> Points:
        return Points(*(values[chosen] for values in vars(self).values()))

    def seen_by(self, camera: np.ndarray) -> Points:
        """The points in the panorama of a camera turned by a matrix of `pano360.coordinates.rotation`."""
        yaw, pitch = to_angles(to_vectors(self.yaw, self.pitch) @ camera)
        return dataclasses.replace(self, yaw=yaw, pitch=pitch)

    def counts(self, grid: tuple[int, int]) -> np.ndarray:
        """How many points fall in each pixel of a grid of (height, width), as float32."""
        column, row = (np.floor(place + 0.5).astype(int) for place in to_pixels(self.yaw, self.pitch, *grid))
        pixels = np.clip(row, 0, grid[0] - 1) * grid[1] + column % grid[1]
        return np.bincount(pixels, minlength=grid[0] * grid[1]).reshape(grid).astype(np.float32)

    def density(self, grid: tuple[int, int], sigma: float = SIGMA) -> np.ndarray:
        """The sum of great-circle Gaussians of `sigma` degrees at the pixels' centres, with its peak at 1."""
        if not 180 / grid[0] / 4 <= sigma <= 180:
            raise InputError(f"On {grid[0]} rows, sigma must be from {45 / grid[0]:.3g} to 180 degrees, not {sigma}.")
        _, pitches = grid_angles(*grid)
        pixels, total = _pixel_vectors(*grid), np.zeros(grid)
        radius = _TRUNCATE_SIGMAS * sigma
        min_cosine = np.cos(np.radians(radius)) if radius < 180 else -2.0
        # Points of about one latitude reach the same few rows.
        order = np.argsort(self.pitch)
        for start in range(0, len(order), 32):
            group = self[order[start : start + 32]]
            low, high = group.pitch[0] - radius, group.pitch[-1] + radius
            rows = (low <= pitches[:, 0]) & (pitches[:, 0] <= high)
            cosines = (pixels[rows].reshape(-1, 3) @ to_vectors(group.yaw, group.pitch).T).ravel()
            near = np.flatnonzero(cosines > min_cosine)
            distances = np.degrees(np.arccos(np.clip(cosines[near], -1, 1)))
            values = np.exp(-0.5 * (distances / sigma) ** 2)
            pixel_sums = np.bincount(near // len(group), values, minlength=rows.sum() * grid[1])
            total[rows] += pixel_sums.reshape(-1, grid[1])
        return (total / (total.max() or 1)).astype(np.float32)


@functools.lru_cache(4)
def _pixel_vectors(height: int, width: int) -> np.ndarray:
    return to_vectors(*grid_angles(height, width))


def from_shares(x: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Yaw and pitch of places given as 0..1 from a panorama's top left."""
    return np.asarray(x, float) * 360 - 180, 90 - np.asarray(y, float) * 180
