"""What a user asks of a reel beyond its length and shape: whom to follow, what to avoid and what to include."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pano360.errors import InputError
from pano360.source import Source
from pano360.source.decoding import SLACK
from pano360.source.tilt import Tilt

AVOID_RATE = 5
"""How many times a second a direction to avoid is placed in the levelled sphere."""


@dataclass(frozen=True)
class Instant:
    """A time in the source with this number."""

    file: int
    time: float


@dataclass(frozen=True)
class Steering:
    """Checked requests. Their directions are in the sphere as it is read.

    Attributes:
        follow: When the subject to follow is at `follow_direction`, a yaw and a pitch.
        include: Instants that are in the reel. That of `follow` is one.
        avoid: Yaws and pitches that are never in frame.
        fov: The horizontal field of view of every shot.
    """

    follow: Instant | None = None
    follow_direction: tuple[float, float] = (0.0, 0.0)
    include: tuple[Instant, ...] = ()
    avoid: tuple[tuple[float, float], ...] = ()
    fov: float | None = None

    @classmethod
    def of(
        cls,
        sources: Sequence[Source],
        follow: Sequence[Any] | None,
        include: Sequence[Any],
        avoid: Sequence[Sequence[Any]],
        fov: float | None,
    ) -> Steering:
        """Check the options of `ReelRequest` that have these names."""
        check_fov(fov)
        if isinstance(include, str | int | float):
            raise InputError(f"include takes a list of times, not {include!r}.")
        instants = tuple(_instant(when, sources, "--include") for when in include)
        directions = tuple(_direction(pair, "--avoid") for pair in avoid)
        if follow is None:
            return cls(include=instants, avoid=directions, fov=fov)
        if not isinstance(follow, Sequence) or isinstance(follow, str) or len(follow) not in (3, 4):
            raise InputError(f"--follow takes a time, a yaw and a pitch, not {follow!r}.")
        anchor = _instant(follow[0] if len(follow) == 3 else follow[:2], sources, "--follow")
        return cls(anchor, _direction(follow[-2:], "--follow"), (anchor, *instants), directions, fov)

    def avoided(self, tilt: Tilt, start: float, end: float) -> list[tuple[float, float]]:
        """Each yaw and pitch of the levelled sphere at which something to avoid lies, from `start` to `end`."""
        times = np.linspace(start, end, math.ceil((end - start) * AVOID_RATE) + 1)
        # The end may be a cut, after which the tilt is another.
        times = np.minimum(times, max(start, end - 2 * SLACK))
        return list(dict.fromkeys(tilt.levelled_direction(each, time) for each in self.avoid for time in times))


def check_fov(fov: float | None) -> None:
    if fov is not None and not 0 < fov < 180:
        raise InputError(f"fov must lie above 0 and below 180, not {fov}.")


def _direction(pair: Sequence[Any], option: str) -> tuple[float, float]:
    try:
        yaw, pitch = map(float, pair)
    except TypeError, ValueError:
        yaw = pitch = math.nan
    if not (abs(yaw) <= 180 and abs(pitch) <= 90):
        raise InputError(f"{option} takes a yaw from -180 to 180 and a pitch from -90 to 90, not {pair!r}.")
    return yaw, pitch


def _instant(when: Any, sources: Sequence[Source], option: str) -> Instant:
    """Read seconds, `[FILE@]TIME` with the time in seconds or as `[H:]M:S`, or a pair of a file and a time."""
    name, time = when if isinstance(when, tuple | list) and len(when) == 2 else str(when).rpartition("@")[::2]
    file = _file_number(os.fspath(name), sources, option)
    try:
        parts = [float(part) for part in str(time).split(":")]
        seconds = sum(part * 60**power for power, part in enumerate(reversed(parts)))
    except ValueError:
        raise InputError(f"{option} takes a time in seconds, or as minutes:seconds, not {time!r}.") from None
    source = sources[file]
    if not (0 <= seconds <= source.duration and min(parts) >= 0):
        raise InputError(f"{option} names {seconds:g} s, and {source.path} lasts {source.duration:.2f} s.")
    return Instant(file, min(seconds, source.duration - 1e-3))


def _file_number(name: str, sources: Sequence[Source], option: str) -> int:
    """The source with this path or, failing that, the one whose path ends with it."""
    if not name:
        if len(sources) > 1:
            raise InputError(f"There are several inputs, so {option} needs FILE@TIME, such as {sources[0].path}@12.")
        return 0
    path = Path(name)
    exact = [number for number, source in enumerate(sources) if source.path.resolve() == path.resolve()]
    ending = [number for number, source in enumerate(sources) if source.path.parts[-len(path.parts) :] == path.parts]
    if len(matches := exact or ending) != 1:
        problem = (
            "fits several inputs. Give more of its path" if matches else "is not among the inputs that can be read"
        )
        raise InputError(f"{option} names {name}, which {problem}.")
    return matches[0]
