"""Optical flow on the sphere: where things go from frame to frame, and how the camera itself moves."""

import cv2
import numpy as np

from pano360.coordinates import fit_rotation, grid_angles, to_angles, to_pixels, to_vectors

HEIGHT, WIDTH = 256, 512
_WRAP = 48
"""Columns that are repeated beyond each edge, so that flow crosses the seam."""
_STRIDE = 4
"""Pixels a side of the cells over which the flow is averaged."""
_YAWS, _PITCHES = np.broadcast_arrays(*grid_angles(HEIGHT // _STRIDE, WIDTH // _STRIDE))
_CELLS = to_vectors(_YAWS, _PITCHES)
_BAND = np.abs(_PITCHES) < 55
"""Nearer the poles the picture is too stretched for flow, and shows the camera's own mount."""
_EDGE = 4.0
"""The mean slope, in grey levels a pixel, of a cell whose flow is half trusted."""
_FLOW_NOISE = 0.1
"""Degrees between two frames."""


def grey(image: np.ndarray) -> np.ndarray:
    """An RGB panorama as `Flow` takes it."""
    return cv2.resize(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)


class Flow:
    """The motion from one `grey` frame to another, by dense inverse search (Kroeger et al., ECCV 2016).

    Attributes:
        rotation: The matrix that takes a fixed, far thing's direction in the first frame to that in the second.
        heading: The mean direction from which the rest of the flow streams. See `Look.heading`.
        unexplained: The change of each cell's grey level that the flow does not explain.
    """

    def __init__(self, first: np.ndarray, second: np.ndarray) -> None:
        padded = [cv2.copyMakeBorder(frame, 0, 0, _WRAP, _WRAP, cv2.BORDER_WRAP) for frame in (first, second)]
        search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        search.setFinestScale(1)
        shifts = search.calc(padded[0], padded[1], None)  # type: ignore[call-overload]
        self._shifts = shifts[:, _WRAP:-_WRAP]

        slopes = (
            _cell_means(np.abs(cv2.Sobel(first, cv2.CV_32F, 1, 0)) + np.abs(cv2.Sobel(first, cv2.CV_32F, 0, 1))) / 8
        )
        self._trust = slopes**2 / (slopes**2 + _EDGE**2)
        moved = _shifted(_YAWS, _PITCHES, _cell_means(self._shifts))
        weights = (self._trust * np.cos(np.radians(_PITCHES)))[_BAND] + 1e-6
        self.rotation = fit_rotation(_CELLS[_BAND], moved[_BAND], weights)

        rest = np.degrees(moved @ self.rotation - _CELLS)
        self._own_motion = np.linalg.norm(rest, axis=-1)
        self._background = _weighted_median(self._own_motion[_BAND], weights)
        # Travel makes everything stream backward, at a speed that depends on its distance. So only directions count.
        streams = rest / (self._own_motion[..., None] + _FLOW_NOISE)
        self.heading = -np.average(streams[_BAND], axis=0, weights=weights) * 4 / np.pi

        places = np.dstack(np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT))).astype(np.float32) + self._shifts
        warped = cv2.remap(second, places[..., 0], places[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        self.unexplained = _cell_means(warped.astype(np.float32) - first)[_BAND]

    def carry(self, directions: np.ndarray, radii: np.ndarray) -> np.ndarray:
        """Where discs (n, 3) of these radii go: by the median flow in each."""
        yaws, pitches = to_angles(directions)
        shifts = [
            np.median(_box(self._shifts, yaw, pitch, radius, radius), axis=0)
            for yaw, pitch, radius in zip(yaws, pitches, 0.7 * radii, strict=True)
        ]
        return _shifted(yaws, pitches, np.array(shifts))

    def own_motion(self, yaw: float, pitch: float, half_width: float, half_height: float) -> float:
        """Degrees by which the livelier part of a box moves, beyond what the camera's motion does to all things."""
        trusted = (self._own_motion - 3 * self._background - _FLOW_NOISE) * self._trust
        return max(0.0, float(np.quantile(_box(trusted[..., None], yaw, pitch, half_width, half_height), 0.85)))


def _cell_means(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, _YAWS.shape[::-1], interpolation=cv2.INTER_AREA)


def _shifted(yaws: np.ndarray, pitches: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Unit vectors of directions that have moved by so many pixels (..., 2), right and down."""
    return to_vectors(yaws + pixels[..., 0] * (360 / WIDTH), pitches - pixels[..., 1] * (180 / HEIGHT))


def _box(grid: np.ndarray, yaw: float, pitch: float, half_width: float, half_height: float) -> np.ndarray:
    """The values (n, channels) of an equirectangular grid in a box around a direction."""
    height, width = grid.shape[:2]
    column, row = np.rint(to_pixels(yaw, pitch, height, width)).astype(int)
    across = round(min(half_width / max(np.cos(np.radians(pitch)), 1e-3), 90) * width / 360) or 1
    down = round(half_height * height / 180) or 1
    rows = np.arange(row - down, row + down + 1).clip(0, height - 1)
    columns = np.arange(column - across, column + across + 1) % width
    return grid[np.ix_(rows, columns)].reshape(-1, grid.shape[2])


def _weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
