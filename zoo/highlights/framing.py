"""Fits a 4:3 view to the reel's shape."""

import dataclasses
import math

import numpy as np

from pano360 import glimpses
from pano360.coordinates import panorama_taps, wrap_yaw
from pano360.errors import InputError
from pano360.layouts import Coverage
from pano360.shapes import refit_fov
from zoo.highlights.findings import Pick

SHIFT_STEP = 2.0
MAP_RESOLUTION = 5.0
SHIFT_COST = 1e-3
"""Score for each degree, so that a flat map moves nothing."""
LARGEST_RETREAT = 40
NARROWINGS = 0.9 ** np.arange(12)


def reframed(pick: Pick, aspect: float, coverage: Coverage, follow_map: bool = True, fov: float | None = None) -> Pick:
    """The pick with its view at another aspect: the angle of the longer side is kept, unless `fov` is given."""
    view = np.array([*pick.view[:2], fov or refit_fov(float(pick.view[2]), glimpses.ASPECT, aspect)])
    if follow_map and (pooled_map := pick.segment.read_map()).size:
        view = _shifted(view, _subject_shift(pooled_map, pick.view, view, aspect))
    if not coverage.is_full:
        view = _inside(view, aspect, coverage)
    if fov and view[2] != fov:
        raise InputError(f"No view {fov:g} degrees wide lies inside this partial panorama. Give a smaller --fov.")
    return dataclasses.replace(pick, view=view)


def _inside(view: np.ndarray, aspect: float, coverage: Coverage) -> np.ndarray:
    """The nearest view that a partial panorama fills, narrowed only if no shift will do."""
    reach = np.arange(-LARGEST_RETREAT, LARGEST_RETREAT + 1, SHIFT_STEP)
    shifts = np.stack(np.meshgrid(reach, reach), axis=-1).reshape(-1, 2)
    options = _shifted(view, shifts[np.argsort(np.hypot(*shifts.T), kind="stable")])
    for scale in NARROWINGS:
        shares = glimpses.filmed_share(options * [1, 1, scale], coverage, aspect)
        if shares.max() == 1:
            break
    return options[shares.argmax()] * [1, 1, scale]


def _subject_shift(pooled_map: np.ndarray, found: np.ndarray, view: np.ndarray, aspect: float) -> np.ndarray:
    """How far to move a frame that is narrower or lower than 4:3, so that it keeps what made the view good.

    That is where the score map puts the best frame of this shape, less where it puts the best 4:3 one. The
    difference is zero for one subject in the middle, and is used only where the map agrees with the chosen view.
    """
    slack = np.maximum(_half_angles(found[2], glimpses.ASPECT) - _half_angles(view[2], aspect), 0)
    steps = round(1.5 * slack.max() / SHIFT_STEP)
    if not steps:
        return np.zeros(2)
    shifts = np.outer(np.arange(-steps, steps + 1), SHIFT_STEP * slack / slack.max())
    price = SHIFT_COST * np.hypot(*shifts.T)
    shaped, plain = (
        shifts[np.argmax(_window_scores(pooled_map, _shifted(base, shifts), ratio) - price)]
        for base, ratio in ((view, aspect), (found, glimpses.ASPECT))
    )
    agrees, matters = np.hypot(*plain) <= slack.max() / 2, np.hypot(*(shaped - plain)) > MAP_RESOLUTION
    return np.clip(shaped - plain, shifts[0], shifts[-1]) if agrees and matters else np.zeros(2)


def _window_scores(pooled_map: np.ndarray, views: np.ndarray, aspect: float) -> np.ndarray:
    rows, columns, cells = pooled_map.shape
    directions = glimpses.cell_directions(views, math.isqrt(cells), aspect=aspect).reshape(len(views), cells, 3)
    indices, weights = panorama_taps(directions, rows, columns)
    return (pooled_map.reshape(-1, cells)[indices, np.arange(cells)[:, None]] * weights).sum(axis=(1, 2))


def _half_angles(fov: float, aspect: float) -> np.ndarray:
    return np.degrees(np.arctan(np.tan(np.radians(fov) / 2) / np.array([1, aspect])))


def _shifted(view: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    yaw, pitch = wrap_yaw(view[0] + shifts[..., 0]), np.clip(view[1] + shifts[..., 1], -90, 90)
    return np.stack(np.broadcast_arrays(yaw, pitch, view[2]), axis=-1)
