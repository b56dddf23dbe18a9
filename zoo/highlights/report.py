"""The report: one HTML page that plays the reel, shows why each shot was chosen, and how to choose otherwise."""

import base64
import shlex
import urllib.parse
from collections.abc import Iterable, Sequence
from importlib import resources
from typing import Any

import cv2
import jinja2
import numpy as np

from pano360.coordinates import to_angles
from pano360.glimpses import ASPECT
from pano360.projection import project
from pano360.rectilinear import View, view_to_sphere
from pano360.rendering.overlay import overlay
from pano360.shapes import parse_aspect, refit_fov
from pano360.source.tilt import Tilt
from pano360.support.provenance import Mark, marked_file
from pano360.writing import encode_picture
from zoo.highlights.findings import Pick, PlannedShot
from zoo.highlights.inputs import Inputs
from zoo.highlights.planner import Outcome
from zoo.highlights.reel_files import REPORT, ReelFiles

PANORAMA = (1536, 768)
MAP = (720, 360)
LOSER_HEIGHT = 135
MOST_CARDS, MOST_BARS, MOST_LOSERS = 24, 240, 4
"""These keep the page small however long the footage is."""


def write_report(files: ReelFiles, inputs: Inputs, outcome: Outcome) -> None:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["clock"] = _clock
    template = environment.from_string(resources.files(__package__).joinpath("report.html").read_text("utf-8"))

    aspect, numbered = parse_aspect(outcome.plan.aspect), list(enumerate(outcome.shots, 1))
    shown = sorted(sorted(numbered, key=lambda item: -(item[1].shot.score or 0))[:MOST_CARDS], key=lambda item: item[0])
    shot_numbers = {(pick.file, pick.segment.start): number for number, each in numbered for pick in each.picks}
    losers = [pick for pick in outcome.picks if (pick.file, pick.segment.start) not in shot_numbers]
    losers.sort(key=lambda pick: -pick.score)
    page = template.generate(
        name=", ".join(path.resolve().name for path in inputs.given[:3]) + (" and more" if inputs.given[3:] else ""),
        reel=urllib.parse.quote(files.reel.name, errors="surrogateescape"),
        is_video=files.reel.suffix.lower() not in (".jpg", ".jpeg", ".png"),
        plan=outcome.plan,
        seconds=sum(pick.segment.end - pick.segment.start for pick in outcome.picks),
        left_out=inputs.left_out,
        bars=_bars(outcome.picks, shot_numbers, inputs),
        cards=(_card(number, each, inputs, outcome.tilts[each.file], aspect) for number, each in shown),
        hidden=len(numbered) - len(shown),
        losers=[_loser(pick, inputs, outcome.tilts[pick.file], aspect) for pick in losers[:MOST_LOSERS]],
    )
    mark = Mark.of(REPORT, outcome.plan.sources)
    with marked_file(files.report, mark) as partial, partial.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(page)


def _bars(picks: Sequence[Pick], shot_numbers: dict[tuple[int, float], int], inputs: Inputs) -> list[dict[str, Any]]:
    """A bar for each segment or, in long footage, for the best of a few. A segment in the reel comes first."""
    scores = np.array([pick.score for pick in picks])
    heights = 8 + 92 * (scores - scores.min()) / np.ptp(scores) if np.ptp(scores) else np.full(len(picks), 100.0)
    numbers = [shot_numbers.get((pick.file, pick.segment.start)) for pick in picks]
    bars = []
    for group in np.array_split(np.arange(len(picks)), min(len(picks), MOST_BARS)):
        best = max(group.tolist(), key=lambda index: (numbers[index] is not None, scores[index]))
        pick = picks[best]
        title = f"{inputs.sources[pick.file].path.name} {_clock(pick.segment.start)}: {pick.score:.2f}"
        bars.append({"height": heights[best], "number": numbers[best], "title": title})
    return bars


def _card(number: int, planned: PlannedShot, inputs: Inputs, tilt: Tilt, aspect: float) -> dict[str, Any]:
    shot, source = planned.shot, inputs.sources[planned.file]
    time = planned.runners_up[0][0] if planned.runners_up else (shot.start + shot.end) / 2
    view, panorama = shot.view_at(time), source.picture(time, PANORAMA)
    size = round(MAP[1] * aspect * 0.75), round(MAP[1] * 0.75)
    thumbnail = project(panorama, view.yaw, view.pitch, view.fov, size, view.roll)
    small = cv2.resize(panorama, MAP, interpolation=cv2.INTER_AREA)
    if not planned.runners_up:
        heat = tilt.unlevelled(max(planned.picks, key=lambda pick: pick.score).segment.heat, time)
        small = overlay(small, np.maximum(heat - np.median(heat), 0) / max(heat.max() - np.median(heat), 1e-6))
    aims = [shot.view_at(each) for each in np.linspace(shot.start, shot.end, 60)]
    return {
        "number": number,
        "name": source.path.name,
        "shot": shot,
        "time": time,
        "view": view,
        "thumbnail": _data_url(thumbnail),
        "map": _data_url(small),
        "window": _outline(view, aspect),
        "path": _svg_path([aim.yaw for aim in aims], [aim.pitch for aim in aims]),
        "runners_up": [
            {
                "yaw": yaw,
                "pitch": pitch,
                "option": f"--follow {_when(inputs, planned.file, seen)} {yaw:.0f} {pitch:.0f}",
            }
            for seen, yaw, pitch in planned.runners_up
        ],
    }


def _loser(pick: Pick, inputs: Inputs, tilt: Tilt, aspect: float) -> dict[str, Any]:
    """A moment that is not in the reel, seen at its start, which is the cheapest frame of it to decode."""
    segment, source, (yaw, pitch, fov) = pick.segment, inputs.sources[pick.file], pick.view
    size = round(LOSER_HEIGHT * aspect), LOSER_HEIGHT
    panorama = tilt.levelled(source.picture(segment.start, MAP), segment.start)
    picture = project(panorama, yaw, pitch, refit_fov(fov, ASPECT, aspect), size=size)
    option = f"--include {_when(inputs, pick.file, (segment.start + segment.end) / 2)}"
    return {"thumbnail": _data_url(picture), "score": pick.score, "option": option}


def _when(inputs: Inputs, file: int, time: float) -> str:
    """A time as the options take it, quoted for a shell."""
    return shlex.quote(f"{inputs.sources[file].path}@{time:.1f}") if len(inputs.sources) > 1 else f"{time:.1f}"


def _outline(view: View, aspect: float) -> str:
    """An SVG path of the view's border."""
    along, edge = np.linspace(-1, 1, 33), np.ones(33)
    x, y = np.concatenate([along, edge, -along, -edge]), np.concatenate([-edge, along, edge, -along])
    return _svg_path(*to_angles(view_to_sphere(x, y, view.yaw, view.pitch, view.fov, aspect, view.roll)))


def _svg_path(yaws: Sequence[float] | np.ndarray, pitches: Iterable[float]) -> str:
    """A path in yaw and downward pitch that lifts the pen at the seam."""
    lifted = np.abs(np.diff(yaws, prepend=np.inf)) > 180
    points = zip(lifted, yaws, pitches, strict=True)
    return "".join(f"{'M' if lift else 'L'}{yaw:.1f} {-pitch:.1f}" for lift, yaw, pitch in points)


def _data_url(image: np.ndarray) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(encode_picture(image, quality=78)).decode()


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"
