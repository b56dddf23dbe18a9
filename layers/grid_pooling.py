"""Planar max pooling that keeps an odd grid in place."""

import keras
from keras import ops

from layers.constants import Tensor
from layers.shapes import grid_shape, halved


@keras.saving.register_keras_serializable(package="zoo360")
class GridMaxPooling(keras.layers.Layer):
    """2x2 max pooling. On an odd side the middle row or column counts twice.

    Padding at the end, as `MaxPooling2D` does, would move everything towards the north and the west.

    Shapes: (batch, H, W, channels) -> (batch, ceil(H / 2), ceil(W / 2), channels).
    """

    def build(self, input_shape: tuple) -> None:
        grid_shape(self, input_shape)

    def call(self, inputs: Tensor) -> Tensor:
        _, height, width, _ = inputs.shape
        if height % 2:
            inputs = ops.concatenate([inputs[:, : height // 2 + 1], inputs[:, height // 2 :]], axis=1)
        if width % 2:
            inputs = ops.concatenate([inputs[:, :, : width // 2 + 1], inputs[:, :, width // 2 :]], axis=2)
        return ops.max_pool(inputs, 2, 2, data_format="channels_last")

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return halved(input_shape)
