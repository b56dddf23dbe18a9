"""Pano2Vid's metrics (Su et al., ACCV 2016): how close a camera stays to paths that people chose."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pano360.coordinates import angle_between, to_vectors
from pano360.errors import InputError
from pano360.support.outputs import PathLike
from zoo.evaluation import cameras
from zoo.evaluation.table import Table, distinct, mean_over_videos
from zoo.models.loading import ModelLike

LEAST_COMMON_SHARE = 0.8
"""Trajectories are compared over their common frames. One that is much shorter has another frame rate."""


def view_scores(predicted: Sequence[np.ndarray], human: Sequence[np.ndarray]) -> dict[str, float]:
    """One video's figures. A trajectory has a row of yaw, pitch and fov for each frame.

    With `a` the angle between two views, cosine similarity is cos a, and overlap is max(0, 1 - a / mean fov).
    Trajectory pooling takes the mean over frames and then the best human; frame pooling takes the best human at
    each frame and then the mean. Both are averaged over the predictions.
    """
    frames = min(map(len, (*predicted, *human)))
    people, scores = np.array([path[:frames] for path in human]), []
    for path in predicted:
        angles = angle_between(to_vectors(*path[:frames].T[:2]), to_vectors(people[..., 0], people[..., 1]))
        overlaps = np.maximum(0, 1 - 2 * angles / (path[:frames, 2] + people[..., 2]))
        measures = (np.cos(np.radians(angles)), overlaps)
        scores.append([pooled for x in measures for pooled in (x.mean(axis=1).max(), x.max(axis=0).mean())])
    names = ("cosine_trajectory", "cosine_frame", "overlap_trajectory", "overlap_frame")
    return dict(zip(names, np.mean(scores, axis=0).tolist(), strict=True))


def evaluate_views(
    annotations: PathLike,
    methods: Sequence[ModelLike] = (),
    videos: PathLike | None = None,
    predictions: Sequence[PathLike] = (),
    refine: bool = False,
    layout: str | None = None,
) -> Table:
    """Score methods on `videos`, and other tools' prediction files, against a `human_edit.json`."""
    cameras.check_request(methods, videos, predictions)
    human = read_trajectories(annotations, depth=2)
    names = distinct([Path(file).stem for file in predictions])
    rows = {
        name: _row(read_trajectories(file, depth=1), human, str(file))
        for name, file in zip(names, predictions, strict=True)
    }
    if methods and videos is not None:
        sources = cameras.find_videos(videos, list(human), layout)
        times = [np.arange(round(source.duration * source.rate)) / float(source.rate) for source in sources]
        for source, frames, paths in zip(sources, times, human.values(), strict=True):
            _check_lengths([frames, *paths], f"{source.path} and its annotations")
        for name, tracks in cameras.tracks(methods, sources, refine, names):
            found = [[_with_fov(track.at(t)) for track in video] for video, t in zip(tracks, times, strict=True)]
            rows[name] = _row(dict(zip(human, found, strict=True)), human, name)
    return Table("views", len(human), {"search": "refined" if refine else "paper"} if methods else {}, rows)


def read_trajectories(file: PathLike, depth: int) -> dict[str, list[np.ndarray]]:
    """Each video's trajectories, which lie `depth` levels below it: editor and name, or name alone."""
    try:
        content = json.loads(Path(file).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{file} is not JSON: {error}.") from error
    shape = "{video: {editor: {name: rows}}}" if depth == 2 else "{video: {name: rows}}"

    def below(value: Any, levels: int, place: str) -> Iterator[np.ndarray]:
        if not levels:
            yield _trajectory(value, place)
        elif not isinstance(value, dict) or not value:
            raise InputError(f"{place} is empty or not an object. The file should hold {shape}.")
        else:
            for key, item in value.items():
                yield from below(item, levels - 1, f"{place}, {key!r}")

    if not isinstance(content, dict) or not content:
        raise InputError(f"{file} should hold {shape}.")
    return {video: list(below(value, depth, f"{file}: {video!r}")) for video, value in content.items()}


def _trajectory(rows: Any, place: str) -> np.ndarray:
    try:
        path = np.array(rows, float)
    except TypeError, ValueError:
        path = np.zeros(0)
    if path.ndim != 2 or path.shape[1] not in (2, 3):
        raise InputError(f"{place} should be rows of [longitude, latitude] or [longitude, latitude, fov].")
    path = _with_fov(path)
    valid = np.isfinite(path).all(axis=1) & (np.abs(path[:, 1]) <= 90) & (path[:, 2] > 0)
    if not valid.all():
        row = int(np.argmin(valid))
        raise InputError(f"{place}, row {row + 1} is {rows[row]}: give numbers, latitude -90 to 90 and fov above 0.")
    return path


def _with_fov(path: np.ndarray) -> np.ndarray:
    return path if path.shape[1] == 3 else np.column_stack([path, np.full(len(path), cameras.FOV)])


def _row(predicted: dict[str, list[np.ndarray]], human: dict[str, list[np.ndarray]], name: str) -> dict:
    for video, paths in human.items():
        if video not in predicted:
            raise InputError(f"{name} has no prediction for {video!r}.")
        _check_lengths([*predicted[video], *paths], f"{name} and the annotations of {video!r}")
    return mean_over_videos([view_scores(predicted[video], paths) for video, paths in human.items()])


def _check_lengths(paths: Sequence[np.ndarray], what: str) -> None:
    shortest, longest = min(map(len, paths)), max(map(len, paths))
    if shortest < LEAST_COMMON_SHARE * longest:
        raise InputError(f"{what} have from {shortest} to {longest} frames. Each needs one row for each source frame.")
