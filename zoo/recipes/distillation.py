"""Distillation: a large teacher learns gaze from photos, and then labels pictures for a small student.

Its labels lack the viewers' bias to a photo's centre, which a sphere does not have. They also cover empty rooms and
landscapes, which photo sets hardly do.
"""

import csv
import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import cv2
import keras
import numpy as np

from pano360.projection import project
from pano360.source import Source
from pano360.support.outputs import atomic_folder
from pano360.support.progress import progress
from pano360.writing import write_picture
from tfrecords.photos.photo import Photo
from zoo.models.backbones.dinov2 import PATCH, picture_encoder

GRID = (18, 24)
SIZE = (PATCH * GRID[1], PATCH * GRID[0])
FINE = 4
"""Fixations are counted, and drawn, on a grid this many times finer."""
BLUR = 2.5
"""The deviation of the Gaussian around a fixation, in fine cells."""
EPOCHS, BATCH, LEARNING_RATE = 6, 8, 2e-3
HEADS = 3
"""Heads that agree on photos differ on empty scenes, so several are averaged."""
VIEWS = 20
"""Views of each panorama."""
FIXATIONS = 300
"""Drawn from a picture whose mean density is 1. A dull picture gets fewer, which is part of the lesson."""


def label_photos(photos: Sequence[Photo], panoramas: Sequence[Source], out: Path) -> None:
    """Write the photos and views of the panoramas, with model-labelled fixations, as a folder of photos."""
    encode, random = picture_encoder(*GRID).predict_on_batch, np.random.default_rng(0)
    count = len(photos) + VIEWS * len(panoramas)
    with atomic_folder(out) as folder:
        features = np.empty((count, *encode(np.zeros((1, *SIZE[::-1], 3), np.uint8)).shape[1:]), np.float16)
        pictures = itertools.chain((photo.picture() for photo in photos), _views(panoramas, random))
        for index, picture in enumerate(progress("Teacher", count, pictures, unit="picture")):
            write_picture(folder / f"{index}.jpg", picture)
            features[index] = encode(cv2.resize(picture, SIZE, interpolation=cv2.INTER_AREA)[None])[0]
        densities = np.array([_density(photo.fixations) for photo in photos])
        keras.utils.set_random_seed(0)
        heads = [_fitted_head(features, densities, random) for _ in range(HEADS)]
        with (folder / "model-labelled.csv").open("w", encoding="utf-8", newline="") as file:
            table = csv.writer(file)
            table.writerow(("file", "x", "y"))
            for index, values in enumerate(features):
                logits = np.mean([head.predict_on_batch(values[None])[0, ..., 0] for head in heads], axis=0)
                places = _drawn(logits, random)
                table.writerows((f"{index}.jpg", f"{x:.3f}", f"{y:.3f}") for x, y in places)


def _views(panoramas: Iterable[Source], random: np.random.Generator) -> Iterator[np.ndarray]:
    """Views all round each panorama, near eye level, and about as wide as a mosaic's tiles."""
    for source in panoramas:
        panorama = source.picture(size=(2048, 1024))
        for yaw in (np.arange(VIEWS) + random.random(VIEWS)) * 360 / VIEWS - 180:
            yield project(panorama, yaw, random.normal(0, 12), random.uniform(50, 80), SIZE)


def _density(fixations: np.ndarray) -> np.ndarray:
    """On `GRID`, with a mean of 1."""
    counts = np.histogramdd(fixations[:, ::-1], FINE * np.array(GRID), ((0, 1), (0, 1)))[0]
    density = cv2.resize(cv2.GaussianBlur(counts, (0, 0), BLUR), GRID[::-1], interpolation=cv2.INTER_AREA)
    return (density / density.mean()).astype(np.float32)[..., None]


def _fitted_head(features: np.ndarray, densities: np.ndarray, random: np.random.Generator) -> keras.Model:
    """Features -> the log of the gaze that the content draws. The first features belong to the densities."""
    cells = keras.Input(features.shape[1:])
    x = keras.layers.Conv2D(32, 1, activation="gelu")(keras.layers.SpatialDropout2D(0.1)(cells))
    for filters, activation in ((32, "gelu"), (1, None)):
        # Padding with zeros would show where the edges are.
        x = keras.ops.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)), "symmetric")
        x = keras.layers.Conv2D(filters, 3, activation=activation)(x)
    # While it trains, the mean of all photos takes the credit for the bias to the centre, so the head need not.
    centre = keras.Input((*GRID, 1))
    bias = keras.layers.Dense(1, use_bias=False, kernel_initializer=keras.initializers.Constant(0.8))(centre)
    whole = keras.Model([cells, centre], keras.ops.exp(x + bias))
    batches = [random.permutation(len(densities)) for _ in range(EPOCHS)]
    batches = [order[first : first + BATCH] for order in batches for first in range(0, len(order), BATCH)]
    warm = len(batches) // 4
    rate = keras.optimizers.schedules.CosineDecay(0.0, len(batches) - warm, 0.0, "rate", LEARNING_RATE, warm)
    whole.compile(keras.optimizers.AdamW(rate, weight_decay=0.05), "poisson", jit_compile=False)
    usual = np.log(densities.mean(axis=0, keepdims=True) + 1e-2)
    for batch in batches:
        whole.train_on_batch([features[batch], usual.repeat(len(batch), axis=0)], densities[batch])
    return keras.Model(cells, x)


def _drawn(logits: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Fixations (n, 2), from 0 to 1 across and down. One comes from each equal share of the gaze, so few will do."""
    density = np.exp(cv2.resize(logits, None, fx=FINE, fy=FINE))
    count = max(1, round(FIXATIONS * density.mean()))
    totals = np.cumsum(density, dtype=float)
    cells = np.searchsorted(totals, (np.arange(count) + random.random(count)) / count * totals[-1])
    return (np.column_stack(np.unravel_index(cells, density.shape)[::-1]) + 0.5) / density.shape[::-1]
