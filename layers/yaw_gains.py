"""Takes out a network's preference for some yaws."""

from typing import Any

import keras
import numpy as np
from keras import ops

from layers.constants import Tensor
from pano360.coordinates import grid_angles


def yaw_harmonics(columns: int, count: int) -> np.ndarray:
    """The cosines and then the sines (columns, 2 * count) of the first multiples of each column's yaw."""
    angles = np.radians(grid_angles(1, columns)[0].T) * np.arange(1, count + 1)
    return np.hstack([np.cos(angles), np.sin(angles)]).astype(np.float32)


@keras.saving.register_keras_serializable(package="zoo360")
class YawGains(keras.layers.Layer):
    """Multiplies each column of a map by a gain whose log is a short Fourier series of yaw. It starts at 1.

    A vision transformer favours the middle of a picture, and a sphere has none.

    Args:
        harmonics: Of the series.

    Shapes: (batch, H, W, channels) -> the same.
    """

    def __init__(self, harmonics: int = 3, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.harmonics = harmonics

    def build(self, input_shape: tuple) -> None:
        self.coefficients = self.add_weight((2 * self.harmonics, 1), "zeros", trainable=False, name="coefficients")

    def call(self, maps: Tensor) -> Tensor:
        logs = ops.matmul(yaw_harmonics(maps.shape[2], self.harmonics), ops.cast(self.coefficients, "float32"))
        return maps * ops.cast(ops.exp(logs), maps.dtype)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"harmonics": self.harmonics}
