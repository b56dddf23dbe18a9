"""Teaches `cvs_base` where a subject belongs in the frame, from triplets of windows on photos.

The windows are cut from the cells of a whole photo, as the search cuts them from those of a whole sphere.
"""

from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf

import layers
from pano360.support.progress import progress
from zoo.models.streams import StreamModel
from zoo.recipes.head_fitting import PhotoView, cosine_adamw
from zoo.recipes.subject_labels import CELLS, owners

WINDOW = np.array([16, 12])
"""Cells across and down."""
CANDIDATES, BATCH, EPOCHS, LEARNING_RATE = 16, 32, 12, 1e-2
HEAD_HEIGHT = -0.25
"""Where a head belongs, from -1 at the frame's top to 1 at its bottom: a little below the upper third."""
HEADROOM = 0.6
"""The room that a head wants above it, and beside it, in radii."""


def placement(places: np.ndarray, best_height: np.ndarray) -> np.ndarray:
    """How well places (..., 2), from -1 to 1 across and down, are framed: 1 at the best, and 0 from the edge on."""
    x, y = np.moveaxis(np.clip(places, -1, 1), -1, 0)
    y = (y - best_height) / (1 - np.sign(y - best_height) * best_height)
    return np.cos(np.pi / 2 * x) * np.cos(np.pi / 2 * y)


def qualities(view: PhotoView, corners: np.ndarray) -> np.ndarray:
    """How well the windows with these top left corners (n, 2), in cells, frame what people looked at.

    A look at a person counts by where their head lies in the window, and only if all of the head does, with room.
    """
    anchors = view.fixations * CELLS
    radii, owner = np.zeros(len(anchors)), owners(view.subjects, anchors)
    for index, subject in enumerate(view.subjects):
        if subject.is_person and subject.centre is not None:
            anchors[owner == index], radii[owner == index] = subject.centre, subject.radius
    places = 2 * (anchors - corners[:, None]) / WINDOW - 1
    room = np.min((1 - np.abs(places)) * WINDOW / 2, axis=-1) - radii
    whole = np.clip(room / (HEADROOM * radii + 1e-6), 0, 1)
    return np.sum(placement(places, HEAD_HEIGHT * (radii > 0)) * whole, axis=1)


def triplet(view: PhotoView, cells: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The cells (3, *WINDOW[::-1], channels) of the best of some random windows, a middling one and a poor one.

    A window may reach beyond the photo, where there is no gaze, so that a subject meets every place in the frame.
    """
    margin = WINDOW // 3
    corners = random.integers(-margin, CELLS - WINDOW + margin + 1, (CANDIDATES, 2))
    quality = qualities(view, corners)
    order = np.argsort(quality, kind="stable")
    best, poor = order[-1], order[random.integers(CANDIDATES * 3 // 4)]
    middling = np.argmin(np.abs(quality - (quality[best] + quality[poor]) / 2))
    wide = np.pad(cells, ((margin[1],) * 2, (margin[0],) * 2, (0, 0)))
    chosen = corners[[best, middling, poor]] + margin
    return np.stack([wide[top : top + WINDOW[1], left : left + WINDOW[0]] for left, top in chosen])


def window_scorer(model: keras.Model) -> keras.Model:
    """The cells of windows -> their scores, by the model's own decoder and pooling."""
    parts = StreamModel.of(model)
    cells = keras.Input((*WINDOW[::-1].tolist(), parts.decoder.input_shape[-1]))
    return keras.Model(cells, parts.outputs([cells])["score"])


def fit_composition(scorer: keras.Model, views: Sequence[PhotoView], cells: Sequence[np.ndarray]) -> None:
    """The CVS paper's triplet loss, on new triplets in each epoch. `cells` describes each view."""
    random = np.random.default_rng(0)
    order = np.concatenate([random.permutation(len(views)) for _ in range(EPOCHS)])
    batches = np.resize(order, (-(-len(order) // BATCH), BATCH))
    optimizer, variables = cosine_adamw(LEARNING_RATE, len(batches), 0.05), scorer.trainable_variables
    optimizer.build(variables)

    @tf.function(autograph=False)
    def step(windows: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            best, middling, poor = tf.unstack(tf.reshape(scorer(windows), (-1, 3)), axis=1)
            loss = tf.reduce_mean(layers.triplet_loss(best, middling, poor, alpha=0.5))
        optimizer.apply(tape.gradient(loss, [variable.value for variable in variables]))

    for batch in progress("Composition", len(batches), batches, unit="step"):
        step(np.concatenate([triplet(views[index], cells[index], random) for index in batch]))


def ordered_share(scorer: keras.Model, views: Sequence[PhotoView], cells: Sequence[np.ndarray]) -> float:
    """The share of the neighbouring pairs in one triplet of each view that the scorer puts in order."""
    random = np.random.default_rng(1)
    windows = np.concatenate([triplet(view, own, random) for view, own in zip(views, cells, strict=True)])
    scores = scorer.predict(windows, verbose=0).reshape(-1, 3)
    return float(np.mean(scores[:, :-1] > scores[:, 1:]))
