"""The spherical mean squared error."""

import keras
from keras import ops

from layers.constants import Tensor
from layers.shapes import map_pair
from pano360.coordinates import cell_areas


@keras.saving.register_keras_serializable(package="zoo360")
def spherical_mse(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """The squared error (batch,) of maps (batch, H, W[, C]), with each pixel weighing its share of the sphere.

    Zhang et al., ECCV 2018, Equation 6.
    """
    truth, prediction = map_pair(y_true, y_pred, channels=None)
    areas = cell_areas(*truth.shape[1:3]).astype("float32")
    return ops.sum(ops.mean(ops.square(truth - prediction), axis=-1) * areas, axis=(1, 2))
