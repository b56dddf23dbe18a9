"""How a sphere is stored: projections, tags, and recognition from the picture."""

from pano360.coverage import OUTSIDE, Coverage
from pano360.layouts.layout import Layout

__all__ = ["OUTSIDE", "Coverage", "Layout"]
