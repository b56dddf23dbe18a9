"""Fits the heads of the base models to the cached features of photos."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import keras
import numpy as np
import tensorflow as tf

from pano360.support.progress import progress
from tfrecords.photos.photo import Photo
from zoo.models.base_heads import APPEARANCE_WIDTH, FINE, Head, Heads
from zoo.recipes.photo_features import ABREAST, GRID, close_crops
from zoo.recipes.subject_labels import CENTRES, SubjectLabel, owners, subjects_of, targets

EPOCHS, STRIPS, LEARNING_RATE, WEIGHT_DECAY, DROPOUT = 4, 2, 2e-3, 0.05, 0.15
BLUR = 0.5
"""The deviation of the Gaussian around a fixation, in cells."""
FINE_GRID = (FINE * GRID[0], FINE * GRID[1])


@dataclass(frozen=True)
class PhotoView:
    """A photo or its close crop: features (*GRID, channels), fixations (n, 2) from 0 to 1, and its subjects.

    Attributes:
        density: The gaze on `FINE_GRID`, with a mean of 1.
        centre_bias: The same for the mean of all photos.
    """

    features: np.ndarray
    fixations: np.ndarray
    density: np.ndarray
    centre_bias: np.ndarray
    subjects: list[SubjectLabel]


def view_pairs(
    photos: Sequence[Photo], boxes: Sequence[np.ndarray], whole: np.ndarray, close: np.ndarray
) -> list[tuple[PhotoView, PhotoView]]:
    """Each photo and its close crop, from the detector's boxes and the features of `zoo.recipes.photo_features`."""
    cells, pairs = np.prod(FINE_GRID), []
    densities = [_density(photo.fixations) * cells / len(photo.fixations) for photo in photos]
    usual = np.mean(densities, axis=0)
    for index, (photo, crop) in enumerate(zip(photos, close_crops(len(photos)), strict=True)):
        subjects, places = subjects_of(boxes[index], photo.fixations), crop.places(photo.fixations)
        # A crop holds as much gaze as a photo of it would, unless it misses most of what people looked at.
        held = np.sum(np.all((places >= 0) & (places <= 1), axis=1))
        density = _density(places) * cells / max(held, len(places) * crop.side**2)
        usual_here = crop.of(usual, FINE_GRID[::-1])
        in_crop = [subject.in_crop(crop) for subject in subjects]
        pairs.append(
            (
                PhotoView(whole[index], photo.fixations, densities[index], usual, subjects),
                PhotoView(close[index], places, density, usual_here / usual_here.mean(), in_crop),
            )
        )
    return pairs


def predictions(read: Callable[[keras.KerasTensor], keras.KerasTensor], views: Sequence[PhotoView]) -> list[np.ndarray]:
    """The grid that `read` makes of each view's features."""
    strip = _strip_input(views)
    network, found = tf.function(keras.Model(strip, read(strip)), autograph=False), []
    for first in range(0, len(views), ABREAST):
        members = [number % len(views) for number in range(first, first + ABREAST)]
        found += np.split(network(_strips([views[n].features for n in members])).numpy()[0], ABREAST, axis=1)
    return found[: len(views)]


def _density(fixations: np.ndarray) -> np.ndarray:
    """Blurred counts on `FINE_GRID`, of fixations (n, 2) from 0 to 1 across and down."""
    counts = np.histogramdd(fixations[:, ::-1], 2 * np.array(FINE_GRID), ((0, 1), (0, 1)))[0]
    blurred = cv2.GaussianBlur(counts, (0, 0), 2 * FINE * BLUR)
    return 4 * cv2.resize(blurred, FINE_GRID[::-1], interpolation=cv2.INTER_AREA).astype(np.float32)


def fit_gaze(head: Head, views: Sequence[PhotoView]) -> None:
    """The Poisson loss. The mean of all photos takes the credit for the bias to the centre, so the head need not."""
    bias_exponent = keras.Variable(0.8)

    def loss(logits: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        logits = logits + bias_exponent * tf.math.log(labels[..., 1:] + 1e-2)
        return tf.reduce_mean(tf.exp(logits) - labels[..., :1] * logits)

    labels = [np.stack([view.density, view.centre_bias], axis=-1) for view in views]
    _fit("Gaze", head, views, labels, loss, [bias_exponent])


def fit_subjects(head: Head, views: Sequence[PhotoView]) -> None:
    """Cross-entropy for the three chances, and the Huber loss for offsets and sizes."""

    def loss(channels: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        values, weights = tf.split(labels, 2, axis=-1)
        chances = tf.nn.sigmoid_cross_entropy_with_logits(values[..., :3], channels[..., :3]) * [1.0, 1.0, 2.0]
        errors = keras.losses.huber(values[..., 3:, None], channels[..., 3:, None], 0.2) / 0.2
        return tf.reduce_mean(tf.concat([chances, errors], axis=-1) * weights)

    _fit("Subjects", head, views, [np.concatenate(targets(view.subjects), axis=-1) for view in views], loss)


def fit_appearance(heads: Heads, pairs: Sequence[tuple[PhotoView, PhotoView]]) -> None:
    """Linear discriminant analysis: what differs between subjects, and not between the cells and views of one."""
    channels = pairs[0][0].features.shape[-1]
    within, means = np.zeros((channels, channels)), []
    for pair in pairs:
        for in_both_views in filter(all_seen, subject_cells(pair)):
            cells = np.concatenate(in_both_views)
            means.append(cells.mean(axis=0))
            centred = cells - means[-1]
            within += centred.T @ centred / len(cells)
    if not means:
        return
    within /= len(means)
    centred = np.array(means) - np.mean(means, axis=0)
    # Shrinking towards the identity keeps directions that hardly vary in these photos from counting for much.
    whitening = np.linalg.inv(np.linalg.cholesky(within + 0.1 * np.trace(within) / channels * np.eye(channels))).T
    directions = np.linalg.eigh((centred @ whitening).T @ (centred @ whitening))[1][:, ::-1]
    kernel = whitening @ directions[:, :APPEARANCE_WIDTH]
    heads.appearance.set_weights([kernel, -np.mean(means, axis=0) @ kernel])


def subject_cells(pair: tuple[PhotoView, PhotoView]) -> list[list[np.ndarray]]:
    """For each subject of a photo, the features (n, channels) of the middle of its box in each of two views."""
    found: list[list[np.ndarray]] = [[] for _ in pair[0].subjects]
    for view in pair:
        owner, features = owners(view.subjects, CENTRES), np.asarray(view.features)
        for index, subject in enumerate(view.subjects):
            found[index].append(features[(owner == index) & (subject.centrality(CENTRES) > 0.6)].astype(np.float32))
    return found


def all_seen(cells: list[np.ndarray]) -> bool:
    return all(len(view) > 1 for view in cells)


def _strip_input(views: Sequence[PhotoView]) -> keras.KerasTensor:
    """The features of `ABREAST` views side by side, which go once around the sphere."""
    return keras.Input((GRID[0], ABREAST * GRID[1], views[0].features.shape[-1]), dtype="float16")


def _strips(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """Grids, joined side by side in groups of `ABREAST`."""
    return np.stack([np.hstack(arrays[first : first + ABREAST]) for first in range(0, len(arrays), ABREAST)])


def _fit(
    title: str,
    head: Head,
    views: Sequence[PhotoView],
    labels: Sequence[np.ndarray],
    loss: Callable[[tf.Tensor, tf.Tensor], tf.Tensor],
    extra_variables: Sequence[keras.Variable] = (),
) -> None:
    keras.utils.set_random_seed(0)
    strip, random = _strip_input(views), np.random.default_rng(0)
    network = keras.Model(strip, head(keras.layers.SpatialDropout2D(DROPOUT)(strip)))
    order = np.concatenate([random.permutation(len(views)) for _ in range(EPOCHS)])
    batches = np.resize(order, (-(-len(order) // (STRIPS * ABREAST)), STRIPS * ABREAST))
    optimizer = cosine_adamw(LEARNING_RATE, len(batches), WEIGHT_DECAY)
    variables = [*network.trainable_variables, *extra_variables]
    optimizer.build(variables)

    @tf.function(autograph=False)
    def step(features: tf.Tensor, truth: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            value = loss(network(features, training=True), truth)
        optimizer.apply(tape.gradient(value, [variable.value for variable in variables]))

    for batch in progress(title, len(batches), batches, unit="step"):
        truth = _strips([labels[index] for index in batch]).astype(np.float32)
        step(_strips([views[index].features for index in batch]), truth)


def cosine_adamw(peak: float, steps: int, weight_decay: float) -> keras.optimizers.Optimizer:
    """AdamW, whose rate rises to `peak` over a tenth of the steps and then falls along a cosine."""
    warm = steps // 10 + 1
    rate = keras.optimizers.schedules.CosineDecay(0.0, max(steps - warm, 1), warmup_target=peak, warmup_steps=warm)
    return keras.optimizers.AdamW(rate, weight_decay=weight_decay, global_clipnorm=1.0)
