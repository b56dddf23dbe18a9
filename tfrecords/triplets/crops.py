"""Crops of ordinary footage. Each takes and returns frames (n, H, W, 3)."""

import numpy as np

from pano360.glimpses import ASPECT
from pano360.layouts.bars import find_bars

BAD_CROP_SCALES = (0.5, 0.65)


def without_bars(frames: np.ndarray) -> np.ndarray:
    """Frames of one shot without their black bars. An edited video's bars can change from shot to shot."""
    some = list(frames[::4])
    bars = find_bars(some, some)
    if bars.is_guess:
        return frames
    height, width = frames.shape[1:3]
    return frames[:, bars.top : height - bars.bottom, bars.left : width - bars.right]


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
