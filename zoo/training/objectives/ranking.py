"""Training a view-scoring model to rank professional over casual over random views."""

import functools
import math
from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from layers.ranking_losses import huber_ranking_loss, logistic_loss, pairwise_loss, triplet_loss
from pano360.errors import InputError
from pano360.support.command import log
from tfrecords.manifest import TRAIN, VALIDATION, Manifest
from tfrecords.triplets.index import ViewIndex
from tfrecords.triplets.preview import first_stills
from tfrecords.triplets.schema import RANKS
from zoo.evaluation.accuracy import accuracies
from zoo.models.streams import StreamModel
from zoo.training.objectives.features import BATCH, FeatureFile, compute_all

PAIR_LOSSES: dict[str, Callable[..., tf.Tensor]] = {
    "pairwise": pairwise_loss,
    "huber": huber_ranking_loss,
    "logistic": logistic_loss,
}
PICTURES = 6


class RankingObjective:
    """See `zoo.training.objectives.protocol.Objective`.

    Args:
        alpha: Equation 3's weight on professional over casual.
        loss: `triplet`, or one of `PAIR_LOSSES`, which take professional and casual views alike as positives.
            On records with no casual views, `triplet` becomes `pairwise`.
        bad_crops: Use badly framed crops of the positives for half of the negatives.
    """

    metric = "accuracy"

    def __init__(
        self, model: keras.Model, records: Manifest, cache: Path, alpha: float, loss: str, bad_crops: bool
    ) -> None:
        if not 0 <= alpha <= 1:
            raise InputError(f"alpha must be from 0 to 1, not {alpha}.")
        if loss not in ("triplet", *PAIR_LOSSES):
            raise InputError(f"loss must be triplet, {', '.join(PAIR_LOSSES)}, not {loss!r}.")
        parts = StreamModel.of(model)
        self._records = records
        self._train, self._validation = ViewIndex.of(records, TRAIN), ViewIndex.of(records, VALIDATION)
        loss = "pairwise" if loss == "triplet" and not self._train.has_triplets else loss
        self._pairwise = loss in PAIR_LOSSES
        self._loss = PAIR_LOSSES.get(loss, functools.partial(triplet_loss, alpha=alpha))
        self._bad_crops = bad_crops and not records.settings.get("paper")
        self.size = len(self._train.draw(0, self._pairwise, self._bad_crops))
        streams = ", ".join(f"{s.network.name} ({'frozen' if s.frozen else 'trained'})" for s in parts.streams)
        log.info("%s: %d examples an epoch, with the %s loss. Streams: %s", model.name, self.size, loss, streams)
        self._files = {
            split: [FeatureFile(stream, records, split, cache) for stream in parts.streams]
            for split in (TRAIN, VALIDATION)
        }
        compute_all([*self._files[TRAIN], *self._files[VALIDATION]], cache)
        inputs = [keras.Input(file.shape) for file in self._files[TRAIN]]
        features = [x if stream.frozen else stream.network(x) for stream, x in zip(parts.streams, inputs, strict=True)]
        self.network = keras.Model(inputs, parts.outputs(features)["score"])
        self._infer = tf.function(lambda rows: self._scores(rows, training=False), reduce_retracing=True)
        self._validation_scores = np.zeros(0)

    def examples(self, seed: int) -> tf.data.Dataset:
        rows = tf.data.Dataset.from_tensor_slices(self._train.draw(seed, self._pairwise, self._bad_crops))
        return rows.map(lambda members: self._read(TRAIN, members), num_parallel_calls=tf.data.AUTOTUNE)

    def losses(self, batch: tuple[tf.Tensor, ...]) -> tf.Tensor:
        # All members pass as one batch: batch norm on each class alone would give the class away.
        merged = tuple(tf.reshape(rows, (-1, *rows.shape[2:])) for rows in batch)
        scores = tf.unstack(tf.reshape(self._scores(merged, training=True), (-1, batch[0].shape[1])), axis=1)
        return self._loss(*scores)

    def validate(self) -> dict[str, float]:
        rows = tf.data.Dataset.range(len(self._validation)).batch(BATCH)
        batches = rows.map(lambda numbers: self._read(VALIDATION, numbers)).prefetch(2)
        self._validation_scores = np.concatenate([np.zeros(0), *(self._infer(batch).numpy() for batch in batches)])
        return accuracies(self._validation_scores, self._validation)

    def picture(self) -> np.ndarray | None:
        """Some validation views, from the highest score, on the left, to the lowest."""
        rows = sorted(self._stills, key=lambda row: -self._validation_scores[row])
        return np.hstack([self._stills[row] for row in rows]) if rows else None

    @functools.cached_property
    def _stills(self) -> dict[int, np.ndarray]:
        """The first view of some validation shards, by its number."""
        shards = self._records.select(VALIDATION)
        firsts = np.cumsum([0] + [shard.count * len(RANKS[shard.part]) for shard in shards])
        chosen = range(0, len(shards), math.ceil(len(shards) / PICTURES) or 1)
        return {int(firsts[n]): first_stills(self._records, shards[n], 1)[0] for n in chosen}

    def _read(self, split: str, rows: tf.Tensor) -> tuple[tf.Tensor, ...]:
        return tuple(file.read(rows) for file in self._files[split])

    def _scores(self, rows: tuple[tf.Tensor, ...], training: bool) -> tf.Tensor:
        inputs = [tf.cast(values, tf.float32) for values in rows]
        return tf.cast(self.network(inputs if len(inputs) > 1 else inputs[0], training=training)[:, 0], tf.float32)


create = RankingObjective
