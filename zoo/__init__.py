"""Models for 360-degree video, and the jobs that use them. TensorFlow is imported only when one is needed."""

import pkgutil
from typing import Any

_PUBLIC = {
    "best_view": "zoo.highlights.job",
    "create": "zoo.registry",
    "find_highlights": "zoo.highlights.job",
    "load": "zoo.loading",
    "predict_saliency": "zoo.gaze.job",
}
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'zoo' has no attribute {name!r}")
    return pkgutil.resolve_name(f"{_PUBLIC[name]}:{name}")


def __dir__() -> list[str]:
    return __all__
