"""The formulas that resample pictures and clips, so that layers, exports and clients all get the same result.

All but `resize_picture` use only arithmetic operators, and so take NumPy arrays and any backend's tensors alike.
"""

import math
from typing import Any

import numpy as np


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


def resize_picture(picture: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resize uint8 (H, W, C) to `size`, a width and a height, with the triangle filter that exported models use."""
    width, height = size
    if picture.shape[:2] == (height, width):
        return picture
    rows = _resize_rows(picture, height)
    columns = _resize_rows(np.ascontiguousarray(rows.swapaxes(0, 1)), width)
    return np.ascontiguousarray((columns + 0.5).astype(np.uint8).swapaxes(0, 1))


def _resize_rows(picture: np.ndarray, count: int) -> np.ndarray:
    """Resize the first axis, to float32. Each new row reads only the few old ones within the filter's support."""
    step = len(picture) / count
    support = triangle_support(step)
    resized = np.empty((count, *picture.shape[1:]), np.float32)
    for new in range(count):
        centre = source_centres(new, step)
        first = max(0, math.floor(centre - support) + 1)
        end = min(len(picture), math.ceil(centre + support))
        weights = triangle_weights(np.arange(first, end, dtype=np.float32), new, step)
        resized[new] = np.einsum("t,t...->...", weights / weights.sum(), picture[first:end].astype(np.float32))
    return resized


def _relu(x: Any) -> Any:
    return (x + abs(x)) / 2
