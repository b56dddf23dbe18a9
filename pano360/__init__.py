"""The sphere and its media: coordinates, projection, video, shots, plans and rendering.

Names are imported on first use, so the NumPy-only modules load neither PyAV nor OpenCV.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pano360.plan import Keyframe, Plan, Shot
    from pano360.projection import project, rotate, unproject
    from pano360.rectilinear import View
    from pano360.rendering import render
    from pano360.source import open_source

__all__ = ["Keyframe", "Plan", "Shot", "View", "open_source", "project", "render", "rotate", "unproject"]

_MODULES = {
    "Keyframe": "plan",
    "Plan": "plan",
    "Shot": "plan",
    "View": "rectilinear",
    "open_source": "source",
    "project": "projection",
    "render": "rendering",
    "rotate": "projection",
    "unproject": "projection",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
