"""Sampling a sphere that is stored as two overlapping halves: the seam is blended, and their exposure matched."""

import functools
from dataclasses import dataclass

import cv2
import numpy as np

from pano360.layouts.halves import BACK, FRONT, Halves
from pano360.sampling import PixelMap, Rays
from pano360.shapes import Size

_STEP = 8
"""Weights are worked out on a grid this much coarser than a large output, and interpolated."""
_BINS, _SAMPLES_A_BIN = 72, 24
_GLARE_WIDTH, _GLARE_REACH = 12.0, 20.0
"""Degrees over which a local difference in brightness is smoothed along the seam, and fades away from it."""
_UNSEEN = 0.01
"""A difference in the logarithm of brightness that is too small to see, and is left alone."""


@dataclass(frozen=True)
class Exposure:
    """How much brighter the front half of one frame is than the back, as logarithms of ratios.

    Attributes:
        overall: What a difference in the lenses' exposure explains.
        local: What is left at even steps around the seam, as when the sun shines into one lens.
    """

    overall: float
    local: np.ndarray

    @classmethod
    def measure(cls, halves: Halves, picture: np.ndarray, black: float = 0, white: float = 255) -> Exposure:
        """From a frame's RGB or brightness, along its seam."""
        back, front = (
            (cv2.remap(picture, *places, cv2.INTER_NEAREST).reshape(_BINS, -1).mean(axis=1) - black) / (white - black)
            for places in _seam_places(halves, (picture.shape[1], picture.shape[0]))
        )
        ratios = np.log(np.maximum(front, 0.01) / np.maximum(back, 0.01))
        # Black says nothing of exposure, and nor does a white that may have been clipped.
        trust = np.clip(4 * np.minimum(front, back), 1e-3, 1) * np.clip(10 * (1 - np.maximum(front, back)), 1e-3, 1)
        order = np.argsort(ratios)
        ranks = (np.cumsum(trust[order]) - trust[order] / 2) / trust.sum()
        low, middle, high = np.interp([0.25, 0.5, 0.75], ranks, ratios[order])
        # Exposure changes the whole seam alike, so it is only what three quarters of the seam bear out.
        overall = np.clip(0, low, high) * trust.sum() / (trust.sum() + 0.1)
        # Where parallax shows the lenses different things, the ratio is an outlier.
        weights = trust / (1 + ((ratios - middle) / 0.5) ** 4)
        local = _smoothing() @ (weights * (ratios - overall)) / (_smoothing() @ weights + 0.05)
        return cls(float(_if_seen(overall)), _if_seen(local))

    def gains(self, half: int, azimuths: np.ndarray, nearness: np.ndarray) -> np.ndarray:
        """What to multiply one half by, at these turns around the seam and this nearness to it, from 0 to 1."""
        sign = -1 if half == FRONT else 1
        local = np.interp(azimuths, (np.arange(_BINS) + 0.5) / _BINS, self.local, period=1)
        # The darker half is lifted, since darkening the other would turn its clipped whites grey.
        return np.exp(max(sign * self.overall, 0) + sign * local * nearness / 2).astype(np.float32)


class SeamMap:
    """Where each pixel of an output of `size` lies in the two halves, which are stored in a picture of size `stored`.

    Each half is sampled only in the box of the output where it shows, by OpenCV's interpolation `method`.
    """

    def __init__(self, halves: Halves, rays_at: Rays, stored: Size, size: Size, method: int = cv2.INTER_LINEAR) -> None:
        self._size, self._method = size, method
        self._step = step = min(_STEP, max(1, max(size) // 128))
        # One node past each edge, to interpolate towards.
        across, down = ((np.arange(-1, -(-side // step) + 1, dtype=np.float32) + 0.5) * step - 0.5 for side in size)
        rays = rays_at(across[None], down[:, None])
        rays = rays / np.sqrt((rays * rays).sum(axis=0))
        right, up, forward = np.einsum("ij,i...->j...", halves.seam_frame.astype(np.float32), rays)
        self._azimuths = np.arctan2(up, right) / (2 * np.pi)
        self._nearness = np.exp(-np.abs(forward) / np.radians(_GLARE_REACH)) * (1 - forward * forward)
        front_share = halves.front_share(rays).astype(np.float32)

        self._parts = []
        for half, share in (BACK, 1 - front_share), (FRONT, front_share):
            shows = cv2.dilate((share > 0).astype(np.uint8), np.ones((3, 3), np.uint8))[1:-1, 1:-1]
            left, top, width, height = cv2.boundingRect(shows)
            if width:
                nodes = np.s_[top : top + height + 2, left : left + width + 2]
                left, top = left * step, top * step
                width, height = min(width * step, size[0] - left), min(height * step, size[1] - top)
                pixel_map = PixelMap(
                    functools.partial(_locate, halves, half, rays_at, stored, left, top), (width, height)
                )
                weight = None if share[nodes].min() >= 1 else np.clip(self._enlarged(share[nodes], pixel_map), 0, 1)
                self._parts.append(
                    _Part(half, np.s_[top : top + height, left : left + width], nodes, pixel_map, weight)
                )

    def apply(
        self, picture: np.ndarray, exposure: Exposure, zero: float = 0, most: int = 255, out: np.ndarray | None = None
    ) -> np.ndarray:
        """Sample `picture`.

        Args:
            zero: The level that a gain leaves alone: black, or in a colour plane grey.
            most: The highest level that the picture's format holds.
        """
        shape = self._size[1], self._size[0], *picture.shape[2:]
        out = np.empty(shape, picture.dtype) if out is None else out
        gains = [
            exposure.gains(part.half, self._azimuths[part.nodes], self._nearness[part.nodes]) for part in self._parts
        ]
        if len(gains) == 1 and np.abs(gains[0] - 1).max() < _UNSEEN / 2:
            return self._parts[0].pixel_map.apply(picture, out=out, method=self._method)
        total = np.full(shape, zero + 0.5, np.float32)
        for part, gain in zip(self._parts, gains, strict=True):
            weight = self._enlarged(gain, part.pixel_map)
            if part.weight is not None:
                weight *= part.weight
            levels = part.pixel_map.apply(picture, method=self._method).astype(np.float32)
            levels -= zero
            levels *= weight if picture.ndim == 2 else weight[..., None]
            total[part.box] += levels
        out[:] = np.clip(total, 0, most, out=total)
        return out

    def _enlarged(self, nodes: np.ndarray, pixel_map: PixelMap) -> np.ndarray:
        """Values on the coarse grid, interpolated to each pixel of a half's box."""
        step, (height, width) = self._step, pixel_map.rows.shape
        return cv2.resize(nodes, None, fx=step, fy=step)[step : step + height, step : step + width]


@dataclass(frozen=True)
class _Part:
    """The share of an output that one half fills.

    Attributes:
        box, nodes: Where it lies in the output, and in the coarse grid.
        weight: The half's weight at each pixel of the box, or None if that is 1 everywhere.
    """

    half: int
    box: tuple[slice, slice]
    nodes: tuple[slice, slice]
    pixel_map: PixelMap
    weight: np.ndarray | None


def _locate(
    halves: Halves, half: int, rays_at: Rays, stored: Size, left: int, top: int, column: np.ndarray, row: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    return halves.locate_in(half, rays_at(column + left, row + top), stored)


@functools.lru_cache(4)
def _seam_places(halves: Halves, size: Size) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each half, the columns and rows of points in a thin band along the seam, in order around it."""
    count = _BINS * _SAMPLES_A_BIN
    around = (np.arange(count)[:, None] + 0.5) * (2 * np.pi / count)
    band = np.stack(np.broadcast_arrays(np.cos(around), np.sin(around), np.radians([-0.5, 0.0, 0.5])))
    rays = np.einsum("ij,j...->i...", halves.seam_frame, band).astype(np.float32)
    places = (halves.locate_in(half, rays, size) for half in (BACK, FRONT))
    return [(columns.astype(np.float32), rows.astype(np.float32)) for columns, rows in places]


@functools.cache
def _smoothing() -> np.ndarray:
    """The matrix of a Gaussian blur around the seam."""
    steps = np.arange(_BINS)
    degrees = ((steps[:, None] - steps) * 360 / _BINS + 180) % 360 - 180
    kernel = np.exp(-0.5 * (degrees / _GLARE_WIDTH) ** 2)
    return kernel / kernel.sum(axis=1, keepdims=True)


def _if_seen(differences: np.ndarray | float) -> np.ndarray:
    """Differences with those too small to see set to zero, and no jump that would flicker."""
    return differences * np.clip(np.abs(differences) / _UNSEEN - 1, 0, 1)
