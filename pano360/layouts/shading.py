"""Fitting two fisheye lenses to a scene that has no detail to match, such as fog or a soft drawing, by its shading."""

from dataclasses import replace

import cv2
import numpy as np
from scipy.optimize import minimize_scalar

from pano360.layouts.fisheyes import Circle, Fisheyes
from pano360.layouts.halves import BACK, FRONT
from pano360.layouts.overlap import FOV_RANGE, strip_rays

_AZIMUTHS = np.arange(360, dtype=np.float32)
_OFFSETS = np.array([[-0.5], [0.0], [0.5]], np.float32)
_SAME = 0.08
"""The largest difference between two lenses' seams, against the variation along them, at which they are one."""


def fit_to_shading(picture: np.ndarray, circles: tuple[Circle, ...]) -> Fisheyes | None:
    """The lenses whose seams have the same colours in an RGB frame, if just one field of view gives that.

    Shading can fix no more than the field of view and a quarter turn, so the lenses are taken to be well aligned.
    """
    picture = picture.astype(np.float32)
    fovs = np.arange(180.0, FOV_RANGE[1])
    differences = np.array([_differences(picture, Fisheyes(2, fov, circles)) for fov in fovs.tolist()])
    index, turns = np.unravel_index(differences.argmin(), differences.shape)
    best = minimize_scalar(
        lambda fov: _differences(picture, Fisheyes(2, float(fov), circles))[turns],
        bounds=(max(fovs[index] - 1, 180), fovs[index] + 1),
        options={"xatol": 0.01},
    )
    is_elsewhere = np.abs(fovs - best.x) > 5
    if best.fun > _SAME or differences[is_elsewhere].min() <= 2 * best.fun:
        return None
    return replace(Fisheyes(2, float(best.x), circles), back=(0.0, 0.0, (0.0, -90.0, 180.0, 90.0)[turns]))


def _differences(picture: np.ndarray, lenses: Fisheyes) -> list[float]:
    """How far the two lenses' seams differ, against their variation, with the back one moved by each quarter turn."""
    height, width = picture.shape[:2]
    rays = strip_rays(_AZIMUTHS, _OFFSETS)
    front, back = (
        cv2.remap(picture, *lenses.locate_in(half, rays, (width, height)), cv2.INTER_LINEAR) for half in (FRONT, BACK)
    )
    front, back = (cv2.blur(seam, (5, 1)) for seam in (front, back))
    back = back * (front.mean() + 1) / (back.mean() + 1)
    variation = np.abs(front - front.mean(axis=(0, 1))).mean()
    # The small constant makes two blank seams differ, since they prove nothing.
    return [(np.abs(front - np.roll(back, -90 * turns, 1)).mean() + 0.1) / (variation + 0.1) for turns in range(4)]
