"""Saliency models, other tools' maps and the baselines, on gaze records."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pano360.errors import InputError
from pano360.support.outputs import PathLike
from pano360.support.progress import progress
from tfrecords.gaze import reading, schema
from tfrecords.gaze.points import SIGMA
from tfrecords.manifest import VALIDATION, Manifest, read_manifest
from tfrecords.reading import naming_damage
from zoo.evaluation import plots
from zoo.evaluation.humans import MANY_HUMANS, ONE_HUMAN, human_scores
from zoo.evaluation.protocols import COPY, EQUATOR, FREE, TEACHER, Follower, baselines
from zoo.evaluation.saliency_metrics import SaliencyMetrics, Scores, averaged
from zoo.evaluation.saved_maps import SavedMaps
from zoo.evaluation.table import Table, distinct, mean_over_videos
from zoo.models.keras_settings import standard_keras
from zoo.models.loading import ModelLike, load, name_of
from zoo.models.saliency_network import SaliencyNetwork
from zoo.models.spec import spec_of
from zoo.models.tasks import SALIENCY

GRID = (150, 300)
"""Every method's maps are resampled to the paper's grid, so that all meet the same truth."""
HORIZON = 10
"""Steps after which a model that runs ahead is told the truth again."""
BASELINES = {COPY: "copy the previous map", EQUATOR: "equator prior"}

Key = tuple[str, int]
"""A row's name and 0, or a curve's name and a horizon in steps."""


@standard_keras(needs_tensorflow=True)
def evaluate_saliency(
    models: Sequence[ModelLike],
    data: PathLike,
    split: str | None = VALIDATION,
    predictions: Sequence[PathLike] = (),
    sigma: float = SIGMA,
    toolbox: bool = False,
) -> Table:
    """CC, NSS, AUC-Judd, KL and SIM on a split, or with None on all records: means over frames, then over sources.

    Args:
        predictions: Folders of other tools' maps; see `SavedMaps`.
        sigma: The width of the Gaussian around a gaze point, in degrees.
        toolbox: Score as the Salient360! toolbox does; see `SaliencyMetrics`.
    """
    records, judge = read_manifest(data, schema.KIND), SaliencyMetrics(GRID, sigma, toolbox)
    sources = [source for shard in records.select(split) for source in shard.sources]
    if not sources:
        raise InputError(f"{data} has no {split} records. If no model learned from it, use --split all.")
    fixed = [*BASELINES.values(), ONE_HUMAN, MANY_HUMANS]
    names = distinct([*fixed, *map(name_of, models), *(Path(folder).resolve().name for folder in predictions)])
    names = names[len(fixed) :]
    saved = {name: SavedMaps(folder, sources) for name, folder in zip(names[len(models) :], predictions, strict=True)}
    followers = {name: _follower(name, model, records) for name, model in zip(names, models, strict=False)}
    methods = _Methods(judge, followers, saved)

    with naming_damage(records):
        frames = progress("Scoring", records.count(split), reading.frames(records, split), unit="frame")
        groups = itertools.groupby(frames, lambda frame: frame.source)
        videos = [averaged(methods.scores(source, group)) for source, group in groups]

    means = averaged(videos)
    order = [row for name in names for row in (name, f"{name}, {TEACHER}")] + fixed
    rows = {row: mean_over_videos([video.get((row, 0), {}) for video in videos]) for row in order if (row, 0) in means}
    curves: dict[str, dict[float, float]] = {}
    for (name, steps), scores in sorted(means.items()):
        for metric, value in scores.items() if steps else ():
            curves.setdefault(f"{metric}: {name}", {})[round(steps * records.settings["step"], 6)] = value
    settings = {
        "split": split or "all",
        "sigma": sigma,
        "grid": "{}x{}".format(*GRID),
        "weights": "toolbox" if toolbox else "area",
    }
    pictures = {"saliency-horizons.png": plots.horizon_curves(curves)} if curves else {}
    return Table("saliency", len(videos), settings, rows, curves, pictures)


@dataclass(frozen=True)
class _Methods:
    judge: SaliencyMetrics
    followers: Mapping[str, Follower]
    saved: Mapping[str, SavedMaps]

    def scores(self, source: str, frames: Iterable[schema.Frame]) -> Iterator[dict[Key, Scores]]:
        """Every method's metrics on each frame of one source."""
        files = {name: folder.open(source) for name, folder in self.saved.items()}
        random, truth, horizon = np.random.default_rng(0), None, 0
        for frame in frames:
            before, truth = truth if frame.follows else None, self.judge.truth(frame)
            horizon = horizon % HORIZON + 1 if before else 0
            maps = {(BASELINES[name], 0): heat for name, heat in baselines(truth, before).items()}
            maps |= {(name, 0): nearest(frame.time) for name, nearest in files.items()}
            if before:
                if horizon == 1:
                    last_told = before.density
                maps[BASELINES[COPY], horizon] = last_told
            for name, follower in self.followers.items():
                keys = {FREE: (name, 0), TEACHER: (f"{name}, {TEACHER}", 0), horizon: (name, horizon)}
                maps |= {keys[key]: heat for key, heat in follower.maps(frame, before, horizon=horizon).items()}
            humans = human_scores(frame.points, self.judge, random)
            yield self.judge.scores(truth, maps) | {(name, 0): scores for name, scores in humans.items()}


def _follower(name: str, model: ModelLike, records: Manifest) -> Follower:
    loaded = load(model)
    if (task := spec_of(loaded).task) != SALIENCY:
        raise InputError(f"{name} is a {task.name} model, and this needs a saliency model.")
    parts = SaliencyNetwork.of(loaded)
    parts.check_step(records)
    return Follower(parts)
