"""How a saliency model learns from gaze records."""

import functools
import itertools
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

import layers
from pano360.errors import InputError
from pano360.rendering.overlay import overlay
from pano360.support.command import log
from tfrecords.gaze import reading
from tfrecords.gaze.schema import VIDEO
from tfrecords.manifest import TRAIN, VALIDATION, Manifest
from zoo.evaluation.protocols import COPY, EQUATOR, FREE, TEACHER, Scorer
from zoo.models.loading import load
from zoo.models.saliency_network import SaliencyNetwork
from zoo.training.objectives.gaze_examples import Examples

PICTURE_GRID = (128, 256)
DECOYS = 0.5


class GazeObjective:
    """The squared error over runs of `unroll` frames, through which the model is fed its own maps.

    Users have no true previous map, so the model must learn to live with its own. No gradient goes through it.
    `unroll=1` with `teacher=1` is the paper's training. See `Examples` for the other options.
    """

    metric = "cc"

    def __init__(
        self,
        model: keras.Model,
        records: Manifest,
        sigma: float,
        tilt: float,
        unroll: int,
        teacher: float,
        spherical_loss: bool,
    ) -> None:
        self.network, self._records, self._spherical = model, records, spherical_loss
        self._parts = parts = SaliencyNetwork.of(model)
        if not records.count(TRAIN):
            raise InputError(f"{records.folder} has no training records.")
        decoys = 0.0
        if parts.step is None:
            unroll = 1
        elif not records.count(TRAIN, VIDEO):
            # On video the model is fed its own maps. Had it seen only uniform ones, those would throw it off.
            unroll, decoys = 1, DECOYS
            log.info("These records are all stills, so the model learns to ignore its previous map")
        parts.check_step(records)
        self._examples = Examples(parts.size, parts.grid, unroll, sigma, tilt, teacher, decoys)
        self._scorer = Scorer(parts, sigma)
        self.size = reading.run_count(records, TRAIN, unroll)
        log.info(
            "Scores are against true maps with sigma %g degrees, or the dataset's own where it has no points", sigma
        )

    def examples(self, seed: int) -> tf.data.Dataset:
        runs = reading.runs(self._records, TRAIN, self._examples.length, seed)
        return runs.enumerate().map(functools.partial(self._examples, seed=seed), num_parallel_calls=tf.data.AUTOTUNE)

    def losses(self, batch: Any) -> tf.Tensor:
        losses, saliency = [], batch["given"][:, 0]
        for step in range(self._examples.length):
            own, truth = batch["own"][:, step, None, None, None], batch["truth"][:, step]
            previous = tf.where(own, tf.stop_gradient(saliency), batch["given"][:, step])
            saliency = self._parts(batch["panorama"][:, step], previous, training=True)
            if self._spherical:
                losses.append(layers.spherical_mse(truth, saliency))
            else:
                losses.append(tf.reduce_mean(tf.square(truth - saliency), axis=(1, 2, 3)))
        return tf.reduce_mean(losses, axis=0)

    def validate(self) -> dict[str, float]:
        """The free-running metrics, and the CC of the other protocols."""
        means = self._scorer.means(reading.frames(self._records, VALIDATION))
        others = {"cc_teacher_forced": TEACHER, "cc_copy": COPY, "cc_equator": EQUATOR}
        return means.get(FREE, {}) | {name: means[key]["cc"] for name, key in others.items() if key in means}

    def picture(self) -> np.ndarray | None:
        """The true maps of some frames on the left, and the free-running model's on the right."""
        rows = []
        for item in itertools.islice(self._scorer.predictions(reading.frames(self._records, VALIDATION)), 0, 16, 5):
            image = item.frame.picture(PICTURE_GRID)
            rows.append(np.hstack([overlay(image, heat) for heat in (item.truth.density, item.maps[FREE])]))
        return np.vstack(rows) if rows else None


def create(model: keras.Model, records: Manifest, cache: Path, **options: Any) -> GazeObjective:
    """The objective of a saliency model. Every example is turned at random, so nothing is cached."""
    return GazeObjective(load(model), records, **options)
