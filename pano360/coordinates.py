"""Angles, unit vectors and equirectangular pixels. NumPy only.

Angles are degrees. Yaw is 0 at the centre column and grows to the right, in [-180, 180). Pitch is 0 at the
horizon and grows upward. Vectors are (right, up, forward). Pixel centres have whole coordinates.
"""

import numpy as np
from numpy.typing import ArrayLike

_REWEIGHTINGS = 6
_CONVERGED = 0.05
"""`fit_rotation` stops once a step changes its answer by less than this share of the median miss."""
_LEAST_MISS = np.radians(0.01)
"""Misses below this are not told apart in `fit_rotation`: no tracker is that exact."""


def wrap_yaw(yaw: ArrayLike) -> np.ndarray:
    """The same direction in [-180, 180)."""
    # The second remainder catches tiny negative values, whose first rounds up to 360.
    return (np.asarray(yaw) + 180.0) % 360.0 % 360.0 - 180.0


def to_vectors(yaw: ArrayLike, pitch: ArrayLike) -> np.ndarray:
    """Unit vectors, shaped (..., 3)."""
    lon, lat = np.broadcast_arrays(np.radians(yaw), np.radians(pitch))
    return np.stack([np.cos(lat) * np.sin(lon), np.sin(lat), np.cos(lat) * np.cos(lon)], axis=-1)


def to_angles(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Yaw and pitch of vectors of any length."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    return wrap_yaw(np.degrees(np.arctan2(x, z))), np.degrees(np.arctan2(y, np.hypot(x, z)))


def angle_between(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Great-circle distance between vectors, in degrees."""
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(a, b), axis=-1), np.sum(a * b, axis=-1)))


def rotation(yaw: ArrayLike, pitch: ArrayLike, roll: ArrayLike = 0.0) -> np.ndarray:
    """Matrices (..., 3, 3) from a camera's frame to the world's. Roll turns the camera clockwise."""
    yaw, pitch, roll = np.broadcast_arrays(yaw, pitch, np.radians(roll))
    right, up = to_vectors(yaw + 90.0, 0.0), to_vectors(yaw, pitch + 90.0)
    cos, sin = np.cos(roll)[..., None], np.sin(roll)[..., None]
    return np.stack([cos * right - sin * up, sin * right + cos * up, to_vectors(yaw, pitch)], axis=-1)


def to_orientation(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Yaw, pitch and roll of matrices (..., 3, 3): the inverse of `rotation`."""
    yaw, pitch = to_angles(matrix[..., 2])
    # How far each of the camera's axes points along the level direction to its right.
    lon = np.radians(yaw)[..., None]
    rightward = np.cos(lon) * matrix[..., 0, :] - np.sin(lon) * matrix[..., 2, :]
    return yaw, pitch, np.degrees(np.arctan2(rightward[..., 1], rightward[..., 0]))


def fit_rotation(before: np.ndarray, after: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The matrix (3, 3) that best turns the unit vectors `before` (n, 3) into `after` (n, 3).

    This is the Kabsch algorithm, iteratively reweighted with Cauchy weights whose scale is the median miss. So pairs
    that move of themselves do not count, as long as they have well under half of the `weights` (n,).
    """
    products = (after[:, :, None] * before[:, None, :]).reshape(-1, 9)
    half_weight = weights.sum() / 2
    robust, matrix = weights, np.zeros((3, 3))
    for _ in range(_REWEIGHTINGS):
        left, _, right = np.linalg.svd((robust @ products).reshape(3, 3))
        left[:, 2] *= np.linalg.det(left @ right)
        previous, matrix = matrix, left @ right
        squared_misses = np.square(before @ matrix.T - after) @ np.ones(3)
        order = squared_misses.argsort()
        scale = np.sqrt(squared_misses[order[weights[order].cumsum().searchsorted(half_weight)]]) + _LEAST_MISS
        if np.abs(matrix - previous).max() < _CONVERGED * scale:
            break
        robust = weights / (1 + squared_misses / scale**2)
    return matrix


def grid_angles(height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Yaw (1, width) and pitch (height, 1) of a panorama's pixel centres."""
    yaw = (np.arange(width) + 0.5) * 360.0 / width - 180.0
    pitch = 90.0 - (np.arange(height) + 0.5) * 180.0 / height
    return yaw[None, :], pitch[:, None]


def to_pixels(yaw: ArrayLike, pitch: ArrayLike, height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Fractional column and row of directions in a panorama."""
    return (np.asarray(yaw) / 360.0 + 0.5) * width - 0.5, (0.5 - np.asarray(pitch) / 180.0) * height - 0.5


def cell_areas(height: int, width: int) -> np.ndarray:
    """Each pixel's exact share of the sphere, shaped (height, width) and summing to 1."""
    rows = -np.diff(np.cos(np.linspace(0.0, np.pi, height + 1))) / (2 * width)
    return np.repeat(rows[:, None], width, axis=1)


def bilinear_taps(column: np.ndarray, row: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Columns, rows and weights, each (..., 4), of the pixels around fractional positions."""
    column, row = np.broadcast_arrays(column[..., None], row[..., None])
    columns, rows = np.floor(column) + np.array([0, 1, 0, 1]), np.floor(row) + np.array([0, 0, 1, 1])
    weights = (1 - np.abs(column - columns)) * (1 - np.abs(row - rows))
    return columns.astype(np.int64), rows.astype(np.int64), weights


def panorama_taps(vectors: np.ndarray, height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Flat pixel indices and weights, each (..., 4), that sample a panorama bilinearly in these directions.

    Columns wrap. A row past a pole is the last row, half a turn away.
    """
    columns, rows, weights = bilinear_taps(*to_pixels(*to_angles(vectors), height, width))
    columns = np.where((rows < 0) | (rows >= height), columns + width // 2, columns) % width
    return np.clip(rows, 0, height - 1) * width + columns, weights
