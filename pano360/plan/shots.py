"""A shot: a part of a source, and the path of the camera through it."""

import bisect
from dataclasses import dataclass
from pathlib import Path

from pano360.coordinates import wrap_yaw
from pano360.errors import InputError
from pano360.layouts.layout import Layout
from pano360.plan.strict_json import boolean_of, number_of, text_of, within
from pano360.rectilinear import View


@dataclass(frozen=True)
class Keyframe:
    """The view at a time in the source. The angles are those of `View`."""

    time: float
    yaw: float
    pitch: float
    fov: float
    roll: float = 0.0

    def __post_init__(self) -> None:
        store_numbers(self, "time", "yaw", "pitch", "fov", "roll")
        if not -90 <= self.pitch <= 90:
            raise InputError(f'"pitch" is {self.pitch:g}, and must lie from -90 to 90.')
        if not 0 < self.fov < 180:
            raise InputError(f'"fov" is {self.fov:g}, and must lie above 0 and below 180.')


@dataclass(frozen=True)
class Shot:
    """A source from `start` up to `end`, in seconds, seen along a camera path.

    `source` and `layout` are the shot's own, if it has them. `Plan.source_of` and `Plan.layout_of` give what holds.
    With `steady`, the renderer cancels the camera's shake around the path.
    """

    start: float
    end: float
    path: tuple[Keyframe, ...]
    score: float | None = None
    source: Path | None = None
    layout: str | None = None
    steady: bool = False

    def __post_init__(self) -> None:
        store_numbers(self, "start", "end")
        if self.score is not None:
            store_numbers(self, "score")
        object.__setattr__(self, "path", tuple(self.path))
        if self.source is not None:
            object.__setattr__(self, "source", Path(self.source))
        check_layout(self.layout)
        object.__setattr__(self, "steady", boolean_of(self.steady, "steady"))
        if self.start < 0:
            raise InputError(f'"start" is {self.start:g}, and cannot be negative.')
        if self.end <= self.start:
            raise InputError(f'"end" is {self.end:g}, and must come after "start", {self.start:g}.')
        if not self.path:
            raise InputError('"path" is empty, and needs at least one keyframe.')
        for number, (before, after) in enumerate(zip(self.path, self.path[1:], strict=False), 2):
            if after.time <= before.time:
                raise InputError(f'"time" of keyframe {number} is {after.time:g}, and must come after {before.time:g}.')

    def view_at(self, time: float) -> View:
        """The view at a time: linear between keyframes, yaw and roll the short way, and held outside them."""
        index = bisect.bisect_right(self.path, time, key=lambda keyframe: keyframe.time)
        before = self.path[max(index - 1, 0)]
        after = self.path[min(index, len(self.path) - 1)]
        share = 0.0 if before is after else (time - before.time) / (after.time - before.time)
        return View(
            yaw=_angle_between(before.yaw, after.yaw, share),
            pitch=before.pitch + share * (after.pitch - before.pitch),
            fov=before.fov + share * (after.fov - before.fov),
            roll=_angle_between(before.roll, after.roll, share),
        )


def check_layout(name: str | None) -> None:
    """Refuse a "layout" field that is given and names no layout."""
    if name is not None:
        within('"layout"', Layout.parse, text_of(name, "layout"))


def store_numbers(record: object, *keys: str) -> None:
    """Check these fields of a frozen dataclass, and keep them as Python floats."""
    for key in keys:
        object.__setattr__(record, key, number_of(getattr(record, key), key))


def _angle_between(start: float, end: float, share: float) -> float:
    """The angle, in [-180, 180), that lies a share of the short way from one to another."""
    # Half a turn goes the positive way, also when typed as decimals whose difference is not quite 180.
    turn = -float(wrap_yaw(round(start - end, 9))) if start != end else 0.0
    angle = start + share * turn
    return angle if -180 <= angle < 180 else float(wrap_yaw(angle))
