"""The 12 glimpses that cover the sphere, and how their score maps join into one. NumPy only.

A glimpse's map has k + 2 cells a side. The inner k tile the glimpse, and the outer ring lets
interpolation reach its edge.
"""

import numpy as np
from numpy.typing import ArrayLike

from pano360.coordinates import bilinear_taps, to_angles
from pano360.coverage import Coverage
from pano360.rectilinear import cell_centres, sphere_to_view, view_to_sphere

ASPECT = 4 / 3
FOV = 90.0
YAWS = (0.0, 90.0, -180.0, -90.0)
PITCHES = (0.0, 67.5, -67.5)
GLIMPSES = np.array([(yaw, pitch, FOV) for yaw in YAWS for pitch in PITCHES])
"""Rows of yaw, pitch and fov."""

WINDOW_FOVS = (65.5, 90.0, 110.0)
WINDOWS = np.array(
    [(yaw, pitch, fov) for fov in WINDOW_FOVS for pitch in range(-80, 81, 10) for yaw in range(-180, 180, 10)]
)
"""The places of the sliding window: rows of yaw, pitch and fov."""

DENSE_GLIMPSES = np.array(
    [(yaw, pitch, 65.5) for pitch in (0, 10, -10, 20, -20, 30, -30, 45, -45, 75, -75) for yaw in range(-180, 180, 20)]
)
"""AutoCam's 198 views (Su et al., ACCV 2016), which a model with no score map scores one by one."""

CONCENTRATION = 100.0
"""Of the von Mises-Fisher kernel that interpolates between the scores of windows: a deviation of about 6 degrees."""
MOST_OVERLAPPING = 4
_COVERAGE_CELLS = 9

PANORAMA_SIZE = (1024, 512)
CLIP_SIZE = (352, 264)
"""Width and height at which panoramas are searched, and of a glimpse that is about as detailed."""


def front_first(views: np.ndarray) -> np.ndarray:
    """The order in which equally good views (n, 3) are preferred: nearest the front, then nearest the usual width."""
    yaws, pitches, fovs = views.T
    return np.lexsort((np.abs(fovs - FOV), np.hypot(yaws, pitches)))


def cell_directions(views: np.ndarray, cells: int, zoom: float = 1.0, aspect: float = ASPECT) -> np.ndarray:
    """Unit vectors (n, cells, cells, 3) through a grid on each of n views, enlarged by `zoom`."""
    places = zoom * cell_centres(cells)
    yaw, pitch, fov = views.T[:, :, None, None]
    return view_to_sphere(places[None, :], places[:, None], yaw, pitch, fov, aspect)


def glimpse_taps(x: np.ndarray, y: np.ndarray, glimpse: ArrayLike, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Indices into the 12 flattened maps, and bilinear weights, each (..., 4), of places in the numbered glimpses."""
    columns, rows, weights = bilinear_taps(*((np.clip(place, -1, 1) + 1) * k / 2 + 0.5 for place in (x, y)))
    return (np.expand_dims(glimpse, -1) * (k + 2) + rows) * (k + 2) + columns, weights


def sphere_taps(vectors: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Indices into the 12 flattened maps, and weights, each (..., 16), that sample the stitched map.

    A glimpse's share of the blend falls from its centre to its edge, and is zero outside it.
    """
    yaw, pitch, fov = GLIMPSES.T
    x, y = sphere_to_view(vectors[..., None, :], yaw, pitch, fov, ASPECT)
    # The slack keeps a direction on the border between two glimpses inside both.
    shares = np.maximum(1 + 1e-6 - np.abs(x), 0) * np.maximum(1 + 1e-6 - np.abs(y), 0)
    covering = np.argsort(-shares, axis=-1)[..., :MOST_OVERLAPPING]
    x, y, shares = (np.take_along_axis(values, covering, axis=-1) for values in (x, y, shares))
    indices, weights = glimpse_taps(x, y, covering, k)
    weights *= (shares / shares.sum(axis=-1, keepdims=True))[..., None]
    return indices.reshape(*vectors.shape[:-1], -1), weights.reshape(*vectors.shape[:-1], -1)


def filmed_share(views: np.ndarray, coverage: Coverage, aspect: float = ASPECT) -> np.ndarray:
    """How much of each view, out to its edges, a partial panorama fills."""
    yaw, pitch = to_angles(cell_directions(views, _COVERAGE_CELLS, _COVERAGE_CELLS / (_COVERAGE_CELLS - 1), aspect))
    inside = ((yaw - coverage.left) % 360 <= coverage.width) & (coverage.bottom <= pitch) & (pitch <= coverage.top)
    return inside.mean(axis=(1, 2))


def best_filmed(views: np.ndarray, coverage: Coverage) -> np.ndarray:
    """Which 4:3 views show the least of what a partial panorama lacks: none of it, if any can."""
    shares = np.ones(len(views)) if coverage.is_full else filmed_share(views, coverage)
    return shares == shares.max()
