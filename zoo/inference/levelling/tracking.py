"""The tilt of a camera that moves. Its turns from frame to frame carry the up direction between the model's looks."""

import bisect
import functools
from contextlib import closing

import cv2
import numpy as np

from pano360.coordinates import angle_between
from pano360.rendering.camera_motion import CameraMotion, Turn
from pano360.rendering.shake import WINDOW, shake_at
from pano360.segments.playback import play
from pano360.source import Source
from pano360.source.decoding import SLACK, DecodedFrame
from pano360.source.tilt import Tilt, level_frame
from pano360.support.progress import progress
from zoo.inference.levelling import lines
from zoo.inference.levelling.estimate import Estimate, pooled
from zoo.inference.levelling.looking import UpFinder

_RATE = 10
"""Samples a second of a tilt. It holds only slow motion."""
_LEAST_DRIFT = 1e-4
"""Square degrees from one look to the next, which keep the smoother's equations well conditioned."""


def tracked_tilt(source: Source, finder: UpFinder, start: float, end: float) -> Tilt:
    """The tilt from `start` to `end`, for which every frame is decoded. Each of the source's shots is judged alone."""
    motion, shot, tilts = CameraMotion(source), _ShotTracker(source, finder), []
    with (
        closing(play(source.track, start, end, skim=False)) as stream,
        progress("Levelling", end - start, unit="s") as bar,
    ):
        for shown in stream:
            if shown.is_cut and shot.has_frames:
                tilts.append(shot.tilt(shown.frame.time))
                shot = _ShotTracker(source, finder)
            shot.add(shown.frame, motion.turn_to(shown.frame.picture))
            bar.update(shown.until - start - bar.n)
    tilts.append(shot.tilt(end))
    return Tilt(np.concatenate([each.times for each in tilts]), np.concatenate([each.matrices for each in tilts]))


class _ShotTracker:
    """Collects one shot. Looks are kept in the sphere of its first frame, where up holds still but for drift."""

    def __init__(self, source: Source, finder: UpFinder) -> None:
        self._source, self._finder, self._settings = source, finder, finder.settings
        self._times: list[float] = []
        self._turns: list[Turn | None] = []
        self._orientations: list[np.ndarray] = []
        """For each frame, the rotation from the first frame's sphere to its own."""
        self._drifts: list[float] = []
        """For each frame, the variance that this rotation has gained."""
        self._looks: dict[int, Estimate] = {}
        """By the number of their frame."""

    @property
    def has_frames(self) -> bool:
        return bool(self._times)

    def add(self, frame: DecodedFrame, turn: Turn | None) -> None:
        """Take the next frame, and the turn since the last if that is known."""
        if not self.has_frames:
            turn, orientation, drift = None, np.eye(3), 0.0
        elif turn is None:
            orientation = self._orientations[-1]
            drift = self._drifts[-1] + self._settings.blind_drift * (frame.time - self._times[-1])
        else:
            orientation = _matrix(turn.vector) @ self._orientations[-1]
            drift = self._drifts[-1] + self._settings.drift * turn.angle
        self._times.append(frame.time)
        self._turns.append(turn)
        self._orientations.append(orientation)
        self._drifts.append(drift)

        last = next(reversed(self._looks), None)
        if last is None or frame.time - self._times[last] > self._settings.look_seconds - SLACK:
            expected = None if last is None else self._looks[last].turned(orientation)
            estimate = self._finder.look(self._source.present(frame.picture, lines.SIZE), expected)
            self._looks[len(self._times) - 1] = estimate.turned(orientation.T)

    def tilt(self, end: float) -> Tilt:
        """The shot's tilt, which holds until `end`. It is none unless some look shows one beyond doubt."""
        drifts = np.array([self._drifts[index] for index in self._looks])
        smoothed = pooled(list(self._looks.values()), functools.partial(_random_walk_mean, np.diff(drifts)))
        as_seen = (each.turned(self._orientations[index]) for index, each in zip(self._looks, smoothed, strict=True))
        if not any(estimate.is_tilted(self._settings) for estimate in as_seen):
            return Tilt(np.array([self._times[0], end]), np.array([np.eye(3)] * 2))

        times = np.array(self._times)
        samples = np.unique([*np.searchsorted(times, np.arange(times[0], times[-1], 1 / _RATE)), len(times) - 1])
        axes = np.transpose([each.up for each in smoothed])
        steady_ups = np.column_stack([np.interp(times[samples], times[list(self._looks)], axis) for axis in axes])
        ups = [self._without_shake(index) @ up for index, up in zip(samples, steady_ups, strict=True)]
        matrices = _level_frames(ups / np.linalg.norm(ups, axis=1, keepdims=True))
        return Tilt(np.r_[times[samples], end], np.array([*matrices, matrices[-1]]))

    def _without_shake(self, index: int) -> np.ndarray:
        """A frame's orientation less what a steady shot cancels, which would otherwise be cancelled twice."""
        first, stop = (bisect.bisect(self._times, self._times[index] + reach) for reach in (-WINDOW, WINDOW))
        shake = shake_at(index - first, self._times[first:stop], self._turns[first:stop])
        return _matrix(-shake) @ self._orientations[index]


def _random_walk_mean(drifts: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The Kalman smoother of a random walk whose steps have the variances `drifts` (n - 1,), as one banded system."""
    from scipy.linalg import solve_banded  # Slow to import, which level footage need not pay.

    ties = 1 / (drifts + _LEAST_DRIFT)
    before, after = np.r_[0, ties], np.r_[ties, 0]
    return solve_banded((1, 1), np.array([-before, weights + before + after, -after]), weights[:, None] * values)


def _level_frames(ups: np.ndarray) -> list[np.ndarray]:
    """A `Tilt` matrix for each up direction. Each is the least turn from the last, so the sphere never spins."""
    frames = [level_frame(ups[0])]
    for up in ups[1:]:
        last = frames[-1][:, 1]
        axis = np.cross(last, up)
        frames.append(_matrix(axis / (np.linalg.norm(axis) or 1) * angle_between(last, up)) @ frames[-1])
    return frames


def _matrix(vector: np.ndarray) -> np.ndarray:
    """The rotation (3, 3) about a vector, by as many degrees as it is long."""
    return cv2.Rodrigues(np.radians(vector))[0]
