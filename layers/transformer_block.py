"""One block of a vision transformer."""

from typing import Any

import keras
from keras import ops

from layers.constants import Tensor


@keras.saving.register_keras_serializable(package="zoo360")
class TransformerBlock(keras.layers.Layer):
    """Self-attention and then a two-layer perceptron, each on standardised tokens and added to its input.

    It is made to hold pretrained weights, and starts as the identity. The norms have no scale or offset, because
    those fold into the kernels after them.

    Args:
        heads: Of the attention. They divide the tokens' width.
        hidden: Channels inside the perceptron.
        epsilon: Added to the variance in the norms.

    Shapes: (batch, n, width) -> the same.
    """

    def __init__(self, heads: int, hidden: int, epsilon: float = 1e-6, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.heads = heads
        self.hidden = hidden
        self.epsilon = epsilon

    def build(self, input_shape: tuple) -> None:
        width = input_shape[-1]
        shapes = {
            "query_key_value": (width, 3 * width),
            "attended": (width, width),
            "expand": (width, self.hidden),
            "reduce": (self.hidden, width),
        }
        self.kernels = [self.add_weight(shape, "zeros", name=f"{name}_kernel") for name, shape in shapes.items()]
        self.biases = [self.add_weight(shape[1:], "zeros", name=f"{name}_bias") for name, shape in shapes.items()]

    def call(self, tokens: Tensor) -> Tensor:
        parts = ops.split(self._dense(0, self._standardised(tokens)), 3 * self.heads, axis=-1)
        attended = []
        # One head at a time keeps a sphere's attention weights at 16 MB, where all six would take 96.
        for head in range(self.heads):
            query, key, value = parts[head :: self.heads]
            likeness = ops.matmul(query * query.shape[-1] ** -0.5, ops.swapaxes(key, 1, 2))
            attended.append(ops.matmul(ops.softmax(likeness), value))
        tokens = tokens + self._dense(1, ops.concatenate(attended, axis=-1))
        expanded = ops.gelu(self._dense(2, self._standardised(tokens)), approximate=False)
        return tokens + self._dense(3, expanded)

    def _dense(self, index: int, x: Tensor) -> Tensor:
        return ops.matmul(x, self.kernels[index]) + self.biases[index]

    def _standardised(self, x: Tensor) -> Tensor:
        # A few channels grow large, and their squares would overflow float16.
        wide = ops.cast(x, "float32")
        centred = wide - ops.mean(wide, axis=-1, keepdims=True)
        variance = ops.mean(ops.square(centred), axis=-1, keepdims=True)
        return ops.cast(centred * ops.rsqrt(variance + self.epsilon), x.dtype)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"heads": self.heads, "hidden": self.hidden, "epsilon": self.epsilon}
