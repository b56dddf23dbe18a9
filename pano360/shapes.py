"""Aspect ratios and picture sizes."""

import math
import re
from pathlib import Path

from pano360.errors import InputError

Size = tuple[int, int]
"""Width and height in pixels."""

MAX_SIDE = 16384
"""The longest side, in pixels, of any picture that is read or written."""


def parse_aspect(text: str) -> float:
    """Width over height of an aspect such as "16:9" or "2.39:1"."""
    match = re.fullmatch(r"\s*(\d{1,5}(?:\.\d+)?)\s*:\s*(\d{1,5}(?:\.\d+)?)\s*", text)
    if not match or not float(match[2]) or not 1 / 4 <= float(match[1]) / float(match[2]) <= 4:
        raise InputError(f"{text!r} is not an aspect from 1:4 to 4:1, such as 16:9, 9:16, 1:1 or 4:3.")
    return float(match[1]) / float(match[2])


def parse_size(text: str) -> Size:
    """Width and height of a size such as "1280x720"."""
    match = re.fullmatch(r"\s*(\d{1,9})\s*[xX\u00d7]\s*(\d{1,9})\s*", text)
    if not match:
        raise InputError(f"{text!r} is not a size such as 1280x720.")
    return check_size((int(match[1]), int(match[2])))


def check_size(size: Size) -> Size:
    """Return `size`, unless a side is empty or past the limit."""
    if not all(1 <= side <= MAX_SIDE for side in size):
        raise InputError(f"The size {size[0]}x{size[1]} is out of range: sides go from 1 to {MAX_SIDE}.")
    return size


def check_stored_size(path: Path, size: Size) -> None:
    """Refuse a file whose pictures are past the limit."""
    width, height = size
    if max(width, height) > MAX_SIDE:
        raise InputError(f"{path} is {width}x{height}, above the limit of {MAX_SIDE} pixels a side. Shrink it first.")


def refit_fov(fov: float, from_aspect: float, to_aspect: float) -> float:
    """The horizontal field of view that keeps the angle of the longer side at another aspect."""
    scale = min(to_aspect, 1.0) / min(from_aspect, 1.0)
    return fov if scale == 1 else math.degrees(2 * math.atan(scale * math.tan(math.radians(fov) / 2)))
