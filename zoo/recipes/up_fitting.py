"""Fits the head that tells which way is up to the cached features of turned panoramas."""

import keras
import numpy as np
import tensorflow as tf

from pano360.coordinates import cell_areas, grid_angles, rotation
from pano360.support.progress import progress
from zoo.models.up_head import split_votes, up_head
from zoo.recipes.head_fitting import cosine_adamw

EPOCHS, BATCH_CELLS, LEARNING_RATE, WEIGHT_DECAY, DROPOUT = 8, 1024, 2e-3, 0.1, 0.4
JURY = 6
"""Cells of one example that vote together. Alone, a cell would learn to hedge towards upright."""
DEGREES_OF_FREEDOM = 4.0
"""Of the Student's t distribution that errors are taken to follow: a scene can be wholly mistaken."""


def fit_up(features: np.ndarray, ups: np.ndarray) -> keras.Model:
    """The head under whose votes and weights, counted over a few cells at random, the true up direction is likeliest.

    Args:
        features: Of turned panoramas (n, rows, columns, channels).
        ups: The up direction (n, 3) in each.
    """
    keras.utils.set_random_seed(0)
    grid, head, random = features.shape[1:3], up_head(features.shape[-1]), np.random.default_rng(0)
    cells = features.reshape(len(features), -1, features.shape[-1])
    frames, areas = rotation(*grid_angles(*grid)).reshape(-1, 3, 3).astype(np.float32), cell_areas(*grid).ravel()
    juries, steps = BATCH_CELLS // JURY, -(-EPOCHS * len(cells) * len(areas) // BATCH_CELLS)
    optimizer = cosine_adamw(LEARNING_RATE, steps, WEIGHT_DECAY)
    optimizer.build(head.trainable_variables)

    @tf.function(autograph=False)
    def step(batch: tf.Tensor, cell_frames: tf.Tensor, truth: tf.Tensor) -> None:
        batch = tf.nn.dropout(tf.cast(batch, tf.float32), DROPOUT, (juries, 1, batch.shape[-1]))
        with tf.GradientTape() as tape:
            loss = _negative_log_likelihood(head(batch[None])[0], cell_frames, truth)
        optimizer.apply(tape.gradient(loss, [variable.value for variable in head.trainable_variables]))

    for _ in progress("Up", steps, range(steps), unit="step"):
        numbers, places = random.choice(len(cells), juries), random.choice(len(areas), (juries, JURY), p=areas)
        step(cells[numbers[:, None], places], frames[places], ups[numbers].astype(np.float32))
    return head


def _negative_log_likelihood(channels: tf.Tensor, frames: tf.Tensor, ups: tf.Tensor) -> tf.Tensor:
    """Of ups (juries, 3), given the head's channels (juries, cells, 6) and the cells' frames (juries, cells, 3, 3).

    Votes are counted as in `zoo.inference.levelling.votes`.
    """
    votes, log_weights = split_votes(channels)
    weighted = frames * tf.exp(log_weights)[:, :, None] / JURY
    precision = tf.einsum("ncik,ncjk->nij", weighted, frames)
    pull = tf.einsum("ncik,nck->ni", weighted, votes)
    miss = tf.linalg.solve(precision, pull[..., None])[..., 0] - ups
    squared = tf.reduce_sum(miss * tf.linalg.matvec(precision, miss), axis=-1)
    spread = (DEGREES_OF_FREEDOM + 3) * tf.math.log1p(squared / DEGREES_OF_FREEDOM)
    return tf.reduce_mean(spread - tf.linalg.logdet(precision))
