"""Brings saliency maps to one scale."""

import keras
from keras import ops

from layers.constants import Tensor


@keras.saving.register_keras_serializable(package="zoo360")
class PeakNormalization(keras.layers.Layer):
    """Scales each map to a peak of 1. Negative values become 0, and a map with nothing above 0 becomes uniform.

    Shapes: (batch, H, W, 1) -> the same.
    """

    def call(self, maps: Tensor) -> Tensor:
        maps = ops.relu(ops.cast(maps, "float32"))
        peak = ops.max(maps, axis=(1, 2), keepdims=True)
        empty = ops.cast(peak == 0, "float32")
        return ops.cast((maps + empty) / (peak + empty), self.compute_dtype)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return input_shape
