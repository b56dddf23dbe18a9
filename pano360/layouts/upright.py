"""Which side of two fisheye circles is up. Many cameras store them on their sides, and the overlap cannot show it."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from pano360.coordinates import cell_areas, grid_angles, to_vectors
from pano360.layouts.fisheyes import Fisheyes
from pano360.sampling import panorama_map

_SIZE = (64, 32)
_CLEARLY = 0.3
"""How much more of a scene's variance one axis must explain than the other, to overrule circles that may be upright."""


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
    colours = colours - areas @ colours
    right, up, _ = to_vectors(*grid_angles(*_SIZE[::-1])).reshape(-1, 3).T

    # Circles that are turned alike are half a turn apart on the sphere, and cannot both be upright.
    margin = (_CLEARLY, 0.0, -_CLEARLY)[round(abs(lenses.back[2]) / 90) if abs(lenses.back[2]) < 180 else 2]
    if _explained(colours, right, areas) < _explained(colours, up, areas) + margin:
        return lenses
    red, green, blue = (areas * right) @ colours
    is_right_up = (red + green + blue) / 3 + blue - red > 0
    return replace(lenses, facing=(0.0, 0.0, -90.0 if is_right_up else 90.0))


def _explained(colours: np.ndarray, heights: np.ndarray, areas: np.ndarray) -> float:
    """The share of the colours' variance over the sphere that a smooth function of height explains."""
    weights = np.sqrt(areas)[:, None]
    basis, _ = np.linalg.qr(np.vander(heights, 7) * weights)
    return float(((basis.T @ (colours * weights)) ** 2).sum() / (((colours * weights) ** 2).sum() + 1e-9))
