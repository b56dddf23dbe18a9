"""What a layout with two lenses tells about itself, so that its seam can be blended."""

from collections.abc import Hashable
from typing import Protocol

import numpy as np

from pano360.shapes import Size

BACK, FRONT = 0, 1
"""The two halves of an unstitched sphere, one from each lens."""


class Halves(Hashable, Protocol):
    """Two pictures, stored as one, that each show a little more than half of a sphere."""

    @property
    def seam_frame(self) -> np.ndarray:
        """A rotation (3, 3) whose first two columns lie in the seam's plane, and whose third points to the front."""

    def locate_in(self, half: int, rays: np.ndarray, size: Size) -> tuple[np.ndarray, np.ndarray]:
        """Fractional columns and rows of rays (3, ...) in one half of a picture of `size`."""

    def front_share(self, rays: np.ndarray) -> np.ndarray:
        """The front half's weight in the blend. It is not clipped, and runs past 0 and 1 away from the seam."""
