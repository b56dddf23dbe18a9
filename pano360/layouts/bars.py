"""Black bars: letterboxing, pillarboxing, and the black line that some stitchers leave at the seam.

A bar is black from the picture's edge up to a straight, sharp boundary, and has a twin on the opposite side. A night
sky has no such boundary, and a patch over the tripod has no twin.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pano360.shapes import Size

BLACK = 20
"""The brightest grey level that a bar can have. Black is 16 in video whose range is tagged wrongly."""
THIN = 0.02
"""A bar at a side that covers at most this share of the width is a line, and needs no twin."""

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_WIDEST = 0.45
_LEAST_STEP = 4
"""Grey levels by which a picture must be brighter than its bar."""
_BLUR = 2
"""Lines on each side of a boundary that scaling and compression may have blended."""


@dataclass(frozen=True)
class Bars:
    """How many pixels of bar lie at each edge of a picture.

    Attributes:
        is_guess: Whether one bar of a pair could not be told from a black part of the picture, and was given the
            width of its twin.
    """

    left: int = 0
    right: int = 0
    top: int = 0
    bottom: int = 0
    is_guess: bool = False

    def __bool__(self) -> bool:
        return any((self.left, self.right, self.top, self.bottom))

    def inside(self, size: Size) -> Size:
        """The size of a picture of `size` without these bars."""
        return size[0] - self.left - self.right, size[1] - self.top - self.bottom

    def around(self, size: Size) -> Size:
        """The size of a picture of `size` with these bars added."""
        return size[0] + self.left + self.right, size[1] + self.top + self.bottom


@dataclass(frozen=True)
class _Margin:
    """How many lines at one edge are black, and whether they end in a sharp boundary."""

    depth: int = 0
    is_sharp: bool = False


def find_bars(with_rows: Sequence[np.ndarray], with_columns: Sequence[np.ndarray]) -> Bars:
    """The bars that most of some RGB frames share. Widths are even, since video has one colour to two pixels.

    Args:
        with_rows: The frames at their full height, and any width.
        with_columns: The frames at their full width, and any height.
    """
    row_levels = _line_levels(with_rows)
    top, bottom, rows_guessed = _pair(row_levels, lone_limit=0)
    column_levels = _line_levels([picture.swapaxes(0, 1) for picture in with_columns])
    left, right, columns_guessed = _pair(column_levels, lone_limit=THIN * len(column_levels))
    left, right, top, bottom = (depth + depth % 2 for depth in (left, right, top, bottom))
    return Bars(left, right, top, bottom, rows_guessed or columns_guessed)


def has_black_edge(with_rows: np.ndarray, with_columns: np.ndarray) -> bool:
    """Whether a frame, given as to `find_bars`, may have bars. A black frame may."""
    both = _line_levels([with_rows]), _line_levels([with_columns.swapaxes(0, 1)])
    return any(_starts_black(levels) or _starts_black(levels[::-1]) for levels in both)


def _line_levels(pictures: Sequence[np.ndarray]) -> np.ndarray:
    """The grey level of each row: its upper quartile, which a logo in a bar leaves alone, in the median frame."""
    greys = (picture @ _LUMA for picture in pictures)
    levels = [np.percentile(grey, 75, axis=1) for grey in greys]
    not_faded = [frame for frame in levels if np.ptp(frame) >= _LEAST_STEP]
    return np.median(not_faded or levels, axis=0)


def _pair(levels: np.ndarray, lone_limit: float) -> tuple[int, int, bool]:
    """The bars at both ends of these lines, and whether one is a guess. Up to `lone_limit`, a bar needs no twin."""
    first, last = _margin(levels), _margin(levels[::-1])
    narrow, wide = sorted((first, last), key=lambda margin: margin.depth)
    are_equal = wide.depth - narrow.depth <= 2 * _BLUR + 0.01 * len(levels)
    if first.is_sharp and last.is_sharp and are_equal:
        return first.depth, last.depth, False
    if narrow.is_sharp and narrow.depth > lone_limit:
        return narrow.depth, narrow.depth, True
    before, after = (margin.depth if margin.is_sharp and margin.depth <= lone_limit else 0 for margin in (first, last))
    return before, after, False


def _starts_black(levels: np.ndarray) -> bool:
    # Compression spreads some of a bright picture into a line of one or two pixels.
    return bool(levels[0] <= max(BLACK, levels[: 2 * _BLUR + 1].max() / 4))


def _margin(levels: np.ndarray) -> _Margin:
    """The black margin at the start of these lines."""
    if len(levels) < 16 or not _starts_black(levels):
        return _Margin()
    rise = levels - levels[0]
    brightest_so_far = np.maximum.accumulate(rise)
    for line in range(1, int(_WIDEST * len(levels))):
        outside = brightest_so_far[max(line - 1 - _BLUR, 0)]
        if outside > BLACK:
            break
        inside = rise[line + _BLUR : line + _BLUR + 4]
        step = inside.min()
        stands_out = step >= max(_LEAST_STEP, 4 * outside) and rise[line] >= step / 2
        # A gradient goes on rising where a boundary levels off.
        if stands_out and inside[0] >= 0.7 * inside[-1]:
            blended = int(np.argmax(rise[line:] >= 0.9 * step))
            return _Margin(line + blended, is_sharp=True)
    return _Margin(int(np.sum(brightest_so_far < _LEAST_STEP)))
