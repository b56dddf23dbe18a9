"""The formulas that resample pictures and clips, so that layers, exports and clients all get the same result.

They use only arithmetic operators. So they take numbers, NumPy arrays and any backend's tensors alike.
"""

from typing import Any


def evenly_spread(picks: Any, count: int, total: Any) -> Any:
    """Which of `total` frames are in the middles of `count` equal stretches. `picks` numbers the stretches from 0."""
    return (2 * picks + 1) * total // (2 * count)


def triangle_support(step: Any) -> Any:
    """How many old pixels a triangle filter reaches to each side, if each new pixel is `step` old ones wide.

    It is one pixel when a picture grows, which is bilinear interpolation, and the step when it shrinks, so that
    fine detail does not alias.
    """
    return 1 + _relu(step - 1)


def source_centres(new: Any, step: Any) -> Any:
    """Where the centres of the pixels numbered `new` lie, in the numbering of the old pixels."""
    return (new + 0.5) * step - 0.5


def triangle_weights(old: Any, new: Any, step: Any) -> Any:
    """The weight of the pixels numbered `old` in those numbered `new`, before each new pixel's are scaled to sum 1."""
    distances = abs(old - source_centres(new, step))
    return _relu(1 - distances / triangle_support(step))


def _relu(x: Any) -> Any:
    return (x + abs(x)) / 2
