"""The layout of GoPro's `.360` files: the two rows of an equi-angular cube map (EAC), each in a track of its own.

The seam between the lenses runs down the middle of each row's first and last face. Both lenses' pictures go on a
little past it, so a narrow strip there is stored twice, and a row is that much wider than three square faces.
"""

from dataclasses import dataclass

import numpy as np

from pano360.coverage import Coverage
from pano360.layouts.cubes import in_cell, locate_on_eac
from pano360.layouts.halves import BACK, FRONT
from pano360.shapes import Size

_BLENDED = 0.8
"""The share of a strip that is blended. The rest keeps samples clear of the cut between its two copies."""


@dataclass(frozen=True)
class GoProFaces:
    """The two tracks, the first above the second.

    Attributes:
        strip: The width of each strip that is stored twice, as a share of the picture's. 0 until it is known.
    """

    strip: float = 0.0

    name = projection = "gopro"
    coverage = Coverage()

    @classmethod
    def of(cls, size: Size) -> GoProFaces | None:
        """The faces in both tracks together, or None if `size` is not their shape."""
        width, height = size
        strip = (width - 3 * height / 2) / 2 / width
        return cls(strip) if 0.002 < strip < 0.04 else None

    @property
    def span(self) -> tuple[float, float]:
        """Degrees across and down the whole picture."""
        return 270 / (1 - 2 * self.strip), 180.0

    @property
    def seam_frame(self) -> np.ndarray:
        return np.eye(3)

    @property
    def cuts(self) -> tuple[float, float]:
        """The shares of the width at which the two copies of each strip meet."""
        first = (1 - 2 * self.strip) / 6 + self.strip / 2
        return first, 1 - first

    def locate(self, rays: np.ndarray, size: Size) -> tuple[np.ndarray, np.ndarray]:
        """Fractional columns and rows of rays (3, ...) in a picture of `size`, each from the lens that faces it."""
        return self.locate_in(np.where(rays[2] >= 0, FRONT, BACK), rays, size)

    def locate_in(self, half: int | np.ndarray, rays: np.ndarray, size: Size) -> tuple[np.ndarray, np.ndarray]:
        """Fractional columns and rows of rays (3, ...) in one lens's part of a picture of `size`."""
        row, x, y = locate_on_eac(rays)
        # The front lens fills the middle of the top row, and both ends of the bottom row.
        is_at_end = (row == 0) == (half == BACK)
        x = x * (1 - 2 * self.strip) + is_at_end * np.sign(x) * (2 * self.strip)
        return in_cell(x, 0, 1, 0, size[0]), in_cell(y, row, 2, 0, size[1])

    def front_share(self, rays: np.ndarray) -> np.ndarray:
        """The front lens's weight in the blend. It is not clipped, and runs past 0 and 1 away from the seam."""
        right, up, forward = rays
        past_seam = np.arctan2(forward, np.maximum(np.abs(right), np.abs(up)))
        return 0.5 + past_seam / float(np.radians(_BLENDED * self.strip * self.span[0]))
