"""How a sphere is stored: projections, tags, and recognition from the picture."""

from pano360.layouts.layout import OUTSIDE, Coverage, Layout

__all__ = ["OUTSIDE", "Coverage", "Layout"]
