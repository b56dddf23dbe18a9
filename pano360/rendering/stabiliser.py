"""Turning each view with the camera's shake, so that the surroundings hold still in it."""

import bisect
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from pano360.coordinates import rotation, to_orientation
from pano360.coverage import OUTSIDE
from pano360.layouts.layout import Layout
from pano360.rectilinear import View, view_to_sphere
from pano360.rendering.camera_motion import CameraMotion, Turn
from pano360.rendering.shake import WINDOW, shake_at
from pano360.source.decoding import DecodedFrame
from pano360.source.opening import Source

MAX_CORRECTION = 4.0
"""The most degrees by which a steady shot's view is turned from its path, about all axes together."""

_MAX_SHARE_OF_VIEW = 0.25
"""Nor is it turned by more than this share of its shorter side, so that what rides with the camera stays in frame."""
_MAX_WAITING_BYTES = 800 << 20
"""For decoded frames that wait for those after them: about a second of 5.7K. Larger frames look less far ahead."""

_SHARES = np.linspace(0, 1, 33)
"""The shares of a correction that are tried at a partial panorama's edge."""
_SIDE = np.linspace(-1, 1, 33)
_END = np.ones_like(_SIDE)
_OUTLINE = 1.003 * np.hstack([[_SIDE, -_END], [_SIDE, _END], [-_END, _SIDE], [_END, _SIDE]])
"""Places x and y (2, n) just outside a view's four sides."""


@dataclass(frozen=True)
class ReelFrame:
    """One frame of a reel, before its view is sampled.

    Attributes:
        time: Seconds in the source.
        frame: What is on screen there. Consecutive frames of the reel share it while it is held.
        shot: The place of its shot in the plan.
    """

    time: float
    frame: DecodedFrame
    view: View
    shot: int


def stabilised(reel_frames: Iterable[ReelFrame], source: Source, aspect: float) -> Iterator[ReelFrame]:
    """Takes that follow each other in a source, each with its view corrected. A still camera's come back as they are.

    Each frame of the reel waits for the `WINDOW` seconds after it, so no frame is decoded twice.

    Args:
        aspect: The views' width over their height.
    """
    layout = source.sphere or Layout()
    for planned, shake in _with_shake(reel_frames, source):
        yield replace(planned, view=corrected(planned.view, shake, layout, aspect)) if shake.any() else planned


def corrected(view: View, shake: np.ndarray, layout: Layout, aspect: float) -> View:
    """A view turned by a rotation vector in degrees, as far as the limits and the picture's edges allow."""
    shorter_side = 2 * np.degrees(np.arctan(np.tan(np.radians(view.fov) / 2) / max(aspect, 1)))
    limit = min(MAX_CORRECTION, _MAX_SHARE_OF_VIEW * shorter_side)
    vector = np.radians(shake) * min(1, limit / np.linalg.norm(shake))
    if not layout.coverage.is_full:
        vector *= _covered_share(view, vector, layout, aspect)
        if not vector.any():
            return view
    yaw, pitch, roll = to_orientation(cv2.Rodrigues(vector)[0] @ rotation(view.yaw, view.pitch, view.roll))
    return View(float(yaw), float(pitch), view.fov, float(roll))


def _covered_share(view: View, vector: np.ndarray, layout: Layout, aspect: float) -> float:
    """The largest share of a rotation vector, in radians, up to which a view's outline stays within the picture."""
    outline = view_to_sphere(_OUTLINE[0], _OUTLINE[1], view.yaw, view.pitch, view.fov, aspect, view.roll)
    turned = np.stack([cv2.Rodrigues(share * vector)[0] @ outline.T for share in _SHARES], axis=1)
    _, rows = layout.locate(turned, (360, 180))
    is_covered = np.logical_and.accumulate((rows > OUTSIDE / 2).all(axis=1))
    # A view that the plan itself points over the edge is left as it is, or the edge would shake in it.
    return float(_SHARES[is_covered].max(initial=0))


def _with_shake(reel_frames: Iterable[ReelFrame], source: Source) -> Iterator[tuple[ReelFrame, np.ndarray]]:
    """Each frame of the reel, and `shake_at` its frame."""
    motion = CameraMotion(source)
    times: list[float] = []
    turns: list[Turn | None] = []
    waiting: deque[ReelFrame] = deque()

    def release() -> tuple[ReelFrame, np.ndarray]:
        planned = waiting.popleft()
        while times[0] < planned.frame.time - WINDOW:
            del times[0], turns[0]
        return planned, shake_at(bisect.bisect_left(times, planned.frame.time), times, turns)

    for planned in reel_frames:
        if not times or planned.frame.time > times[-1]:
            times.append(planned.frame.time)
            turns.append(motion.turn_to(planned.frame.picture))
        waiting.append(planned)
        frame_bytes = sum(plane.buffer_size for plane in planned.frame.picture.planes)
        while waiting and (planned.time - waiting[0].time >= WINDOW or len(waiting) * frame_bytes > _MAX_WAITING_BYTES):
            yield release()
    while waiting:
        yield release()
