"""How a camera is tilted over time, and the way between its sphere and the levelled one."""

import functools
import hashlib
from dataclasses import dataclass

import cv2
import numpy as np

from pano360.coordinates import rotation, to_angles, to_vectors
from pano360.coverage import Coverage
from pano360.sampling import panorama_map
from pano360.source.decoding import SLACK

UP = np.array([0.0, 1.0, 0.0])
_NO_TURN = np.eye(3)


@dataclass(frozen=True, eq=False)
class Tilt:
    """Rotations that take directions in the levelled sphere to those in the sphere as it is read.

    Attributes:
        times: Seconds (n,), in order. A time that is given twice is a cut.
        matrices: The rotation (n, 3, 3) at each. Between two it turns evenly, and outside them all it holds.
    """

    times: np.ndarray
    matrices: np.ndarray

    @classmethod
    def fixed(cls, up: np.ndarray) -> Tilt:
        """Of a camera that stands still, and sees the world's up in this direction."""
        return cls(np.zeros(1), level_frame(up)[None])

    @functools.cached_property
    def key(self) -> str:
        """Text that tells this tilt from any other."""
        return hashlib.sha256(self.times.tobytes() + self.matrices.tobytes()).hexdigest()

    @functools.cached_property
    def is_level(self) -> bool:
        """Whether nothing is ever turned."""
        return bool((self.matrices == _NO_TURN).all())

    def at(self, time: float) -> np.ndarray:
        """The rotation (3, 3) at a time. Its middle column is the world's up direction."""
        later = int(np.searchsorted(self.times, time + SLACK, side="right"))
        first, second = self.matrices[max(later - 1, 0)], self.matrices[min(later, len(self.times) - 1)]
        if np.array_equal(first, second):
            return first
        share = (time - self.times[later - 1]) / (self.times[later] - self.times[later - 1])
        return first @ cv2.Rodrigues(share * cv2.Rodrigues(first.T @ second)[0])[0]

    def levelled(self, panorama: np.ndarray, time: float) -> np.ndarray:
        """A uint8 panorama as a level camera would have taken it."""
        # Bilinear sampling would blur the detail by which a model knows a small subject.
        return turned(panorama, self.at(time), cv2.INTER_CUBIC)

    def unlevelled(self, grid: np.ndarray, time: float) -> np.ndarray:
        """A float32 map of the levelled sphere, on the sphere as it is read."""
        return turned(grid, self.at(time).T)

    def levelled_direction(self, direction: tuple[float, float], time: float) -> tuple[float, float]:
        """The yaw and pitch, in the levelled sphere, of a yaw and pitch in the sphere as it is read."""
        return _turned_direction(direction, self.at(time).T)

    def unlevelled_direction(self, direction: tuple[float, float], time: float) -> tuple[float, float]:
        """The inverse of `levelled_direction`."""
        return _turned_direction(direction, self.at(time))


LEVEL = Tilt(np.zeros(1), _NO_TURN[None])
"""The tilt of a sphere that is taken as it is. Everything passes through it unchanged."""


def level_frame(up: np.ndarray) -> np.ndarray:
    """The rotation (3, 3) whose middle column is the unit vector `up`, and that keeps what is ahead at yaw 0."""
    return rotation(0, np.degrees(np.arcsin(np.clip(up[2], -1, 1))), np.degrees(np.arctan2(-up[0], up[1]))).T


def turned(panorama: np.ndarray, camera: np.ndarray, method: int = cv2.INTER_LINEAR) -> np.ndarray:
    """The panorama that shows in each direction `v` what this one shows in `camera @ v`, for any matrix (3, 3).

    For a rotation, that is what a camera so turned would take. With no turn, the same array comes back.
    """
    if np.array_equal(camera, _NO_TURN):
        return panorama
    size = panorama.shape[1], panorama.shape[0]
    return panorama_map(Coverage(), size, size, camera).apply(panorama, method=method)


def _turned_direction(direction: tuple[float, float], matrix: np.ndarray) -> tuple[float, float]:
    if np.array_equal(matrix, _NO_TURN):
        return direction
    yaw, pitch = to_angles(matrix @ to_vectors(*direction))
    return float(yaw), float(pitch)
