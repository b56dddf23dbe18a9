"""How a saliency model with a fixed prior and a fixed blend of frames learns: as a density, from single frames."""

from typing import Any

import keras
import tensorflow as tf

import layers
from pano360.coordinates import cell_areas
from tfrecords.manifest import Manifest
from tfrecords.photos import MOSAICS
from zoo.gaze.objective import GazeObjective

MOSAIC_TILT = 25.0


class DensityObjective(GazeObjective):
    """The Poisson loss against the true map scaled to a mean of 1, which keeps maps comparable between frames.

    A mosaic of photos has no horizon. On those the prior is left out, and the sphere is tilted at random.
    """

    def __init__(self, model: keras.Model, records: Manifest, sigma: float) -> None:
        prior = next(layer for layer in model.layers if isinstance(layer, layers.EquatorPrior))
        mosaics = MOSAICS in records.settings
        network = keras.Model(model.input["panorama"], {"saliency": prior.input if mosaics else prior.output})
        tilt = MOSAIC_TILT if mosaics else 0.0
        super().__init__(network, records, sigma, tilt, unroll=1, teacher=0.0, spherical_loss=True)
        self._areas = cell_areas(*self._parts.grid)[..., None].astype("float32")

    def losses(self, batch: Any) -> tf.Tensor:
        density, truth = self._parts(batch["panorama"][:, 0], None, training=True), batch["truth"][:, 0]
        truth = tf.math.divide_no_nan(truth, tf.reduce_sum(truth * self._areas, (1, 2, 3), keepdims=True))
        return tf.reduce_sum((density - truth * tf.math.log(density + 1e-6)) * self._areas, (1, 2, 3))
