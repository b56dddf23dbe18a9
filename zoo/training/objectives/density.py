"""How a saliency model with a fixed prior and a fixed blend of frames learns: as a density, from single frames."""

import dataclasses
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from pano360.coordinates import cell_areas
from pano360.errors import InputError
from tfrecords.manifest import Manifest
from tfrecords.photos import MOSAICS
from zoo.models.spec import parts_of, spec_of, with_spec
from zoo.training.objectives.gaze import GazeObjective

MOSAIC_TILT = 25.0


class DensityObjective(GazeObjective):
    """The Poisson loss against the true map scaled to a mean of 1, which keeps maps comparable between frames.

    The model's spec names two parts: its `encoder`, and the `prior` that gives a single frame's map.
    A mosaic of photos has no horizon. On those the prior is left out, and the sphere is tilted at random.

    Args:
        sigma: The width of the Gaussian around a gaze point, in degrees.
        tuned_blocks: How many of the encoder's last blocks train with the decoder. They need a low learning rate.
    """

    def __init__(self, model: keras.Model, records: Manifest, sigma: float, tuned_blocks: int) -> None:
        parts = parts_of(model)
        _stem, *blocks = (layer for layer in model.get_layer(parts["encoder"]).layers if layer.weights)
        if not 0 <= tuned_blocks <= len(blocks):
            raise InputError(f"tuned_blocks must be from 0 to {len(blocks)}, not {tuned_blocks}.")
        for from_end, block in enumerate(reversed(blocks)):
            block.trainable = from_end < tuned_blocks
        prior = model.get_layer(parts["prior"])
        mosaics = MOSAICS in records.settings
        single_frame = keras.Model(
            model.input["panorama"], keras.tree.flatten(prior.input)[0] if mosaics else prior.output
        )
        network = with_spec(single_frame, dataclasses.replace(spec_of(model), step=None))
        tilt = MOSAIC_TILT if mosaics else 0.0
        super().__init__(network, records, sigma, tilt, unroll=1, teacher=0.0, spherical_loss=True)
        self._areas = cell_areas(*self._parts.grid)[..., None].astype("float32")

    def losses(self, batch: Any) -> tf.Tensor:
        density, truth = self._parts(batch["panorama"][:, 0], None, training=True), batch["truth"][:, 0]
        truth = tf.math.divide_no_nan(truth, tf.reduce_sum(truth * self._areas, (1, 2, 3), keepdims=True))
        return tf.reduce_sum((density - truth * tf.math.log(density + 1e-6)) * self._areas, (1, 2, 3))


def create(model: keras.Model, records: Manifest, cache: Path, **options: Any) -> DensityObjective:
    """Every example is turned at random, so nothing is cached."""
    return DensityObjective(model, records, **options)
