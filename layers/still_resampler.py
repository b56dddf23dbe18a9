"""Brings a picture of any size to what a model's signature takes."""

from typing import Any

import keras
from keras import ops

from layers.constants import Tensor
from layers.shapes import positive_pair


@keras.saving.register_keras_serializable(package="zoo360")
class StillResampler(keras.layers.Layer):
    """Resizes pictures with the triangle filter of `pano360.resampling`, and rounds them to uint8.

    Args:
        size: The new `(height, width)`.
        frames: If given, each picture becomes a clip of this many equal frames.

    Shapes: (batch, any, any, 3) -> (batch, height, width, 3), or (batch, frames, height, width, 3).
    """

    def __init__(self, size: tuple[int, int], frames: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.size = positive_pair(size, "size", "(height, width)")
        self.frames = frames
        self.supports_jit = False  # On a GPU, `predict` would use XLA, which lacks TensorFlow's anti-aliased resize.

    def call(self, pictures: Tensor) -> Tensor:
        # The matrix products of `layers.clip_resampler.resize` would cost over 100 GFLOP for an 8K panorama.
        resized = ops.image.resize(
            ops.cast(pictures, "float32"), self.size, antialias=True, data_format="channels_last"
        )
        pixels = ops.cast(resized + 0.5, "uint8")
        return pixels if self.frames is None else ops.repeat(pixels[:, None], self.frames, axis=1)

    def compute_output_spec(self, pictures: keras.KerasTensor) -> keras.KerasTensor:
        frames = () if self.frames is None else (self.frames,)
        return keras.KerasTensor((pictures.shape[0], *frames, *self.size, 3), "uint8")

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"size": self.size, "frames": self.frames}
