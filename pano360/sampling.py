"""Maps from output pixels to source pixels: computed quickly, and applied with `cv2.remap`."""

from collections.abc import Callable
from typing import Protocol

import cv2
import numpy as np

from pano360.coordinates import rotation, to_vectors
from pano360.coverage import OUTSIDE
from pano360.rectilinear import View
from pano360.shapes import Size

Locator = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
"""Source columns and rows of output columns and rows, which broadcast against each other."""
Rays = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""The directions (3, ...), of any length, of output columns and rows."""

_STEP = 8
_TOLERANCE = 0.04
"""The error allowed to interpolation along each axis, in source pixels."""


class Projection(Protocol):
    """A way to store directions in a picture: a `Coverage` for an equirectangular one, or any `Layout`."""

    def locate(self, rays: np.ndarray, size: Size) -> tuple[np.ndarray, np.ndarray]:
        """Fractional columns and rows of rays (3, ...) in a picture of `size`."""


class PixelMap:
    """Where each pixel of an output of `size` lies in a source picture.

    `locate` runs on a grid 8 times coarser than the output and is interpolated. Where the map bends or
    jumps (the seam, a pole, a cube's edge) it runs on every pixel.
    """

    def __init__(self, locate: Locator, size: Size) -> None:
        width, height = size
        # Two nodes past each edge: one to interpolate towards, one to measure the bend there.
        across, down = (np.arange(-2, -(-side // _STEP) + 2, dtype=np.float32) for side in size)
        nodes = locate((across[None] + 0.5) * _STEP - 0.5, (down[:, None] + 0.5) * _STEP - 0.5)
        coarse = [np.ascontiguousarray(part, np.float32) for part in nodes]
        fine: list[np.ndarray] = [cv2.resize(part[1:-1, 1:-1], None, fx=_STEP, fy=_STEP) for part in coarse]

        # Linear interpolation is off by an eighth of the second difference.
        bent = np.zeros(coarse[0][1:-1, 1:-1].shape, bool)
        for part in coarse:
            twice = 2 * part[1:-1, 1:-1]
            bent |= np.abs(part[1:-1, 2:] + part[1:-1, :-2] - twice) > 8 * _TOLERANCE
            bent |= np.abs(part[2:, 1:-1] + part[:-2, 1:-1] - twice) > 8 * _TOLERANCE
        rows, columns = np.nonzero(bent[1:, 1:] | bent[1:, :-1] | bent[:-1, 1:] | bent[:-1, :-1])
        if len(rows):
            offsets = np.arange(_STEP, dtype=np.float32) - _STEP // 2
            x = (columns * _STEP).astype(np.float32)[:, None, None] + offsets
            y = (rows * _STEP).astype(np.float32)[:, None, None] + offsets[:, None]
            for part, exact in zip(fine, locate(x, y), strict=True):
                between = part[_STEP // 2 : -_STEP // 2, _STEP // 2 : -_STEP // 2]
                between.reshape(-1, _STEP, between.shape[1] // _STEP, _STEP)[rows, :, columns] = exact

        self.columns, self.rows = (part[_STEP : _STEP + height, _STEP : _STEP + width] for part in fine)
        self._top, self._bottom, _, _ = cv2.minMaxLoc(self.rows)

    def apply(
        self, picture: np.ndarray, blank: float = 0, out: np.ndarray | None = None, method: int = cv2.INTER_LINEAR
    ) -> np.ndarray:
        """Sample `picture`, by default bilinearly. Columns wrap, rows cross the poles, and what it lacks is `blank`."""
        out = _remap(picture, self.columns, self.rows, out, method)
        last = len(picture) - 1
        if self._top <= OUTSIDE / 2:
            out[self.rows <= OUTSIDE / 2] = blank
        elif self._top < 0:
            self._cross_pole(picture[0], -self.rows, out)
        if self._bottom > last:
            self._cross_pole(picture[last], self.rows - last, out)
        return out

    def _cross_pole(self, edge: np.ndarray, overshoot: np.ndarray, out: np.ndarray) -> None:
        """Past the centres of the row at a pole, the next row is that same row half a turn away."""
        past = overshoot > 0
        lines, places = np.flatnonzero(past.any(axis=1)), np.flatnonzero(past.any(axis=0))
        box = np.s_[lines[0] : lines[-1] + 1, places[0] : places[-1] + 1]
        cap = np.stack([edge, np.roll(edge, -(len(edge) // 2), axis=0)])
        out[box][past[box]] = _remap(cap, self.columns[box], np.maximum(overshoot[box], 0))[past[box]]


def view_rays(view: View, size: Size, aspect: float) -> Rays:
    """The directions of the pixels of a view of `size` and `aspect` (width over height)."""
    half = np.tan(np.radians(view.fov) / 2)
    scales = [2 * half / size[0], -2 * half / aspect / size[1], 1.0]
    right, up, forward = (rotation(view.yaw, view.pitch, view.roll) * scales).T.astype(np.float32)

    def rays_at(column: np.ndarray, row: np.ndarray) -> np.ndarray:
        along = np.multiply.outer(right, column - (size[0] - 1) / 2)
        centre = np.multiply.outer(up, row - (size[1] - 1) / 2) + forward.reshape(3, *[1] * row.ndim)
        return along + centre

    return rays_at


def panorama_rays(size: Size, camera: np.ndarray | None = None) -> Rays:
    """The directions of the pixels of a whole panorama of `size`, upright or turned by `camera`."""

    def rays_at(column: np.ndarray, row: np.ndarray) -> np.ndarray:
        vectors = to_vectors((column + 0.5) * (360 / size[0]) - 180, 90 - (row + 0.5) * (180 / size[1]))
        return np.moveaxis(vectors if camera is None else vectors @ camera.T, -1, 0)

    return rays_at


def view_locator(projection: Projection, eye: Size, view: View, size: Size, aspect: float) -> Locator:
    """Locates the pixels of a view of `size` and `aspect` (width over height) in a source picture of size `eye`."""
    rays_at = view_rays(view, size, aspect)
    return lambda column, row: projection.locate(rays_at(column, row), eye)


def panorama_map(projection: Projection, eye: Size, size: Size, camera: np.ndarray | None = None) -> PixelMap:
    """The map from a whole panorama of `size`, upright or turned by `camera`, to a picture of size `eye`."""
    rays_at = panorama_rays(size, camera)
    return PixelMap(lambda column, row: projection.locate(rays_at(column, row), eye), size)


def _remap(
    picture: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray,
    out: np.ndarray | None = None,
    method: int = cv2.INTER_LINEAR,
) -> np.ndarray:
    result = cv2.remap(picture, columns, rows, method, dst=out, borderMode=cv2.BORDER_WRAP)
    return result.reshape(*rows.shape, *picture.shape[2:])
