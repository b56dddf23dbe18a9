"""Models for 360-degree video, and the jobs that use them. TensorFlow is imported only when one is needed."""

from typing import TYPE_CHECKING

from pano360.support.lazy import lazy_attributes

if TYPE_CHECKING:
    from zoo.gaze.job import predict_saliency
    from zoo.highlights.job import best_view, find_highlights
    from zoo.models.loading import load
    from zoo.models.registry import create, register

__all__ = ["best_view", "create", "find_highlights", "load", "predict_saliency", "register"]

__getattr__ = lazy_attributes(
    __name__,
    {
        "best_view": "zoo.highlights.job",
        "create": "zoo.models.registry",
        "find_highlights": "zoo.highlights.job",
        "register": "zoo.models.registry",
        "load": "zoo.models.loading",
        "predict_saliency": "zoo.gaze.job",
    },
)
