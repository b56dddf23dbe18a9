"""Turns a run of gaze records into what a saliency model trains on."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from pano360.errors import InputError
from tfrecords.gaze.reading import parse
from zoo.gaze.priors import start_map


@dataclass(frozen=True)
class Examples:
    """Makes examples of `length` frames under one random rotation.

    Attributes:
        size: Height and width of the panoramas.
        grid: Height and width of the maps.
        sigma: The width of the Gaussian around a gaze point, in degrees.
        tilt: The most pitch and roll, in degrees. Yaw is always random.
        teacher: How often the true previous map stands in for the model's own.
        decoys: How often a first frame is given an unrelated map, so that the model learns to ignore it.
    """

    size: tuple[int, int]
    grid: tuple[int, int]
    length: int
    sigma: float
    tilt: float
    teacher: float
    decoys: float = 0.0

    def __post_init__(self) -> None:
        if not (self.length >= 1 and 0 <= self.tilt <= 180 and 0 <= self.teacher <= 1):
            raise InputError(
                "unroll must be at least 1, tilt from 0 to 180 and teacher from 0 to 1, "
                f"not {self.length}, {self.tilt} and {self.teacher}."
            )

    def __call__(self, index: tf.Tensor, run: tf.Tensor, seed: int) -> dict[str, tf.Tensor]:
        """`panorama`, `truth`, and the previous map: `given`, or the model's last output where `own` is true."""
        specs = {
            "panorama": tf.TensorSpec((self.length, *self.size, 3), tf.uint8),
            "truth": tf.TensorSpec((self.length, *self.grid, 1), tf.float32),
            "given": tf.TensorSpec((self.length, *self.grid, 1), tf.float32),
            "own": tf.TensorSpec((self.length,), tf.bool),
        }
        dtypes = [spec.dtype for spec in specs.values()]
        arrays = tf.numpy_function(self._arrays, [run, tf.constant(seed, tf.int64), index], dtypes, stateful=False)
        return {name: tf.ensure_shape(array, specs[name].shape) for name, array in zip(specs, arrays, strict=True)}

    def _arrays(self, run: np.ndarray, seed: int, index: int) -> list[np.ndarray]:
        random = np.random.default_rng([int(seed), int(index)])
        turn = (random.uniform(-180, 180), random.uniform(-self.tilt, self.tilt), random.uniform(-self.tilt, self.tilt))
        before, *frames = map(parse, run)
        truths = [frame.truth(self.grid, self.sigma, turn) for frame in frames]
        given, own = np.ones_like(truths), np.zeros(self.length, bool)
        for step, frame in enumerate(frames):
            if frame.follows and random.random() < self.teacher:
                given[step] = truths[step - 1] if step else before.truth(self.grid, self.sigma, turn)
            elif frame.follows and step:
                own[step] = True
            elif frame.follows and len(before.points) and random.random() < 0.5:
                # As if the video began here, for a viewer whose direction is known.
                gaze, chosen = before.gaze(turn), random.integers(len(before.points))
                given[step] = start_map(self.grid, (gaze.yaw[chosen], gaze.pitch[chosen]))
            elif self.decoys and random.random() < self.decoys:
                # In a shard of one record, `before` is the frame itself, so its latitudes must move too.
                anyhow = random.uniform(-180, 180), random.uniform(-90, 90), random.uniform(-180, 180)
                given[step] = before.truth(self.grid, self.sigma, anyhow)
        pictures = np.stack([frame.picture(self.size, turn) for frame in frames])
        return [pictures, np.stack(truths)[..., None], given[..., None], own]
