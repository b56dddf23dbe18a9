"""Finding the image circles of fisheye lenses from their dark surround."""

from collections.abc import Sequence
from dataclasses import astuple

import cv2
import numpy as np
from scipy.optimize import least_squares

from pano360.layouts.fisheyes import Circle

_DARK = 40
"""The brightest grey level of a lens's barrel, but for glare."""
_SPOKES = np.linspace(0, 2 * np.pi, 180, endpoint=False)
_RADII = np.linspace(0.75, 1.25, 201)
_SAME = 0.012
"""Circles that differ by less than this share of their radius are one: a rim is too soft to tell them apart."""


def possible_circles(pictures: Sequence[np.ndarray], count: int, aspect: float) -> list[tuple[Circle, ...]]:
    """The ways in which `count` circles may lie side by side in grey frames, the best supported by dark rims first.

    Args:
        aspect: The frames' width over their height, as they are stored.
    """
    brightest = np.max(pictures, axis=0).astype(np.float32)
    found: list[tuple[int, tuple[Circle, ...]]] = []
    guesses = [_inscribed(box, count) for box in _boxes(brightest, count, aspect)]
    if aspect > count:
        guesses.append(tuple(Circle((index + 0.5) / count, 0.5, 0.5 / aspect, 0.5) for index in range(count)))
    for guess in guesses:
        fits = [_fit_rim(brightest, circle, (index / count, (index + 1) / count)) for index, circle in enumerate(guess)]
        # A camera's lenses are alike, so their circles are of one size.
        radius = sum(circle.radius_x for circle, _ in fits) / count
        circles = tuple(circle.scaled(radius / circle.radius_x) for circle, _ in fits)
        circles = next((exact for exact in guesses if _are_same(exact, circles)), circles)
        if not any(_are_same(circles, other) for _, other in found):
            found.append((sum(support for _, support in fits), circles))
    return [circles for _, circles in sorted(found, key=lambda item: -item[0])]


def _boxes(brightest: np.ndarray, count: int, aspect: float) -> list[tuple[float, float, float, float]]:
    """The left, top, right and bottom of each part of the frame that the circles may fill, as shares of it."""
    boxes = [(0.0, 0.0, 1.0, 1.0)]
    # A frame that is higher than the circles has a black band below them, above them, or both.
    height = aspect / count
    if height < 1:
        boxes += [(0.0, top, 1.0, top + height) for top in (0.0, (1 - height) / 2, 1 - height)]
    left, top, across, down = cv2.boundingRect((cv2.medianBlur(brightest, 5) > _DARK).astype(np.uint8))
    rows, columns = brightest.shape
    if across > columns / 4 and down > rows / 4:
        boxes.append((left / columns, top / rows, (left + across) / columns, (top + down) / rows))
    return boxes


def _inscribed(box: tuple[float, float, float, float], count: int) -> tuple[Circle, ...]:
    left, top, right, bottom = box
    radius_x, radius_y = (right - left) / count / 2, (bottom - top) / 2
    return tuple(
        Circle(left + (2 * index + 1) * radius_x, top + radius_y, radius_x, radius_y) for index in range(count)
    )


def _are_same(circles: tuple[Circle, ...], others: tuple[Circle, ...]) -> bool:
    return all(
        np.all(np.abs(np.subtract(astuple(one), astuple(other))) < _SAME * np.tile([one.radius_x, one.radius_y], 2))
        for one, other in zip(circles, others, strict=True)
    )


def _fit_rim(brightest: np.ndarray, guess: Circle, sides: tuple[float, float]) -> tuple[Circle, int]:
    """The circle near `guess` where the picture turns dark, and on how many spokes it does; or `guess`, and 0.

    Args:
        sides: The shares of the width between which this lens's picture lies.
    """
    across, down = _rim_points(brightest, guess, sides)
    if len(across) < len(_SPOKES) / 4:
        return guess, 0

    def misses(circle: np.ndarray) -> np.ndarray:
        x, y, radius = circle
        return np.hypot(across - x, down - y) - radius

    # Dark things and glare put many points off the rim, so the loss is tightened in steps.
    fitted = np.array([0.0, 0.0, 1.0])
    for tolerance in 0.03, 0.008:
        fitted = least_squares(misses, fitted, loss="arctan", f_scale=tolerance, max_nfev=30).x
    support = int(np.sum(np.abs(misses(fitted)) < _SAME))
    x, y, radius = fitted.tolist()
    circle = guess.moved(x, y).scaled(radius)
    return (circle, support) if support >= len(_SPOKES) / 4 and circle.is_plausible else (guess, 0)


def _rim_points(brightest: np.ndarray, guess: Circle, sides: tuple[float, float]) -> tuple[np.ndarray, np.ndarray]:
    """Where spokes from the centre of `guess` run into the dark, across and down from there in its radii."""
    height, width = brightest.shape
    across, down = np.outer(np.cos(_SPOKES), _RADII), np.outer(np.sin(_SPOKES), _RADII)
    columns = np.clip((guess.x + guess.radius_x * across) * width - 0.5, sides[0] * width, sides[1] * width - 1)
    rows = (guess.y + guess.radius_y * down) * height - 0.5
    places = columns.astype(np.float32), rows.astype(np.float32)
    levels = cv2.remap(brightest, *places, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    # Each place is scored by how far it is above the brightest place further out, so only the last fall counts.
    further_out = np.maximum.accumulate(np.minimum(levels, 2 * _DARK)[:, ::-1], axis=1)[:, ::-1]
    reach = 4
    falls = further_out[:, : -2 * reach] - further_out[:, 2 * reach :]
    steepest = cv2.blur(falls, (2 * reach + 1, 1)).argmax(axis=1)
    spokes = np.flatnonzero((falls.max(axis=1) > _DARK / 4) & (further_out[:, -1] < _DARK))
    return across[spokes, steepest[spokes] + reach], down[spokes, steepest[spokes] + reach]
