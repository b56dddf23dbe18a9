"""Where a clip moves."""

import keras
from keras import ops

from layers.constants import Tensor

NOISE, FULL = 3.0, 15.0
"""Changes of grey level, out of 255, that count as none and as certain movement."""


@keras.saving.register_keras_serializable(package="zoo360")
class FrameChange(keras.layers.Layer):
    """How surely each pixel changes from one frame to the next, from 0 to 1, averaged over the clip.

    Frames are first brought to one mean brightness, so that a fade or a change of exposure is no movement.

    Shapes: (batch, two or more frames, H, W, channels) in 0..255 -> (batch, H, W, 1).
    """

    def call(self, clip: Tensor) -> Tensor:
        grey = ops.mean(clip, axis=-1)
        level = ops.mean(grey, axis=(2, 3), keepdims=True) + 1
        grey = grey * (ops.min(level, axis=1, keepdims=True) / level)
        change = ops.clip((ops.abs(grey[:, 1:] - grey[:, :-1]) - NOISE) / (FULL - NOISE), 0, 1)
        return ops.mean(change, axis=1)[..., None]

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (input_shape[0], *input_shape[2:4], 1)
