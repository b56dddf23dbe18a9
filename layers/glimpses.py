"""Cuts the 12 glimpses out of panorama frames."""

import math
from typing import Any

import keras
from keras import ops

from layers.clip_resampler import pick_frames
from layers.constants import constant
from pano360 import glimpses
from pano360.coordinates import panorama_taps


@keras.saving.register_keras_serializable(package="zoo360")
class Glimpses(keras.layers.Layer):
    """Projects panorama frames to the 12 views of `pano360.glimpses.GLIMPSES`, each squeezed to a square.

    Args:
        frames: How many evenly spread frames to keep.
        size: The square's side in pixels.
        zoom: How much the image plane is enlarged around the 90-degree view.

    Shapes: (batch, any, H, W, 3) -> (batch * 12, frames, size, size, 3). W is a multiple of 4.
    """

    def __init__(self, frames: int, size: int, zoom: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.frames = frames
        self.size = size
        self.zoom = zoom

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        batch = input_shape[0] and input_shape[0] * len(glimpses.GLIMPSES)
        return (batch, self.frames, self.size, self.size, 3)

    def build(self, input_shape: tuple) -> None:
        height, width = input_shape[2:4]
        if len(input_shape) != 5 or None in (height, width) or width % 4:
            raise ValueError(f"Panorama frames have shape (batch, frames, H, 4 * n, 3), not {input_shape}.")
        # Averaging first keeps bilinear samples about a pixel apart, so that small glimpses do not alias.
        rows_needed = math.pi * self.size * glimpses.ASPECT / (2 * self.zoom)
        factors = range(1, max(1, round(height / rows_needed)) + 1)
        self._shrink = max(n for n in factors if height % n == 0 and width % (4 * n) == 0)
        self._grid = (height // self._shrink, width // self._shrink)
        # Glimpses a quarter turn apart sample the same pixels of a rolled panorama, so one yaw's table serves.
        directions = glimpses.cell_directions(glimpses.GLIMPSES[: len(glimpses.PITCHES)], self.size, self.zoom)
        indices, weights = panorama_taps(directions.reshape(-1, 3), *self._grid)
        self._indices = constant(indices.T)
        self._weights = constant(weights.T[..., None])

    def call(self, panorama: Any) -> Any:
        images = ops.cast(pick_frames(panorama, self.frames), "float32")
        images = ops.reshape(images, (-1, *panorama.shape[2:]))
        if self._shrink > 1:
            images = ops.average_pool(images, self._shrink, self._shrink, data_format="channels_last")
        height, width = self._grid
        images = ops.transpose(images, (1, 2, 0, 3))
        turns = [ops.roll(images, -turn * width // 4, axis=1) for turn in range(4)]
        pixels = ops.reshape(ops.concatenate(turns, axis=2), (height * width, -1))
        views = sum(ops.take(pixels, self._indices[tap], axis=0) * self._weights[tap] for tap in range(4))
        views = ops.reshape(views, (len(glimpses.PITCHES), self.size**2, 4, -1, self.frames, 3))
        views = ops.transpose(views, (3, 2, 0, 4, 1, 5))
        return ops.cast(ops.reshape(views, (-1, self.frames, self.size, self.size, 3)), self.compute_dtype)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "frames": self.frames, "size": self.size, "zoom": self.zoom}
