"""Max pooling over crowns of one size."""

import itertools
import math
from collections.abc import Iterator

import keras
import numpy as np
from keras import ops

from layers.constants import Tensor, constant
from layers.crown_geometry import RIM, colatitudes, polar_coordinates
from layers.shapes import grid_shape, halved


@keras.saving.register_keras_serializable(package="zoo360")
class SphericalMaxPooling(keras.layers.Layer):
    """Halves an equirectangular grid, taking the maximum over the same area everywhere on the sphere.

    An output pixel sees the input pixels within half the diagonal of an output cell on the equator. That is a 2x2
    window there, and ever more columns towards the poles.

    Shapes: (batch, H, W, channels) -> (batch, ceil(H / 2), ceil(W / 2), channels).
    """

    def build(self, input_shape: tuple) -> None:
        height, width, _ = grid_shape(self, input_shape)
        # Neighbouring rows whose crowns hold about as many pixels share one gather. Repeats fill the smaller ones.
        self._windows = []
        for _, rows in itertools.groupby(_crowns(height, width), lambda row: max(map(len, row)).bit_length()):
            crowns = [crown for row in rows for crown in row]
            most = max(map(len, crowns))
            self._windows.append(constant(np.stack([np.resize(crown, most) for crown in crowns], axis=1)))
        self.input_spec = keras.InputSpec(shape=(None, height, width, None))

    def call(self, inputs: Tensor) -> Tensor:
        _, height, width, channels = inputs.shape
        pixels = ops.transpose(ops.reshape(inputs, (-1, height * width, channels)), (1, 0, 2))
        pooled = ops.concatenate([ops.max(ops.take(pixels, window, axis=0), axis=0) for window in self._windows])
        return ops.reshape(ops.transpose(pooled, (1, 0, 2)), (-1, *halved(tuple(inputs.shape))[1:]))

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return halved(input_shape)


def _crowns(height: int, width: int) -> Iterator[list[np.ndarray]]:
    """For each output row, the flat indices of the input pixels in each of its crowns."""
    _, rows, columns, _ = halved((None, height, width, None))
    radius, theta = math.hypot(np.pi / rows, 2 * np.pi / columns) / 2 + RIM, colatitudes(height)
    offsets = 2 * np.pi * ((np.arange(width) + 0.5) / width - (np.arange(columns)[:, None, None] + 0.5) / columns)
    for centre in colatitudes(rows):
        near = np.flatnonzero(np.abs(theta - centre) <= radius)
        distance, _ = polar_coordinates(centre, theta[near, None], offsets)
        yield [near[0] * width + np.flatnonzero(inside) for inside in distance <= radius]
