"""Takes a shot that was planned in the levelled sphere back to the sphere as it is read, where it gains roll."""

import dataclasses

import numpy as np

from pano360.coordinates import rotation, to_orientation, wrap_yaw
from pano360.plan.shots import Keyframe, Shot
from pano360.source.decoding import SLACK
from pano360.source.tilt import LEVEL, Tilt

_SAMPLE_RATE = 20
_TOLERANCE = 0.1
"""Degrees by which the new path may miss the exact one: about two pixels of a full HD view."""


def unlevelled_shot(shot: Shot, tilt: Tilt) -> Shot:
    """The shot that shows the same views. Where nothing is tilted, that is `shot` itself."""
    if tilt.is_level:
        return shot
    evenly = np.arange(shot.start, shot.end, 1 / _SAMPLE_RATE)
    inner = np.unique(np.round([*evenly, *(keyframe.time for keyframe in shot.path)], 3))
    times = np.r_[shot.start, inner[(inner > shot.start + SLACK) & (inner < shot.end - SLACK)], shot.end]
    # A shot that ends at a cut must not take the tilt of what follows.
    tilts = np.array([tilt.at(min(time, shot.end - 2 * SLACK)) for time in times])
    if (tilts == LEVEL.matrices).all():
        return shot

    yaw, pitch, fov, roll = np.array([dataclasses.astuple(shot.view_at(time)) for time in times]).T
    angles = np.column_stack(to_orientation(tilts @ rotation(yaw, pitch, roll)))
    # Adding zero turns -0.0 into 0.0.
    views = np.column_stack([angles[:, :2], fov, angles[:, 2]]).round(2) + 0.0
    path = tuple(Keyframe(times[index], *views[index]) for index in _needed(times, views))
    return dataclasses.replace(shot, path=path)


def _needed(times: np.ndarray, views: np.ndarray) -> list[int]:
    """The samples between which a plan's camera stays within `_TOLERANCE` of all the others (Douglas-Peucker)."""
    kept, spans = {0, len(times) - 1}, [(0, len(times) - 1)]
    while spans:
        first, last = spans.pop()
        shares = (times[first:last] - times[first]) / (times[last] - times[first])
        interpolated = views[first] + np.outer(shares, wrap_yaw(views[last] - views[first]))
        misses = _apart(interpolated, views[first:last])
        if misses.max() > _TOLERANCE:
            worst = first + int(misses.argmax())
            kept.add(worst)
            spans += [(first, worst), (worst, last)]
    return sorted(kept)


def _apart(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    """Degrees of turn or of zoom between views (n, 4): yaw, pitch, fov and roll."""
    one, other = (rotation(views[:, 0], views[:, 1], views[:, 3]) for views in (these, those))
    turn = 2 * np.arcsin(np.minimum(np.linalg.norm(one - other, axis=(1, 2)) / np.sqrt(8), 1))
    return np.maximum(np.degrees(turn), np.abs(these[:, 2] - those[:, 2]))
