"""The first layer of a vision transformer."""

from typing import Any

import keras
from keras import ops

from layers.constants import Tensor

CUBIC = -0.75
"""The parameter of Keys's bicubic kernel, as PyTorch and OpenCV have it."""


@keras.saving.register_keras_serializable(package="zoo360")
class PatchEmbedding(keras.layers.Layer):
    """Projects patches to tokens, adds an embedding of each one's place, and puts a class token first.

    The embeddings form a square table, which is interpolated bicubically, so patches may lie anywhere.

    Args:
        width: Channels of a token.
        side: Rows, and columns, of the table.

    Shapes: `patches` (batch, n, values) and `places` (batch, n, 2), as from `FlatPatches` -> (batch, 1 + n, width).
    """

    def __init__(self, width: int, side: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.width = width
        self.side = side

    def build(self, patches_shape: tuple, places_shape: tuple) -> None:
        self.kernel = self.add_weight((patches_shape[-1], self.width), "zeros", name="kernel")
        self.bias = self.add_weight((self.width,), "zeros", name="bias")
        self.positions = self.add_weight((self.side**2, self.width), "zeros", name="positions")
        self.class_token = self.add_weight((self.width,), "zeros", name="class_token")

    def call(self, patches: Tensor, places: Tensor) -> Tensor:
        down, across = self._cubic_weights(places[..., 0]), self._cubic_weights(places[..., 1])
        weights = ops.reshape(down[..., None] * across[..., None, :], (ops.shape(places)[0], -1, self.side**2))
        tokens = ops.matmul(patches, self.kernel) + self.bias + ops.matmul(weights, self.positions)
        return ops.concatenate([ops.zeros_like(tokens[:, :1]) + self.class_token, tokens], axis=1)

    def _cubic_weights(self, places: Tensor) -> Tensor:
        """The weight (..., side) of each of the table's rows or columns. Those at its edges repeat beyond them."""
        position = places[..., None] * self.side - 0.5
        taps = ops.floor(position) + ops.arange(-1, 3, dtype=position.dtype)
        x = ops.abs(position - taps)
        near = ((CUBIC + 2) * x - (CUBIC + 3)) * x * x + 1
        far = CUBIC * (((x - 5) * x + 8) * x - 4)
        chosen = ops.one_hot(ops.cast(ops.clip(taps, 0, self.side - 1), "int32"), self.side, dtype=position.dtype)
        return ops.sum(ops.where(x <= 1, near, far)[..., None] * chosen, axis=-2)

    def compute_output_shape(self, patches_shape: tuple, places_shape: tuple) -> tuple:
        return (patches_shape[0], patches_shape[1] and patches_shape[1] + 1, self.width)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"width": self.width, "side": self.side}
