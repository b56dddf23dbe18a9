"""The pinhole view of the sphere, and its inverse. NumPy only.

A place in a view is (x, y): -1 to 1 from the left edge to the right, and from the top edge to the bottom.
Every argument broadcasts, so one call can serve many views.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pano360.coordinates import rotation


@dataclass(frozen=True)
class View:
    """Where a camera points and how wide it sees, in degrees.

    `fov` is horizontal. A positive `roll` turns the camera clockwise, seen from behind, as in FFmpeg's `v360`.
    """

    yaw: float
    pitch: float
    fov: float
    roll: float = 0.0


def cell_centres(count: int) -> np.ndarray:
    """Places of the centres of `count` equal cells across a view."""
    return (2 * np.arange(count) + 1) / count - 1


def view_to_sphere(
    x: ArrayLike, y: ArrayLike, yaw: ArrayLike, pitch: ArrayLike, fov: ArrayLike, aspect: float, roll: ArrayLike = 0.0
) -> np.ndarray:
    """Unit vectors (..., 3) through places in a view whose width over height is `aspect`."""
    half = np.tan(np.radians(fov) / 2)
    right, up, forward = np.moveaxis(rotation(yaw, pitch, roll), -1, 0)
    rays = forward + (half * x)[..., None] * right - (half * y / aspect)[..., None] * up
    return rays / np.linalg.norm(rays, axis=-1, keepdims=True)


def sphere_to_view(
    vectors: np.ndarray, yaw: ArrayLike, pitch: ArrayLike, fov: ArrayLike, aspect: float, roll: ArrayLike = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """Places (x, y) of directions in a view. A direction behind the camera gives infinity."""
    right, up, forward = np.moveaxis(np.einsum("...i,...ij->...j", vectors, rotation(yaw, pitch, roll)), -1, 0)
    ahead = forward > 1e-12
    scale = np.where(ahead, forward, 1.0) * np.tan(np.radians(fov) / 2)
    return np.where(ahead, right / scale, np.inf), np.where(ahead, -up * aspect / scale, np.inf)
