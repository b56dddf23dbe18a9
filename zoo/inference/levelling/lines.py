"""Sharpens an estimate of the up direction by the vanishing point of vertical lines: walls, poles, trunks."""

import cv2
import numpy as np

from pano360.coordinates import to_vectors
from pano360.source.tilt import level_frame, turned
from zoo.inference.levelling.estimate import Estimate
from zoo.inference.levelling.settings import LevelSettings

SIZE = (1024, 512)
"""The width and height of the panoramas in which lines are found."""
_POLAR_ROWS = SIZE[1] // 6
"""Beyond 60 degrees of latitude lie sky, floor and the camera's own mount."""
_REACH, _STEP = 12.0, 0.5
"""Degrees: how far from the estimate directions are tried, and how far apart."""
_MOST_LEAN = 30.0
"""Degrees from upright, beyond which a segment cannot be vertical for any of those directions."""


def sharpened(estimate: Estimate, panorama: np.ndarray, settings: LevelSettings) -> Estimate:
    """The posterior mean, with `estimate` as the prior and the line segments of an RGB panorama as the evidence.

    Each segment is either vertical or leans at random. The share of vertical ones is unknown and may be zero, so a
    scene that has none leaves the estimate as it is.
    """
    frame = level_frame(estimate.up)
    middles, normals, lengths = _upright_segments(turned(cv2.cvtColor(panorama, cv2.COLOR_RGB2GRAY), frame))
    steps = np.arange(-_REACH, _REACH + _STEP, _STEP)
    offsets = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    ups = _near_up(offsets)

    # A vertical line's great circle passes through the up direction.
    leans = np.degrees(ups @ normals.T) / np.sqrt(1 - np.square(ups @ middles.T))
    variances = settings.line_lean**2 + np.degrees(settings.line_noise / lengths) ** 2
    ratios = np.exp(-0.5 * leans**2 / variances) * (2 * _MOST_LEAN / np.sqrt(2 * np.pi * variances))
    evidence = settings.line_weight * np.array(
        [np.log1p(share * (ratios - 1)).sum(axis=1) for share in settings.vertical_shares]
    )
    prior = np.exp(-np.sum(offsets**2, axis=1) / estimate.error**2)
    posterior = prior * np.exp(evidence - evidence.max()).sum(axis=0)
    posterior /= posterior.sum()

    mean = posterior @ offsets
    # The grid cuts a wide prior short, so the error narrows by the ratio of the two variances on it.
    before = np.average(np.sum(offsets**2, axis=1), weights=prior)
    after = posterior @ np.sum((offsets - mean) ** 2, axis=1)
    return Estimate(frame @ _near_up(mean), float(estimate.error * np.sqrt(after / before)))


def _near_up(offsets: np.ndarray) -> np.ndarray:
    """Unit vectors (..., 3) that lean from straight up by so many degrees (..., 2) to the right and forward."""
    right, forward = np.moveaxis(np.sin(np.radians(offsets)), -1, 0)
    return np.stack([right, np.sqrt(1 - right**2 - forward**2), forward], axis=-1)


def _upright_segments(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of the nearly upright segments: their middles (n, 3), their great circles' normals (n, 3), and their degrees."""
    found = cv2.createLineSegmentDetector().detect(grey[_POLAR_ROWS:-_POLAR_ROWS])[0]
    columns, rows = np.reshape([] if found is None else found, (-1, 2, 2)).T
    first, last = to_vectors((columns + 0.5) * 360 / SIZE[0] - 180, 90 - (rows + _POLAR_ROWS + 0.5) * 180 / SIZE[1])
    middles, normals = first + last, np.cross(first, last)
    lengths = np.degrees(np.linalg.norm(first - last, axis=1))
    middles, normals = (each / np.linalg.norm(each, axis=1, keepdims=True) for each in (middles, normals))
    is_upright = np.abs(normals[:, 1]) < np.sin(np.radians(_MOST_LEAN)) * np.sqrt(1 - middles[:, 1] ** 2)
    return middles[is_upright], normals[is_upright], lengths[is_upright]
