"""Resampling of equirectangular grids with no seam."""

import math
from typing import Any

import keras
import numpy as np
from keras import ops

from layers.constants import Tensor, apply_matrix, constant
from layers.shapes import grid_shape, positive_pair
from pano360.resampling import triangle_weights


@keras.saving.register_keras_serializable(package="zoo360")
class SphericalResize(keras.layers.Layer):
    """Resamples an equirectangular grid at pixel centres: bilinear when it grows, anti-aliased when it shrinks.

    Columns wrap, and a row past a pole is the row before it, half a turn away.

    Args:
        size: The new `(height, width)`.

    Shapes: (batch, any, any, channels) -> (batch, height, width, channels). Only the batch may be unknown.
    """

    def __init__(self, size: tuple[int, int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.size = positive_pair(size, "size", "(height, width)")

    def build(self, input_shape: tuple) -> None:
        height, width, _ = grid_shape(self, input_shape)
        self._margin = math.ceil(height / self.size[0] / 2)
        self._rows = constant(_resize_matrix(height, self.size[0], self._margin))
        # Columns wrap, so the weights of a whole turn of padding on each side fold back onto the grid.
        three_turns = _resize_matrix(width, self.size[1], margin=width)
        self._columns = constant(three_turns.reshape(-1, 3, width).sum(axis=1))
        self.input_spec = keras.InputSpec(shape=(None, height, width, None))

    def call(self, inputs: Tensor) -> Tensor:
        inputs = ops.cast(inputs, self.compute_dtype)
        _, height, width, channels = inputs.shape
        margin = self._margin
        padded = ops.concatenate([_past_pole(inputs[:, :margin]), inputs, _past_pole(inputs[:, -margin:])], axis=1)
        rows = apply_matrix(self._rows, ops.reshape(padded, (-1, height + 2 * margin, width * channels)))
        return apply_matrix(self._columns, ops.reshape(rows, (-1, self.size[0], width, channels)))

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (input_shape[0], *self.size, input_shape[-1])

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"size": self.size}


def _past_pole(rows: Tensor) -> Tensor:
    """Rows next to a pole, as they go on past it. On an odd width, half a turn falls between two columns."""
    rows, width = ops.flip(rows, axis=1), rows.shape[2]
    return (ops.roll(rows, width // 2, axis=2) + ops.roll(rows, -(width // 2), axis=2)) / 2


def _resize_matrix(before: int, after: int, margin: int) -> np.ndarray:
    """The (after, margin + before + margin) weights that resize one axis, padded by `margin` at each end."""
    weights = triangle_weights(np.arange(-margin, before + margin), np.arange(after)[:, None], before / after)
    return weights / weights.sum(axis=1, keepdims=True)
