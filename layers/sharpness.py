"""Whether a picture shows any detail."""

from typing import Any

import keras
from keras import ops

from layers.constants import Tensor


@keras.saving.register_keras_serializable(package="zoo360")
class Sharpness(keras.layers.Layer):
    """For each cell: 1 if it holds an edge in focus, and near 0 if it is black, blank or blurred.

    Args:
        cell: Pixels a side.
        both_ways: Judge by the duller of across and down, so that a seam, a bar or a smeared pan has no detail.
        blurred: The RMS Laplacian, in grey levels, of a cell with no detail.
        sharp: That of a cell with enough. In focus it is 10 to 30.
        floor: The least result, which keeps the views of footage that is blurred throughout in order.

    Shapes: RGB (batch, H, W, 3) in 0..255 -> (batch, H / cell, W / cell, 1).
    """

    def __init__(
        self,
        cell: int,
        both_ways: bool = False,
        blurred: float = 3.0,
        sharp: float = 8.0,
        floor: float = 0.002,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.cell = cell
        self.both_ways = both_ways
        self.blurred = blurred
        self.sharp = sharp
        self.floor = floor

    def call(self, images: Tensor) -> Tensor:
        green = images[..., 1]
        down = green[:, :-2, 1:-1] + green[:, 2:, 1:-1] - 2 * green[:, 1:-1, 1:-1]
        across = green[:, 1:-1, :-2] + green[:, 1:-1, 2:] - 2 * green[:, 1:-1, 1:-1]
        detail = 2 * ops.minimum(self._rms(down), self._rms(across)) if self.both_ways else self._rms(down + across)
        return ops.clip((detail - self.blurred) / (self.sharp - self.blurred), self.floor, 1)

    def _rms(self, bends: Tensor) -> Tensor:
        squares = ops.pad(ops.square(bends), ((0, 0), (1, 1), (1, 1)))[..., None]
        return ops.sqrt(ops.average_pool(squares, self.cell, self.cell, data_format="channels_last"))

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (input_shape[0], *(size and size // self.cell for size in input_shape[1:3]), 1)

    def get_config(self) -> dict[str, Any]:
        names = ("cell", "both_ways", "blurred", "sharp", "floor")
        return super().get_config() | {name: getattr(self, name) for name in names}
