"""Whether a picture shows any detail."""

from typing import Any

import keras
from keras import ops

from layers.constants import Tensor

BLURRED, SHARP = 3.0, 8.0
"""The RMS Laplacian, in grey levels, of a cell with no detail and with enough. In focus it is 10 to 30."""
FLOOR = 0.002
"""Keeps the views of footage that is blurred throughout in order."""


@keras.saving.register_keras_serializable(package="zoo360")
class Sharpness(keras.layers.Layer):
    """For each cell: 1 if it holds an edge in focus, and near 0 if it is black, blank or blurred.

    Args:
        cell: Pixels a side.

    Shapes: RGB (batch, H, W, 3) in 0..255 -> (batch, H / cell, W / cell, 1).
    """

    def __init__(self, cell: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cell = cell

    def call(self, images: Tensor) -> Tensor:
        green = images[..., 1]
        around = green[:, :-2, 1:-1] + green[:, 2:, 1:-1] + green[:, 1:-1, :-2] + green[:, 1:-1, 2:]
        bends = ops.pad(ops.square(around - 4 * green[:, 1:-1, 1:-1]), ((0, 0), (1, 1), (1, 1)))
        energy = ops.average_pool(bends[..., None], self.cell, self.cell, data_format="channels_last")
        return ops.clip((ops.sqrt(energy) - BLURRED) / (SHARP - BLURRED), FLOOR, 1)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (input_shape[0], *(size and size // self.cell for size in input_shape[1:3]), 1)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"cell": self.cell}
