"""The sphere and its media: coordinates, projection, video, shots, plans and rendering.

Names are imported on first use, so the NumPy-only modules load neither PyAV nor OpenCV.
"""

from typing import TYPE_CHECKING

from pano360.support.lazy import lazy_attributes

if TYPE_CHECKING:
    from pano360.plan import Keyframe, Plan, Shot
    from pano360.projection import project, rotate, unproject
    from pano360.rectilinear import View
    from pano360.rendering import render
    from pano360.source import open_source

__all__ = ["Keyframe", "Plan", "Shot", "View", "open_source", "project", "render", "rotate", "unproject"]

__getattr__ = lazy_attributes(
    __name__,
    {
        "Keyframe": "pano360.plan",
        "Plan": "pano360.plan",
        "Shot": "pano360.plan",
        "View": "pano360.rectilinear",
        "open_source": "pano360.source",
        "project": "pano360.projection",
        "render": "pano360.rendering",
        "rotate": "pano360.projection",
        "unproject": "pano360.projection",
    },
)
