"""The plan and its file: which parts of which sources to show, and where the camera looks."""

import hashlib
import json
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pano360.errors import InputError
from pano360.plan.shots import Keyframe, Shot, check_layout, store_numbers
from pano360.plan.strict_json import check_keys, list_of, quoted, read_json, text_of, within
from pano360.shapes import parse_aspect
from pano360.support.outputs import PathLike, atomic_file

VERSION = 2
"""The version that is written. Version 1 is read too."""
REEL_LOUDNESS = -20.0
"""A good `Plan.loudness`, in LUFS: loud enough for a phone, and with room for the peaks of everyday sound."""


@dataclass(frozen=True)
class Plan:
    """Shots in the order in which they are shown.

    Attributes:
        source: The source of every shot, or None if there are several. Each shot then has its own.
        aspect: The shape for which each `fov` holds.
        layout: That of the shots that name none. A shot of another source than the plan's does not take it.
        loudness: The LUFS to which each shot's sound is brought, or None to leave it as it was recorded.

    Example:
        Plan("trip.mp4", [Shot(10, 15, path)])
        Plan(None, [Shot(10, 15, path, source="a.mp4"), Shot(0, 5, path, source="b.mp4")], loudness=REEL_LOUDNESS)
    """

    source: Path | None
    shots: tuple[Shot, ...]
    aspect: str = "16:9"
    layout: str | None = None
    loudness: float | None = None

    def __post_init__(self) -> None:
        if self.source is not None:
            object.__setattr__(self, "source", Path(self.source))
        object.__setattr__(self, "shots", tuple(self.shots))
        if not self.shots:
            raise InputError('"shots" is empty, and needs at least one shot.')
        within('"aspect"', parse_aspect, text_of(self.aspect, "aspect"))
        check_layout(self.layout)
        if self.loudness is not None:
            store_numbers(self, "loudness")
            if not -40 <= self.loudness <= -10:
                raise InputError(f'"loudness" is {self.loudness:g}, and must lie from -40 to -10 LUFS.')
        self._settle_sources()

    def _settle_sources(self) -> None:
        """Make `source` the one source of all shots or, if there are several, name one on every shot."""
        for number, shot in enumerate(self.shots, 1):
            if shot.source is None and self.source is None:
                raise InputError(f'shot {number}: "source" is missing. Give it on the shot, or at the top for all.')
        sources = self.sources
        if self.source is not None and sources != (self.source,):
            shots = tuple(
                replace(shot, source=self.source_of(shot), layout=self.layout_of(shot)) for shot in self.shots
            )
            object.__setattr__(self, "shots", shots)
            object.__setattr__(self, "layout", None)
        object.__setattr__(self, "source", sources[0] if len(sources) == 1 else None)

    @property
    def sources(self) -> tuple[Path, ...]:
        """Each source once, in the order in which they first appear."""
        return tuple(dict.fromkeys(map(self.source_of, self.shots)))

    @property
    def duration(self) -> float:
        """The reel's length in seconds."""
        return sum(shot.end - shot.start for shot in self.shots)

    def source_of(self, shot: Shot) -> Path:
        """The file that one of the plan's shots shows."""
        source = shot.source or self.source
        assert source is not None
        return source

    def layout_of(self, shot: Shot) -> str | None:
        """The layout in which one of the plan's shots is read, or None if the file is to say."""
        is_of_another_source = self.source is not None and self.source_of(shot) != self.source
        return shot.layout or (None if is_of_another_source else self.layout)

    @classmethod
    def load(cls, path: PathLike) -> Plan:
        """Read a plan file. A mistake raises `InputError`, naming the shot and the field."""
        path = Path(path)
        return within(str(path), _parse_plan, read_json(path), path.resolve().parent)

    def save(self, path: PathLike, *, replaceable: bool = False) -> None:
        """Write the plan, whole or not at all. Only a `replaceable` one passes `check_replaceable`, until edited."""
        with atomic_file(path) as partial:
            partial.write_text(self.to_json(path, replaceable=replaceable), encoding="utf-8")

    def to_json(self, path: PathLike, *, replaceable: bool = False) -> str:
        """The text that `save` writes at `path`, one keyframe to a line."""
        folder = Path(path).resolve().parent
        is_source_needed = any(shot.source is None for shot in self.shots)
        head = _given(
            version=VERSION,
            source=_name_from(folder, self.source) if is_source_needed else None,
            aspect=self.aspect,
            layout=self.layout,
            loudness=self.loudness,
        )
        shots = [_shot_fields(shot, folder) for shot in self.shots]
        if replaceable:
            head["checksum"] = checksum(head | {"shots": shots})
        lines = [f"  {_members({key: value})}" for key, value in head.items()]
        lines.append('  "shots": [\n' + ",\n".join(map(_shot_text, shots)) + "\n  ]")
        text = "{\n" + ",\n".join(lines) + "\n}\n"
        # A file name that is not UTF-8 holds lone surrogates, which JSON can carry as escapes.
        return text.encode("utf-8", "backslashreplace").decode("utf-8")


def checksum(data: dict[str, Any]) -> str:
    """A digest of a plan file's values, whatever their order and spacing."""
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:16]


def _given(**fields: Any) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}


def _name_from(folder: Path, source: Path | None) -> str | None:
    """How a plan in `folder` names a source."""
    if source is None:
        return None
    source = source.parent.resolve() / source.name
    # A relative name survives moving a project folder; one that climbs far out of it would not.
    if source.is_relative_to(folder.parent) and folder.parent != Path(folder.anchor):
        source = Path(os.path.relpath(source, folder))
    return source.as_posix()


def _shot_fields(shot: Shot, folder: Path) -> dict[str, Any]:
    rolls = any(key.roll for key in shot.path)
    path = [
        _given(time=key.time, yaw=key.yaw, pitch=key.pitch, roll=key.roll if rolls else None, fov=key.fov)
        for key in shot.path
    ]
    return _given(
        source=_name_from(folder, shot.source),
        layout=shot.layout,
        start=shot.start,
        end=shot.end,
        score=shot.score,
        steady=shot.steady or None,
        path=path,
    )


def _shot_text(fields: dict[str, Any]) -> str:
    head = _members({key: value for key, value in fields.items() if key != "path"})
    keyframes = ",\n".join(f"      {json.dumps(keyframe)}" for keyframe in fields["path"])
    return f'    {{{head}, "path": [\n{keyframes}]}}'


def _members(fields: dict[str, Any]) -> str:
    """A JSON object without its braces."""
    return json.dumps(fields, ensure_ascii=False)[1:-1]


def _parse_plan(data: Any, folder: Path) -> Plan:
    version = data.get("version", VERSION) if isinstance(data, dict) else VERSION
    if isinstance(version, bool) or version not in (1, VERSION):
        raise InputError(f'"version" is {quoted(version)}, and this zoo360 reads only versions 1 and {VERSION}.')
    check_keys(data, ("version", "shots"), ("source", "aspect", "layout", "loudness", "checksum"))
    _check_version(data, version, "loudness")
    shots = [
        within(f"shot {number}", _parse_shot, shot, folder, version)
        for number, shot in enumerate(list_of(data, "shots"), 1)
    ]
    aspect = "16:9" if data.get("aspect") is None else data["aspect"]
    return Plan(_parse_source(data, folder), tuple(shots), aspect, data.get("layout"), data.get("loudness"))


def _parse_shot(data: Any, folder: Path, version: int) -> Shot:
    check_keys(data, ("start", "end", "path"), ("score", "source", "layout", "steady"))
    _check_version(data, version, "source", "layout", "steady")
    path = [
        within(f"keyframe {number}", _parse_keyframe, item, version)
        for number, item in enumerate(list_of(data, "path"), 1)
    ]
    source = _parse_source(data, folder)
    steady = data.get("steady", False)
    return Shot(data["start"], data["end"], tuple(path), data.get("score"), source, data.get("layout"), steady)


def _parse_keyframe(data: Any, version: int) -> Keyframe:
    check_keys(data, ("time", "yaw", "pitch", "fov"), ("roll",))
    _check_version(data, version, "roll")
    return Keyframe(**data)


def _parse_source(data: dict[str, Any], folder: Path) -> Path | None:
    return folder / text_of(data["source"], "source") if "source" in data else None


def _check_version(data: dict[str, Any], version: int, *new_keys: str) -> None:
    """Refuse fields that came with version 2 in a file that says 1, which older releases would try to read."""
    for key in new_keys:
        if version == 1 and key in data:
            raise InputError(f'"{key}" is not a field here in version 1. Write "version": 2 at the top.')
