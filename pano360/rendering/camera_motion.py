"""How the recording camera turns from frame to frame, measured from the picture."""

import functools
from dataclasses import dataclass

import av
import cv2
import numpy as np

from pano360.coordinates import fit_rotation, to_pixels, to_vectors
from pano360.layouts.layout import Layout
from pano360.sampling import panorama_map
from pano360.source.opening import Source
from pano360.source.planes import planar, planes_of

_HEIGHT, _WIDTH = 192, 384
"""The panorama in which patches are tracked. Its pixels are a degree wide, and a fit is good to a hundredth of one."""
_WRAP = 16
"""Columns that are repeated beyond each edge, so that patches cross the seam."""
_PATCH, _PATCHES = 11, 200
"""Pixels a side of a patch, and how many patches there are."""
_MAX_PITCH = 60.0
"""Nearer the poles the picture is too stretched to track, and shows the camera's own mount."""
_LIGHTING = 31
"""Pixels a side of the local mean that is taken off the picture, so that a change of light is not seen as motion."""
_MIN_TEXTURE = 3e-4
"""OpenCV's `minEigThreshold`: a flatter patch, or one with a single edge, is not tracked."""
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.02)
_MIN_MATCHES, _MIN_MATCHED_SHARE = 12, 0.25
"""With fewer patches found again, two frames are taken to show different scenes."""

_TRACKING_NOISE = np.radians(0.06)
"""A patch that moves by less stands still in the picture."""
_MIN_WORLD_SHARE = 0.15
"""The share of the patches that must turn as one to outvote those that stand still."""
_MIN_WORLD_AREA = 0.42
"""The share of the picture that must be nearer to the turning patches: half, less the rim that a rider spoils."""
_MEMORY = 0.8
"""How much of a patch's past misses is kept from one frame to the next."""


@dataclass(frozen=True)
class Turn:
    """The rotation that takes the directions of far, fixed things in one frame to those in the next.

    Attributes:
        vector: Its axis times its angle, in degrees.
        error: The standard error of that, in degrees.
        unmatched: The share of the patches with texture that were not found again.
    """

    vector: np.ndarray
    error: float
    unmatched: float

    @functools.cached_property
    def angle(self) -> float:
        return float(np.linalg.norm(self.vector))


class CameraMotion:
    """Measures the `Turn` between consecutive frames of a source.

    Patches that are spread evenly over the sphere are tracked by pyramidal Lucas-Kanade, and a rotation is fitted to
    them. A patch counts for less the more it has lately missed the fit, as near things and movers do.
    """

    def __init__(self, source: Source) -> None:
        self._track, self._layout = source.track, source.sphere or Layout()
        across, down = self._layout.span
        # Multiples of 6 keep cube faces apart.
        self._eye_size = 6 * max(1, round(_WIDTH * across / 360 / 6)), 6 * max(1, round(_HEIGHT * down / 180 / 6))
        self._map = None if self._layout.is_plain else panorama_map(self._layout, self._eye_size, (_WIDTH, _HEIGHT))

        yaws, pitches = _fibonacci_lattice()
        columns, rows = to_pixels(yaws, pitches, _HEIGHT, _WIDTH)
        covered = self._unwrapped(np.ones(self._eye_size[::-1], np.uint8))
        clear_of_edges = cv2.erode(covered, np.ones((_PATCH + 4, _PATCH + 4), np.uint8))
        usable = clear_of_edges[rows.astype(int), columns.astype(int) + _WRAP] > 0
        self._places = np.stack([columns + _WRAP, rows], axis=1)[usable].astype(np.float32)
        self._directions = to_vectors(yaws, pitches)[usable]
        self._past_misses = np.zeros(len(self._places))
        self._previous: np.ndarray | None = None

    def turn_to(self, frame: av.VideoFrame) -> Turn | None:
        """The turn since the frame given last. None if the two do not match, as at a cut or in the dark."""
        previous, self._previous = self._previous, self._detail(frame)
        turn = None if previous is None else self._measure(previous, self._previous)
        if turn is None:
            self._past_misses[:] = 0
        return turn

    def _detail(self, frame: av.VideoFrame) -> np.ndarray:
        """A frame's brightness less its local mean, as a small uint8 panorama."""
        frame = planar(self._track.cropped(frame))
        eye = self._layout.eye(self._track.orientation.apply(planes_of(frame)[0]))
        # Bilinear sampling at twice the size, then halving, reads little of a large frame and hardly aliases.
        width, height = self._eye_size
        small = cv2.resize(cv2.resize(eye, (2 * width, 2 * height)), (width, height), interpolation=cv2.INTER_AREA)
        if frame.format.is_rgb:
            small = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
        elif small.dtype != np.uint8:
            small = cv2.convertScaleAbs(small, alpha=2.0 ** (8 - frame.format.components[0].bits))
        grey = self._unwrapped(small)
        return cv2.addWeighted(grey, 1, cv2.blur(grey, (_LIGHTING, _LIGHTING)), -1, 128)

    def _unwrapped(self, eye: np.ndarray) -> np.ndarray:
        """A small stored picture as an equirectangular one that runs on past the seam."""
        panorama = eye if self._map is None else self._map.apply(eye)
        return cv2.copyMakeBorder(panorama, 0, 0, _WRAP, _WRAP, cv2.BORDER_WRAP)

    def _measure(self, first: np.ndarray, second: np.ndarray) -> Turn | None:
        if len(self._places) < _MIN_MATCHES:
            return None
        places, tracked, matched = _track_patches(first, second, self._places)
        if matched.sum() < max(_MIN_MATCHES, _MIN_MATCHED_SHARE * tracked.sum()):
            return None
        columns, rows = places[matched].astype(float).T
        before = self._directions[matched]
        after = to_vectors((columns - _WRAP + 0.5) * (360 / _WIDTH) - 180, 90 - (rows + 0.5) * (180 / _HEIGHT))

        past = self._past_misses[matched]
        weights = 1 / (1 + (past / (_quantile(past, 0.5) + _TRACKING_NOISE / 4)) ** 2)
        matrix = self._rotation_of_world(before, after, weights)
        misses = np.linalg.norm(before @ matrix.T - after, axis=1)
        self._past_misses[matched] = _MEMORY * past + (1 - _MEMORY) * misses

        # A low quantile is still one of the surroundings when a rider has half of the patches.
        error = 3 * np.degrees(_quantile(misses, 1 / 3)) / np.sqrt(len(misses))
        vector = np.degrees(cv2.Rodrigues(matrix)[0].ravel())
        return Turn(vector, float(error), float(1 - matched.sum() / tracked.sum()))

    def _rotation_of_world(self, before: np.ndarray, after: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The rotation of the surroundings, given where patches (n, 3) were and where they went.

        Patches that stand still in the picture are either the surroundings of a tripod, or a rider and a vehicle that
        shake with the camera. They are the latter if other patches turn as one, over about half the sphere or more.
        """
        distances = np.linalg.norm(after - before, axis=1)
        moving = distances > _TRACKING_NOISE
        enough = max(_MIN_MATCHES, _MIN_WORLD_SHARE * len(before))
        if enough <= moving.sum() < len(before):
            matrix = fit_rotation(before[moving], after[moving], weights[moving])
            turning = moving & (np.linalg.norm(before @ matrix.T - after, axis=1) < distances / 2)
            if turning.sum() >= enough and self._area_nearer(before[turning], before[~moving]) >= _MIN_WORLD_AREA:
                return matrix
        return fit_rotation(before, after, weights)

    def _area_nearer(self, these: np.ndarray, those: np.ndarray) -> float:
        """The share of the picture that is nearer to one of `these` directions than to any of `those`.

        Unlike a count of patches, it does not depend on where the picture has texture.
        """
        return float(np.mean((these @ self._directions.T).max(axis=0) > (those @ self._directions.T).max(axis=0)))


def _track_patches(first: np.ndarray, second: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, ...]:
    """Where the patches at `places` (n, 2) went, which had texture to track, and which of those were found again.

    A patch is found again if it differs from the place that it went to by less than half of its own contrast.
    """
    moved, status, differences = cv2.calcOpticalFlowPyrLK(
        first,
        second,
        places,
        places.copy(),
        winSize=(_PATCH, _PATCH),
        maxLevel=2,
        criteria=_STOP,
        minEigThreshold=_MIN_TEXTURE,
    )
    offsets = np.arange(_PATCH) - _PATCH // 2
    columns, rows = places.astype(int).T[..., None, None]
    patches = first[rows + offsets[::2, None], columns + offsets[::2]].reshape(len(places), -1).astype(np.float32)
    contrast = np.abs(patches - patches.mean(axis=1, keepdims=True)).mean(axis=1)
    tracked = status.ravel() > 0
    return moved.reshape(-1, 2), tracked, tracked & (differences.ravel() < contrast / 2)


def _quantile(values: np.ndarray, share: float) -> float:
    """A tenth of the cost of `np.quantile`, which counts for a few hundred values on every frame."""
    return float(np.sort(values)[int(share * len(values))])


def _fibonacci_lattice() -> tuple[np.ndarray, np.ndarray]:
    """Yaws and pitches of the patches, each with the same share of the sphere."""
    golden_angle = 180 * (3 - np.sqrt(5))
    heights = np.linspace(-1, 1, _PATCHES) * np.sin(np.radians(_MAX_PITCH))
    return np.arange(_PATCHES) * golden_angle % 360 - 180, np.degrees(np.arcsin(heights))
