"""The mean over a clip's frames."""

from typing import Any

import keras
from keras import ops


@keras.saving.register_keras_serializable(package="zoo360")
class FrameMean(keras.layers.Layer):
    """Averages over time, which also turns a one-frame clip into an image.

    Shapes: (batch, frames, H, W, C) -> (batch, H, W, C).
    """

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (input_shape[0], *input_shape[2:])

    def call(self, clip: Any) -> Any:
        return ops.mean(clip, axis=1)
