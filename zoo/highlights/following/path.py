"""The camera's path through a take, clear of what was not filmed and of what is to be avoided."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pano360 import glimpses
from pano360.coordinates import to_vectors, wrap_yaw
from pano360.errors import InputError
from pano360.layouts import Coverage
from pano360.plan import Keyframe
from pano360.rectilinear import sphere_to_view
from zoo.highlights.following.composition import FramingTarget, goals
from zoo.highlights.following.smoothing import Goal, smooth
from zoo.highlights.settings import PlannerSettings

SHIFTS = np.arange(0, 181, 2.0)
"""The degrees by which a view is tried to one side, to clear it."""
SIDES = ((0, 1), (0, -1), (1, 1), (1, -1))
"""An axis, yaw or pitch, and a sign."""
ROUNDS = 6
NARROWINGS = 0.9 ** np.arange(12)


@dataclass(frozen=True)
class Clearance:
    """Which views may be taken: those inside `coverage` that stay `margin` degrees from each direction in `avoid`."""

    aspect: float
    coverage: Coverage
    avoid: Sequence[tuple[float, float]]
    margin: float

    def allows(self, aims: np.ndarray, fov: float) -> np.ndarray:
        """Whether each view, aimed at a yaw and pitch (..., 2), may be taken."""
        yaw, pitch = aims[..., 0], aims[..., 1]
        allowed = np.abs(pitch) <= 90
        halves = np.arctan(np.tan(np.radians(fov) / 2) / np.array([1, self.aspect]))
        # The edges of the frame, moved out by the margin.
        across, down = np.tan(np.minimum(halves + np.radians(self.margin), 1.56)) / np.tan(halves)
        for direction in self.avoid:
            x, y = sphere_to_view(to_vectors(*direction), yaw, pitch, fov, self.aspect)
            allowed &= (np.abs(x) > across) | (np.abs(y) > down)
        if not self.coverage.is_full:
            views = np.column_stack([yaw.ravel(), pitch.ravel(), np.full(yaw.size, fov)])
            allowed &= glimpses.filmed_share(views, self.coverage, self.aspect).reshape(yaw.shape) == 1
        return allowed


def camera_path(
    target: FramingTarget, fov: float, may_narrow: bool, clearance: Clearance, settings: PlannerSettings
) -> tuple[Keyframe, ...]:
    """The keyframes of a take. The view is narrowed only if no view of this width is allowed."""
    everywhere = np.stack(np.meshgrid(np.arange(-180, 180, 4.0), np.arange(-88, 90, 4.0)), axis=-1).reshape(-1, 2)
    for width in np.round(fov * NARROWINGS[: None if may_narrow else 1], 2):
        allowed = everywhere[clearance.allows(everywhere, width)]
        if len(allowed):
            break
    else:
        raise InputError(
            f"No view {fov:.0f} degrees wide lies inside the picture and clear of all that is to be avoided."
        )

    wanted = goals(target, width, clearance.aspect, settings)
    aims = _clear_path(wanted, target.times[1] - target.times[0], width, clearance, settings)
    if aims is None:
        # No smooth path is clear, so the camera holds the allowed view that is nearest to the subject.
        subject = to_vectors(wanted[0].ideal, wanted[1].ideal).mean(axis=0)
        aims = np.tile(allowed[np.argmax(to_vectors(*allowed.T) @ subject)], (len(target.times), 1))
    return _keyframes(target.times, aims, float(width))


def _clear_path(
    wanted: tuple[Goal, Goal], step: float, fov: float, clearance: Clearance, settings: PlannerSettings
) -> np.ndarray | None:
    """Yaw and pitch (n, 2). Where the path is not allowed, it is limited to the nearest clear side and solved again."""
    limits = [goal.limits.copy() for goal in wanted]
    for _ in range(ROUNDS):
        limited = (dataclasses.replace(goal, limits=limit) for goal, limit in zip(wanted, limits, strict=True))
        aims = np.column_stack([smooth(goal, step, settings) for goal in limited])
        if not clearance.allows((aims[1:] + aims[:-1]) / 2, fov).all() and clearance.allows(aims, fov).all():
            return None  # It leaps across what it must avoid.
        blocked = np.flatnonzero(~clearance.allows(aims, fov))
        if not len(blocked):
            return aims
        for run in np.split(blocked, np.flatnonzero(np.diff(blocked) > 1) + 1):
            shifts = np.array([_clearing_shifts(aims[run], side, fov, clearance) for side in SIDES])
            best = int(np.argmin(shifts.sum(axis=1)))
            axis, sign = SIDES[best]
            limits[axis][run, 0 if sign > 0 else 1] = aims[run, axis] + sign * shifts[best]
            if np.isinf(shifts[best]).any() or (np.diff(limits[axis]) < 0).any():
                return None
    return None


def _clearing_shifts(aims: np.ndarray, side: tuple[int, int], fov: float, clearance: Clearance) -> np.ndarray:
    """The least shift of each aim to one side at which it is allowed, or infinity."""
    axis, sign = side
    shifts = np.full(len(aims), np.inf)
    for shift in SHIFTS:
        blocked = np.flatnonzero(np.isinf(shifts))
        if not len(blocked):
            break
        shifts[blocked[clearance.allows(aims[blocked] + sign * shift * np.eye(2)[axis], fov)]] = shift
    return shifts


def _keyframes(times: np.ndarray, aims: np.ndarray, fov: float) -> tuple[Keyframe, ...]:
    """Only the samples at which the speed changes, since a plan's camera moves evenly between its keyframes."""
    kept = np.ones(len(times), bool)
    kept[1:-1] = np.abs(np.diff(aims, 2, axis=0)).max(axis=1) > 1e-4
    # Yaw goes the short way between keyframes, so a long pan needs one in each quarter turn.
    kept[1:] |= np.diff(aims[:, 0] // 90) != 0
    rounded = np.r_[times[0], times[1:-1].round(3), times[-1]]
    return tuple(
        Keyframe(float(time), _rounded(wrap_yaw(yaw)), _rounded(pitch), fov)
        for time, (yaw, pitch) in zip(rounded[kept], aims[kept], strict=True)
    )


def _rounded(angle: np.ndarray) -> float:
    return round(float(angle), 2) + 0.0  # Adding zero turns -0.0 into 0.0.
