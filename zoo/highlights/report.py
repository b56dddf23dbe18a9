"""The report: one self-contained HTML page that shows why each shot was chosen."""

import base64
from collections.abc import Sequence
from importlib import resources
from typing import Any

import cv2
import jinja2
import numpy as np

from pano360.coordinates import to_angles
from pano360.plan import Plan, Shot
from pano360.projection import project
from pano360.rectilinear import View, view_to_sphere
from pano360.rendering.overlay import overlay
from pano360.shapes import parse_aspect
from pano360.source import Source
from pano360.support.outputs import PathLike
from pano360.support.provenance import Mark, marked_file
from pano360.writing import encode_picture
from zoo.highlights.findings import Pick
from zoo.highlights.reel_files import REPORT

PANORAMA = (1536, 768)
MAP = (640, 320)


def write_report(
    out: PathLike, source: Source, plan: Plan, path: Sequence[Pick], takes: Sequence[Sequence[Pick]]
) -> None:
    """`path` has the view of every segment, and `takes` the picks behind each of the plan's shots."""
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["clock"] = _clock
    template = environment.from_string(resources.files(__package__).joinpath("report.html").read_text("utf-8"))
    shot_numbers = {pick.segment.start: number for number, take in enumerate(takes, 1) for pick in take}
    scores = np.array([pick.score for pick in path])
    heights = 8 + 92 * (scores - scores.min()) / np.ptp(scores) if np.ptp(scores) else np.full(len(path), 100.0)
    aspect = parse_aspect(plan.aspect)
    page = template.generate(
        name=source.path.name,
        plan=plan,
        bars=[(pick, height, shot_numbers.get(pick.segment.start)) for pick, height in zip(path, heights, strict=True)],
        cards=(_card(source, shot, take, aspect) for shot, take in zip(plan.shots, takes, strict=True)),
    )
    mark = Mark.of(REPORT, [source.path])
    with marked_file(out, mark) as partial, partial.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(page)


def _card(source: Source, shot: Shot, take: Sequence[Pick], aspect: float) -> dict[str, Any]:
    segment = max(take, key=lambda pick: pick.score).segment
    time = float(np.clip((segment.start + segment.end) / 2, shot.start, shot.end))
    view, panorama = shot.view_at(time), source.picture(time, PANORAMA)
    thumbnail = project(panorama, view.yaw, view.pitch, view.fov, size=(round(MAP[1] * aspect), MAP[1]))
    small = cv2.resize(panorama, MAP, interpolation=cv2.INTER_AREA)
    heat = segment.heat - np.median(segment.heat)
    shaded = overlay(small, np.maximum(heat, 0) / max(heat.max(), 1e-6))
    return {
        "shot": shot,
        "time": time,
        "view": view,
        "thumbnail": _data_url(thumbnail),
        "map": _data_url(shaded),
        "window": _outline(view, aspect),
    }


def _outline(view: View, aspect: float) -> str:
    """An SVG path of the view's border, in yaw and downward pitch, that lifts the pen at the seam."""
    along, edge = np.linspace(-1, 1, 33), np.ones(33)
    x, y = np.concatenate([along, edge, -along, -edge]), np.concatenate([-edge, along, edge, -along])
    yaws, pitches = to_angles(view_to_sphere(x, y, view.yaw, view.pitch, view.fov, aspect))
    lifted = np.abs(np.diff(yaws, prepend=np.inf)) > 180
    points = zip(lifted, yaws, pitches, strict=True)
    return "".join(f"{'M' if lift else 'L'}{yaw:.1f} {-pitch:.1f}" for lift, yaw, pitch in points)


def _data_url(image: np.ndarray) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(encode_picture(image, quality=82)).decode()


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"
