"""How well view-scoring models order triplet records. It needs no labels."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf

from pano360.errors import InputError
from pano360.support.outputs import PathLike
from pano360.support.progress import progress
from tfrecords.manifest import VALIDATION, read_manifest
from tfrecords.reading import naming_damage
from tfrecords.triplets import schema
from tfrecords.triplets.index import ViewIndex
from tfrecords.triplets.reading import decode_clip, views
from zoo.evaluation import plots
from zoo.evaluation.accuracy import accuracies
from zoo.evaluation.table import Table, distinct, estimates
from zoo.models.keras_settings import standard_keras
from zoo.models.loading import ModelLike, load, name_of
from zoo.models.streams import StreamModel

BATCH = 16
CLASSES = {"professional": schema.PROFESSIONAL, "casual": schema.CASUAL, "random": schema.RANDOM}


@standard_keras(needs_tensorflow=True)
def evaluate_ranking(models: Sequence[ModelLike], data: PathLike, split: str | None = VALIDATION) -> Table:
    """The figures of `zoo.evaluation.accuracy.accuracies` on a split, or with None on all records."""
    records = read_manifest(data, schema.KIND)
    index = ViewIndex.of(records, split)
    if not len(index) or not accuracies(np.zeros(len(index)), index):
        advice = f" in its {split} split. If no model learned from it, use --split all" if split else ""
        raise InputError(f"{data} has no views to compare{advice}.")
    videos, rows, pictures = int(index.sources.max()) + 1, {}, {}
    for name, model in zip(distinct([name_of(model) for model in models]), models, strict=True):
        parts, stream = StreamModel.of(load(model)), views(records, split)
        outputs = _outputs(parts)
        batches = stream.map(functools.partial(_clips, parts)).batch(BATCH).prefetch(2)
        with naming_damage(records):
            bar = progress(name, -(-len(index) // BATCH), batches, unit="batch")
            scores = np.concatenate([outputs(batch)["score"][:, 0] for batch in bar])
        if not np.isfinite(scores).all():
            raise InputError(f"{name} gives scores that are not numbers, so it cannot be ranked. Train it again.")
        rows[name] = estimates(functools.partial(_figures, scores, index), videos)
        if parts.pooling is not None:
            pictures[f"ranking-maps-{name}.png"] = _typical_maps(parts, outputs, stream, scores, index)
    return Table("ranking", videos, {"split": split or "all"}, rows, pictures=pictures)


def _figures(scores: np.ndarray, index: ViewIndex, counts: np.ndarray) -> dict[str, float]:
    return accuracies(scores, index, counts[index.sources])


def _clips(parts: StreamModel, view: dict[str, tf.Tensor]) -> tuple[tf.Tensor, ...]:
    return tuple(decode_clip(view, stream.resampler.frames) for stream in parts.streams)


def _outputs(parts: StreamModel) -> Callable:
    def outputs(clips: tuple[tf.Tensor, ...]) -> dict[str, tf.Tensor]:
        return parts.outputs([s.network(s.resampler(clip)) for s, clip in zip(parts.streams, clips, strict=True)])

    return tf.function(outputs, reduce_retracing=True)


def _typical_maps(
    parts: StreamModel, outputs: Callable, stream: tf.data.Dataset, scores: np.ndarray, index: ViewIndex
) -> bytes:
    """The position score maps of the view with each class's median score."""
    examples = {}
    for name, rank in CLASSES.items():
        if len(members := np.flatnonzero(index.ranks == rank)):
            row = members[np.argsort(scores[members])[len(members) // 2]]
            view = next(iter(stream.skip(row)))
            maps = outputs(tuple(clip[None] for clip in _clips(parts, view)))["score_map"][0].numpy()
            examples[name] = (decode_clip(view, frames=1)[0].numpy(), maps, scores[row])
    return plots.position_maps(examples)
