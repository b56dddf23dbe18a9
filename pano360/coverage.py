"""The part of the sphere that an equirectangular picture shows, and where a direction lies in it. NumPy only."""

from dataclasses import dataclass

import numpy as np

from pano360.shapes import Size

OUTSIDE = -8.0
"""The row given to a direction that the picture does not cover."""


@dataclass(frozen=True)
class Coverage:
    """The part of the sphere that a picture shows: yaw from `left` to `right`, pitch from `bottom` to `top`."""

    left: float = -180.0
    right: float = 180.0
    bottom: float = -90.0
    top: float = 90.0

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.top - self.bottom

    @property
    def is_full(self) -> bool:
        return self.width >= 360 and self.height >= 180

    def locate(self, rays: np.ndarray, size: Size) -> tuple[np.ndarray, np.ndarray]:
        """Fractional columns and rows of rays (3, ...) in an equirectangular picture of `size` that spans this."""
        width, height = size
        right, up, forward = rays
        # Multiplying keeps float32 on NumPy's vectorised path, which `degrees` and `hypot` leave.
        yaw = np.arctan2(right, forward) * (180 / np.pi)
        pitch = np.arctan2(up, np.sqrt(right * right + forward * forward)) * (180 / np.pi)
        if self.width < 360:
            # A cropped area may run across the seam.
            start = (self.left + self.right) / 2 - 180
            yaw = (yaw - start) % 360 + start
        column = (yaw - self.left) * (width / self.width) - 0.5
        row = (self.top - pitch) * (height / self.height) - 0.5
        if self.is_full:
            return column, row
        inside = (pitch >= self.bottom) & (pitch <= self.top)
        if self.width < 360:
            inside &= (yaw >= self.left) & (yaw <= self.right)
            column = np.clip(column, 0, width - 1)
        return column, np.where(inside, np.clip(row, 0, height - 1), OUTSIDE)
