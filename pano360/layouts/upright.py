"""Which side of two fisheye circles is up. Many cameras store them on their sides, and the overlap cannot show it."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from pano360.coordinates import cell_areas, grid_angles, to_vectors
from pano360.layouts.fisheyes import Fisheyes
from pano360.sampling import panorama_map

_SIZE = (64, 32)
_CLEARLY = 0.4
"""How much more of the variance of both lightness and hue one axis must explain, to overrule how circles are stored.

A window lights a room from one side, so lightness alone often lies sideways.
"""


def turned_upright(lenses: Fisheyes, pictures: Sequence[np.ndarray]) -> Fisheyes:
    """The lenses, with a quarter turn about their axis if these RGB frames lie on their sides.

    A scene is layered from ground to sky, so its colour depends more on height than on any other axis. Of that
    axis's two ends, the lighter and bluer one is mostly up.
    """
    stored = 4 * _SIZE[0], 4 * _SIZE[1]
    mean = np.mean([cv2.resize(picture, stored, interpolation=cv2.INTER_AREA) for picture in pictures], axis=0)
    panorama = panorama_map(lenses, stored, stored).apply(mean.astype(np.float32))
    colours = cv2.resize(panorama, _SIZE, interpolation=cv2.INTER_AREA).reshape(-1, 3)
    areas = cell_areas(*_SIZE[::-1]).ravel()
    right, up, _ = to_vectors(*grid_angles(*_SIZE[::-1])).reshape(-1, 3).T
    lightness = colours.mean(axis=1, keepdims=True)
    hue = np.log(colours + 10) - np.log(colours + 10).mean(axis=1, keepdims=True)
    leads = [_explained(values, right, areas) - _explained(values, up, areas) for values in (lightness, hue)]

    quarter_turns = round(lenses.back[2] / 90) % 4
    if quarter_turns == 0:
        is_sideways = min(leads) > _CLEARLY
    elif quarter_turns == 2:
        # Circles that are turned alike are half a turn apart on the sphere, and cannot both be upright.
        is_sideways = max(leads) > -_CLEARLY
    else:
        is_sideways = sum(leads) > 0
    if not is_sideways:
        return lenses
    red, green, blue = (areas * right) @ colours
    is_right_up = (red + green + blue) / 3 + blue - red > 0
    return replace(lenses, facing=(0.0, 0.0, -90.0 if is_right_up else 90.0))


def _explained(values: np.ndarray, heights: np.ndarray, areas: np.ndarray) -> float:
    """The share of the variance of values (n, channels) over the sphere that a smooth function of height explains."""
    weights = np.sqrt(areas)[:, None]
    deviations = (values - areas @ values) * weights
    basis, _ = np.linalg.qr(np.vander(heights, 7) * weights)
    return float(((basis.T @ deviations) ** 2).sum() / ((deviations**2).sum() + 1e-9))
