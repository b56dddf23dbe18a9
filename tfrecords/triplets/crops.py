"""Crops of ordinary footage. Each takes and returns frames (n, H, W, 3)."""

import numpy as np

from pano360.glimpses import ASPECT

BLACK = 20
BAD_CROP_SCALES = (0.5, 0.65)


def without_bars(frames: np.ndarray) -> np.ndarray:
    """Remove letterbox and pillarbox bars: margins that stay black, and are as wide on both sides."""
    lit = frames[::4].max(axis=(0, 3)) > BLACK
    top, left = (_margin(lit.mean(axis=axis) > 0.02) for axis in (1, 0))
    return frames[:, top : frames.shape[1] - top, left : frames.shape[2] - left]


def _margin(lit: np.ndarray) -> int:
    before, after = int(np.argmax(lit)), int(np.argmax(lit[::-1]))
    # A dark stage has black margins too, but seldom equal ones. One more pixel drops the bar's blurred edge.
    is_bar = 0 < before < 0.4 * len(lit) and abs(before - after) <= 2 + 0.02 * len(lit)
    return max(before, after) + 1 if is_bar else 0


def centre_crop(frames: np.ndarray) -> np.ndarray:
    """The largest 4:3 crop in the middle."""
    return _crop(frames, 1.0, 0.5, 0.5)


def bad_crop(frames: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A smaller 4:3 crop pushed against an edge, which cuts into whatever the frame was composed around."""
    place = [float(random.integers(2)), random.uniform()]
    random.shuffle(place)
    return _crop(frames, random.uniform(*BAD_CROP_SCALES), *place)


def crop_width(width: int, height: int) -> float:
    """The width of the largest 4:3 crop of a frame."""
    return min(width, height * ASPECT)


def _crop(frames: np.ndarray, scale: float, x: float, y: float) -> np.ndarray:
    height, width = frames.shape[1:3]
    across = scale * crop_width(width, height)
    columns, rows = max(1, round(across)), max(1, round(across / ASPECT))
    left, top = round(x * (width - columns)), round(y * (height - rows))
    return frames[:, top : top + rows, left : left + columns]
