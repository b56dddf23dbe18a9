"""Stitches the glimpses' score maps, and slides a window over the sphere."""

import math
from typing import Any

import keras
import numpy as np
from keras import ops

from layers.constants import constant
from layers.eye_level import eye_level, view_prior
from layers.position_pooling import position_weights
from pano360 import glimpses
from pano360.coordinates import grid_angles, to_vectors

SPHERE_GRID = (36, 72)


@keras.saving.register_keras_serializable(package="zoo360")
class SlidingWindow(keras.layers.Layer):
    """Scores every view in `pano360.glimpses.WINDOWS` from the maps of the 12 enlarged glimpses.

    A window's k x k cell centres are cast onto the sphere, the stitched map is sampled there, and the samples
    are pooled as in `GaussianPositionPooling`.

    Args:
        bandwidth: The pooling's bandwidth, in cells.
        prior: The `spread` and `fov_spread` of a `ViewPrior`, by which the maps and the windows are weighed.

    Takes (batch * 12, k + 2, k + 2, k * k), and returns a dict:
        `sphere_map` (batch, 36, 72, k * k): the stitched position score maps, equirectangular.
        `pooled_map`, of the same shape: channel k * i + j is what a place adds to a window that has it in cell (i, j).
        `views` (batch, n, 3): each window's yaw, pitch and fov.
        `scores` (batch, n): each window's score.
        `best_view` (batch, 3) and `best_score` (batch, 1): the highest of them.
    """

    def __init__(self, bandwidth: float = 1.0, prior: tuple[float, float] | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.bandwidth = bandwidth
        self.prior = prior

    def compute_output_shape(self, input_shape: tuple) -> dict[str, tuple]:
        batch, windows = input_shape[0] and input_shape[0] // len(glimpses.GLIMPSES), len(glimpses.WINDOWS)
        return {
            "sphere_map": (batch, *SPHERE_GRID, input_shape[-1]),
            "pooled_map": (batch, *SPHERE_GRID, input_shape[-1]),
            "views": (batch, windows, 3),
            "scores": (batch, windows),
            "best_view": (batch, 3),
            "best_score": (batch, 1),
        }

    def build(self, input_shape: tuple) -> None:
        k = math.isqrt(input_shape[-1])
        if len(input_shape) != 4 or input_shape[-1] != k * k or {*input_shape[1:3]} - {k + 2, None}:
            raise ValueError(f"Enlarged score maps have shape (n, k + 2, k + 2, k * k), not {input_shape}.")
        self._cells = len(glimpses.GLIMPSES) * (k + 2) ** 2
        self._pooling = constant(position_weights(k, self.bandwidth).reshape(k * k, k * k).T)
        directions = glimpses.cell_directions(glimpses.WINDOWS, k).reshape(-1, k * k, 3)
        indices, weights = glimpses.sphere_taps(directions, k)
        self._window_taps = constant(indices * k * k + np.arange(k * k)[:, None]), constant(weights)
        self._map_taps = [constant(t) for t in glimpses.sphere_taps(to_vectors(*grid_angles(*SPHERE_GRID)), k)]
        self._views = constant(glimpses.WINDOWS)
        self._pitches = constant(grid_angles(SPHERE_GRID[0], 1)[1])

    def call(self, maps: Any) -> dict[str, Any]:
        channels = maps.shape[-1]
        maps = ops.reshape(ops.cast(maps, "float32"), (-1, self._cells, channels))
        # Pooling is linear, so the channels are mixed once for each map cell, not once for each window.
        pooled = ops.reshape(ops.matmul(maps, self._pooling), (-1, self._cells * channels))
        indices, weights = self._window_taps
        cells = ops.sum(ops.take(pooled, indices, axis=1) * weights, axis=-1)
        indices, weights = self._map_taps
        sphere_map = ops.sum(ops.take(maps, indices, axis=1) * weights[..., None], axis=-2)
        if self.prior:
            cells *= ops.reshape(view_prior(self._views, math.isqrt(channels), *self.prior), (-1, channels))
            sphere_map *= eye_level(self._pitches, self.prior[0])[..., None]
        scores = ops.sum(cells, axis=-1)
        return {
            "sphere_map": sphere_map,
            "pooled_map": ops.matmul(sphere_map, self._pooling),
            "views": ops.zeros_like(scores)[..., None] + self._views,
            "scores": scores,
            "best_view": ops.take(self._views, ops.argmax(scores, axis=1), axis=0),
            "best_score": ops.max(scores, axis=1, keepdims=True),
        }

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "bandwidth": self.bandwidth, "prior": self.prior}
