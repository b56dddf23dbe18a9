"""Whether a camera keeps a labelled subject wholly in frame, and how calmly it moves."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pano360.coordinates import angle_between, rotation, to_vectors
from pano360.errors import InputError
from pano360.plan import Plan
from pano360.rectilinear import View
from pano360.shapes import parse_aspect
from pano360.support.outputs import PathLike
from tfrecords.gaze.table import read_table
from zoo.evaluation import cameras
from zoo.evaluation.table import Table, distinct, mean_over_videos
from zoo.highlights.job import find_highlights
from zoo.models.loading import ModelLike, locate, name_of

RATE = 10
"""Samples of the camera's path a second."""
STILL_SPEED = 0.5
"""Degrees a second below which the camera counts as still."""


def holds(view: View, aspect: float, yaw: float, pitch: float, radius: float) -> bool:
    """Whether a disc on the sphere lies wholly inside a view: at least its radius inside each edge's plane."""
    right, up, forward = to_vectors(yaw, pitch) @ rotation(view.yaw, view.pitch, view.roll)
    halves = np.arctan(np.tan(np.radians(view.fov) / 2) / np.array([1, aspect]))
    inside = forward * np.sin(halves) - np.abs([right, up]) * np.cos(halves)
    return bool(inside.min() >= np.sin(np.radians(radius)))


def framing_scores(plan: Plan, discs: np.ndarray) -> dict[str, float]:
    """The figures of a plan of one source, given the subject's discs (n, 4): time, yaw, pitch and radius.

    `in_frame` is the share of the discs, at times that the plan shows, that lie wholly in frame. `speed` and
    `acceleration` are the camera's means, in degrees and seconds, and `still` the share of the time that it holds.
    """
    aspect = parse_aspect(plan.aspect)
    held = [
        holds(shot.view_at(time), aspect, *disc)
        for time, *disc in discs
        for shot in plan.shots
        if shot.start <= time < shot.end
    ]
    speeds, accelerations = [], []
    for shot in plan.shots:
        views = [shot.view_at(time) for time in shot.start + np.arange(max(3, (shot.end - shot.start) * RATE)) / RATE]
        aims = np.array([to_vectors(view.yaw, view.pitch) for view in views])
        speeds.append(angle_between(aims[1:], aims[:-1]) * RATE)
        # The second difference less its part along the aim, which only keeps the path on the sphere.
        accelerations.append(
            np.degrees(np.linalg.norm(np.cross(np.diff(aims, 2, axis=0), aims[1:-1]), axis=1)) * RATE**2
        )
    speed = np.concatenate(speeds)
    return ({"in_frame": float(np.mean(held))} if held else {}) | {
        "speed": float(speed.mean()),
        "acceleration": float(np.concatenate(accelerations).mean()),
        "still": float(np.mean(speed < STILL_SPEED)),
        "cuts": len(plan.shots) - 1,
    }


def read_discs(file: PathLike) -> dict[str, np.ndarray]:
    """Each video's discs, from a CSV with the columns file, time, yaw, pitch and radius."""
    discs = {}
    for name, rows in read_table(Path(file), extra="radius").items():
        if np.isnan(rows.points.time).any():
            raise InputError(f"{file}, line {rows.lines[np.isnan(rows.points.time)][0]}: time is missing.")
        discs[name] = np.column_stack([rows.points.time, rows.points.yaw, rows.points.pitch, rows.extra])
    return discs


def evaluate_framing(
    annotations: PathLike,
    methods: Sequence[ModelLike] = (),
    videos: PathLike | None = None,
    predictions: Sequence[PathLike] = (),
    aspect: str = "16:9",
    layout: str | None = None,
) -> Table:
    """The mean of `framing_scores` over videos. A model reframes each whole video, as `zoo.highlight --all` does.

    A folder of `predictions` holds plans, as `VIDEO.json`, which are scored at their own aspect.
    """
    cameras.check_request(methods, videos, predictions)
    for method in methods:
        if isinstance(method, str | Path):
            locate(method)
    discs = read_discs(annotations)
    plans = [[Plan.load(Path(folder, f"{Path(video).stem}.json")) for video in discs] for folder in predictions]
    if methods and videos is not None:
        files = [source.path for source in cameras.find_videos(videos, list(discs), layout)]
        options: dict[str, Any] = {"everything": True, "aspect": aspect, "layout": layout}
        plans += [[find_highlights(file, method, **options) for file in files] for method in methods]
    names = distinct([*(Path(folder).resolve().name for folder in predictions), *map(name_of, methods)])
    rows = {
        name: mean_over_videos(list(map(framing_scores, each, discs.values(), strict=True)))
        for name, each in zip(names, plans, strict=True)
    }
    return Table("framing", len(discs), {"aspect": aspect} if methods else {}, rows)
