"""Slides a window over position score maps that already cover the sphere."""

import math
from typing import Any

import keras
import numpy as np
from keras import ops

from layers.constants import Tensor, constant
from layers.eye_level import fov_weights
from layers.position_pooling import position_weights
from layers.shapes import grid_shape
from pano360 import glimpses
from pano360.coordinates import panorama_taps
from pano360.errors import InputError


@keras.saving.register_keras_serializable(package="zoo360")
class SphereWindows(keras.layers.Layer):
    """Scores every view in `pano360.glimpses.WINDOWS`, as `SlidingWindow` does, from one equirectangular map.

    Args:
        bandwidth: The pooling's bandwidth, in cells.
        fov_spread: Of the Gaussian around 90 degrees that weighs a window by its width.

    Takes (batch, H, W, k * k), which should be as smooth as a window's cells are wide. Returns `sphere_map`,
    `pooled_map`, `views` and `scores`, as `SlidingWindow` does.
    """

    def __init__(self, bandwidth: float, fov_spread: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.bandwidth = bandwidth
        self.fov_spread = fov_spread

    def build(self, input_shape: tuple) -> None:
        height, width, channels = grid_shape(self, input_shape)
        k = math.isqrt(channels)
        if k * k != channels:
            raise InputError(f"Position score maps have k * k channels, not {channels}.")
        self._pooling = constant(position_weights(k, self.bandwidth).reshape(channels, channels).T)
        directions = glimpses.cell_directions(glimpses.WINDOWS, k).reshape(-1, channels, 3)
        pixels, weights = panorama_taps(directions, height, width)
        self._taps = constant(pixels * channels + np.arange(channels)[:, None]), constant(weights)
        self._views = constant(glimpses.WINDOWS)

    def call(self, maps: Tensor) -> dict[str, Tensor]:
        maps = ops.cast(maps, "float32")
        pooled, (indices, weights) = ops.matmul(maps, self._pooling), self._taps
        cells = ops.take(ops.reshape(pooled, (-1, math.prod(maps.shape[1:]))), indices, axis=1)
        scores = ops.sum(cells * weights, axis=(2, 3)) * fov_weights(self._views[:, 2], self.fov_spread)
        views = ops.zeros_like(scores)[..., None] + self._views
        return {"sphere_map": maps, "pooled_map": pooled, "views": views, "scores": scores}

    def compute_output_shape(self, input_shape: tuple) -> dict[str, tuple]:
        windows = (input_shape[0], len(glimpses.WINDOWS))
        return {"sphere_map": input_shape, "pooled_map": input_shape, "views": (*windows, 3), "scores": windows}

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"bandwidth": self.bandwidth, "fov_spread": self.fov_spread}
