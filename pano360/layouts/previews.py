"""What recognition needs to see of a file, without knowing how the file is decoded."""

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

import numpy as np

from pano360.layouts.bars import Bars
from pano360.shapes import Size


class Previews(Protocol):
    """A few frames from across a file, as upright RGB uint8. The first frame comes first, and is the cheapest.

    Attributes:
        size: The size of a whole frame.
    """

    path: Path
    size: Size

    def shrunk(self, size: Size, bars: Bars) -> Iterator[np.ndarray]:
        """The frames without `bars`, filtered down to `size`."""

    def picked(self, size: Size) -> Iterator[np.ndarray]:
        """The whole frames at `size`, made of evenly spaced pixels with no filtering."""
