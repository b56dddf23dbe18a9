"""Mean average precision of highlights, against plans that people made."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pano360.coordinates import angle_between, to_vectors
from pano360.errors import InputError
from pano360.plan import Plan, Shot
from pano360.support.outputs import PathLike
from zoo.evaluation import cameras
from zoo.evaluation.table import Table, distinct, mean_over_videos
from zoo.models.loading import ModelLike

COUNT = 15
LEAST_OVERLAP = 0.5
LARGEST_ANGLE = 30.0


def average_precision(
    predicted: Sequence[Shot], marked: Sequence[Shot], count: int = COUNT, angle: float = LARGEST_ANGLE
) -> float:
    """The precision at each hit among the `count` best predicted shots, summed, over the number of marked shots.

    Best first, a shot takes the free marked one that it overlaps most, if they share half of the shorter one's time
    and, in the middle of that time, point within `angle` degrees of each other. Shots with no score come last.
    """
    ranked = sorted(predicted, key=lambda shot: np.inf if shot.score is None else -shot.score)
    free, hits, total = list(marked), 0, 0.0
    for rank, guess in enumerate(ranked[:count], 1):
        matches = {}
        for shot in free:
            first, last = max(guess.start, shot.start), min(guess.end, shot.end)
            if last - first >= LEAST_OVERLAP * min(guess.end - guess.start, shot.end - shot.start):
                views = (one.view_at((first + last) / 2) for one in (guess, shot))
                if angle_between(*(to_vectors(view.yaw, view.pitch) for view in views)) <= angle:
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
    found: dict[str, list[list[Sequence[Shot]]]] = {
        name: [[Plan.load(Path(folder, f"{video}.json")).shots] for video in marked]
        for name, folder in zip(names, predictions, strict=True)
    }
    if methods and videos is not None:
        for name, tracks in cameras.tracks(methods, cameras.find_videos(videos, list(marked), layout), refine, names):
            found[name] = [[track.shots() for track in video] for video in tracks]

    def figures(reels: Sequence[Sequence[Shot]], plans: Sequence[Plan]) -> dict[str, float]:
        return {"map": float(np.mean([average_precision(r, p.shots, count, angle) for r in reels for p in plans]))}

    rows = {
        name: mean_over_videos(list(map(figures, reels, marked.values(), strict=True))) for name, reels in found.items()
    }
    settings = {"top": count, "least time overlap": LEAST_OVERLAP, "largest angle": angle}
    return Table("highlights", len(marked), settings, rows)
