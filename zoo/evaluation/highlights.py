"""Mean average precision of highlights, against plans that people made."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pano360.coordinates import angle_between, to_vectors
from pano360.errors import InputError
from pano360.outputs import PathLike
from pano360.plan import Plan, Shot
from zoo.evaluation import cameras
from zoo.evaluation.cameras import Track
from zoo.evaluation.table import Table, distinct, mean_over_videos
from zoo.loading import ModelLike

COUNT = 15
LEAST_OVERLAP = 0.5
LARGEST_ANGLE = 30.0


def average_precision(track: Track, marked: Sequence[Shot], count: int = COUNT, angle: float = LARGEST_ANGLE) -> float:
    """The precision at each hit among a track's `count` best segments, summed, over the number of marked shots.

    Best first, a segment takes the free marked shot that it overlaps most, if they share half of the shorter one's
    time and, in the middle of that time, point within `angle` degrees of each other.
    """
    free, hits, total = list(marked), 0, 0.0
    for rank, index in enumerate(np.argsort(-track.scores, kind="stable")[:count], 1):
        (start, end), matches = track.spans[index], {}
        for shot in free:
            first, last = max(start, shot.start), min(end, shot.end)
            if last - first >= LEAST_OVERLAP * min(end - start, shot.end - shot.start):
                view = shot.view_at((first + last) / 2)
                if angle_between(to_vectors(view.yaw, view.pitch), to_vectors(*track.views[index])) <= angle:
                    matches[shot] = last - first
        if matches:
            free.remove(max(matches, key=matches.__getitem__))
            hits += 1
            total += hits / rank
    return total / len(marked)


def evaluate_highlights(
    annotations: PathLike,
    methods: Sequence[ModelLike] = (),
    videos: PathLike | None = None,
    predictions: Sequence[PathLike] = (),
    count: int = COUNT,
    angle: float = LARGEST_ANGLE,
    refine: bool = False,
    layout: str | None = None,
) -> Table:
    """The mean over videos and annotators, whose plans are `annotations/VIDEO/ANNOTATOR.json`.

    A folder of `predictions` holds another tool's plans, as `VIDEO.json`, ranked by score or else in their order.
    """
    cameras.check_request(methods, videos, predictions)
    marked: dict[str, list[Plan]] = {}
    for file in sorted(Path(annotations).glob("[!.]*/[!.]*.json")):
        marked.setdefault(file.parent.name, []).append(Plan.load(file))
    if not marked:
        raise InputError(
            f"{annotations} holds no plans. They belong at {Path(annotations, 'VIDEO', 'ANNOTATOR.json')}."
        )
    names = distinct([Path(folder).resolve().name for folder in predictions])
    found = {
        name: [[_track(Plan.load(Path(folder, f"{video}.json")))] for video in marked]
        for name, folder in zip(names, predictions, strict=True)
    }
    if methods and videos is not None:
        found.update(cameras.tracks(methods, cameras.find_videos(videos, list(marked), layout), refine, names))

    def figures(tracks: Sequence[Track], plans: Sequence[Plan]) -> dict[str, float]:
        return {"map": float(np.mean([average_precision(t, p.shots, count, angle) for t in tracks for p in plans]))}

    rows = {name: mean_over_videos(list(map(figures, tracks, marked.values()))) for name, tracks in found.items()}
    settings = {"top": count, "least time overlap": LEAST_OVERLAP, "largest angle": angle}
    return Table("highlights", len(marked), settings, rows)


def _track(plan: Plan) -> Track:
    views = [shot.view_at((shot.start + shot.end) / 2) for shot in plan.shots]
    return Track(
        np.array([(shot.start, shot.end) for shot in plan.shots]),
        np.array([(view.yaw, view.pitch) for view in views]),
        np.array([-np.inf if shot.score is None else shot.score for shot in plan.shots]),
    )
