"""The plan file: which parts of a source to show, and where the camera looks."""

import bisect
import hashlib
import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pano360.coordinates import wrap_yaw
from pano360.errors import InputError
from pano360.layouts.layout import Layout
from pano360.plan.strict_json import check_keys, list_of, quoted, read_json, text_of, within
from pano360.rectilinear import View
from pano360.shapes import parse_aspect
from pano360.support.outputs import PathLike, atomic_file

VERSION = 1


@dataclass(frozen=True)
class Keyframe:
    """The view at a time in the source."""

    time: float
    yaw: float
    pitch: float
    fov: float

    def __post_init__(self) -> None:
        _store_numbers(self, "time", "yaw", "pitch", "fov")
        if not -90 <= self.pitch <= 90:
            raise InputError(f'"pitch" is {self.pitch:g}, and must lie from -90 to 90.')
        if not 0 < self.fov < 180:
            raise InputError(f'"fov" is {self.fov:g}, and must lie above 0 and below 180.')


@dataclass(frozen=True)
class Shot:
    """The source from `start` up to `end`, in seconds, seen along a camera path."""

    start: float
    end: float
    path: tuple[Keyframe, ...]
    score: float | None = None

    def __post_init__(self) -> None:
        _store_numbers(self, "start", "end", *(() if self.score is None else ("score",)))
        object.__setattr__(self, "path", tuple(self.path))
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
        """The view at a time: linear between keyframes, yaw the short way, and held outside them."""
        index = bisect.bisect_right(self.path, time, key=lambda keyframe: keyframe.time)
        before, after = self.path[max(index - 1, 0)], self.path[min(index, len(self.path) - 1)]
        share = 0.0 if before is after else (time - before.time) / (after.time - before.time)
        # Half a turn goes to the right, also when typed as decimals whose difference is not quite 180.
        turn = -float(wrap_yaw(round(before.yaw - after.yaw, 9)))
        yaw = before.yaw + share * turn
        return View(
            yaw if -180 <= yaw < 180 else float(wrap_yaw(yaw)),
            before.pitch + share * (after.pitch - before.pitch),
            before.fov + share * (after.fov - before.fov),
        )


@dataclass(frozen=True)
class Plan:
    """Shots of one source, in the order in which they are shown. Their `fov` holds for `aspect`."""

    source: Path
    shots: tuple[Shot, ...]
    aspect: str = "16:9"
    layout: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "source", Path(self.source))
        object.__setattr__(self, "shots", tuple(self.shots))
        if not self.shots:
            raise InputError('"shots" is empty, and needs at least one shot.')
        within('"aspect"', parse_aspect, text_of(self.aspect, "aspect"))
        if self.layout is not None:
            within('"layout"', Layout.parse, text_of(self.layout, "layout"))

    @property
    def duration(self) -> float:
        """The reel's length in seconds."""
        return sum(shot.end - shot.start for shot in self.shots)

    @classmethod
    def load(cls, path: PathLike) -> "Plan":
        """Read a plan file. A mistake raises `InputError`, naming the shot and the field."""
        path = Path(path)
        return within(str(path), _parse_plan, read_json(path), path.resolve().parent)

    def save(self, path: PathLike, *, replaceable: bool = False) -> None:
        """Write the plan, whole or not at all. Only a `replaceable` one passes `check_replaceable`, until edited."""
        with atomic_file(path) as partial:
            partial.write_text(self.to_json(path, replaceable=replaceable), encoding="utf-8")

    def to_json(self, path: PathLike, *, replaceable: bool = False) -> str:
        """The text that `save` writes at `path`, one keyframe to a line."""
        folder, source = Path(path).resolve().parent, self.source.parent.resolve() / self.source.name
        # A relative name survives moving a project folder; one that climbs far out of it would not.
        if source.is_relative_to(folder.parent) and folder.parent != Path(folder.anchor):
            source = Path(os.path.relpath(source, folder))
        head = {"version": VERSION, "source": source.as_posix(), "aspect": self.aspect, "layout": self.layout}
        head = {key: value for key, value in head.items() if value is not None}
        shots = [
            {"start": shot.start, "end": shot.end}
            | ({} if shot.score is None else {"score": shot.score})
            | {"path": [asdict(keyframe) for keyframe in shot.path]}
            for shot in self.shots
        ]
        if replaceable:
            head["checksum"] = checksum(head | {"shots": shots})
        fields = "".join(f'  "{key}": {json.dumps(value, ensure_ascii=False)},\n' for key, value in head.items())
        body = json.dumps(shots)[1:-1].replace('{"time"', '\n      {"time"').replace('{"start"', '\n    {"start"')
        text = f'{{\n{fields}  "shots": [{body}\n  ]\n}}\n'.replace(", \n", ",\n")
        # A file name that is not UTF-8 holds lone surrogates, which JSON can carry as escapes.
        return text.encode("utf-8", "backslashreplace").decode("utf-8")


def checksum(data: dict[str, Any]) -> str:
    """A digest of a plan file's values, whatever their order and spacing."""
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:16]


def _parse_plan(data: Any, folder: Path) -> Plan:
    if isinstance(data, dict) and (isinstance(version := data.get("version", VERSION), bool) or version != VERSION):
        raise InputError(f'"version" is {quoted(version)}, and this zoo360 reads only "version": {VERSION}.')
    check_keys(data, ("version", "source", "shots"), ("aspect", "layout", "checksum"))
    shots = [within(f"shot {number}", _parse_shot, shot) for number, shot in enumerate(list_of(data, "shots"), 1)]
    aspect = "16:9" if data.get("aspect") is None else data["aspect"]
    return Plan(folder / text_of(data["source"], "source"), tuple(shots), aspect, data.get("layout"))


def _parse_shot(data: Any) -> Shot:
    check_keys(data, ("start", "end", "path"), ("score",))
    path = [within(f"keyframe {number}", _parse_keyframe, item) for number, item in enumerate(list_of(data, "path"), 1)]
    return Shot(data["start"], data["end"], tuple(path), data.get("score"))


def _parse_keyframe(data: Any) -> Keyframe:
    check_keys(data, ("time", "yaw", "pitch", "fov"))
    return Keyframe(**data)


def _store_numbers(record: object, *keys: str) -> None:
    """Check these fields of a frozen dataclass, and keep them as Python floats."""
    for key in keys:
        value = getattr(record, key)
        if (
            isinstance(value, bool)
            or not isinstance(value, int | float | np.integer | np.floating)
            or not -1e30 < value < 1e30
        ):
            raise InputError(f'"{key}" is {quoted(value)}, and must be a finite number, without quotes.')
        object.__setattr__(record, key, float(value))
