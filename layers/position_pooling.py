"""Gaussian position pooling: Equation 1 of the CVS paper."""

from typing import Any

import keras
import numpy as np
from keras import ops


def position_weights(k: int, bandwidth: float) -> np.ndarray:
    """The weight (k, k, k * k) of cell (i, j) in channel k * l + m: kappa(l - i) * kappa(m - j)."""
    offsets = np.subtract.outer(np.arange(k), np.arange(k))
    kappa = np.exp(-(offsets**2) / (2 * bandwidth**2)) / (np.sqrt(2 * np.pi) * bandwidth)
    return np.einsum("il,jm->ijlm", kappa, kappa).reshape(k, k, k * k)


@keras.saving.register_keras_serializable(package="zoo360")
class GaussianPositionPooling(keras.layers.Layer):
    """Pools k * k position score maps into one score.

    Channel `k * l + m` says how well the content would suit cell (l, m) of the view. It counts most in that
    cell, and less by a Gaussian of the distance in the others (Yu et al., AAAI 2018, Equation 1).

    Args:
        bandwidth: The Gaussian's standard deviation, in cells.

    Shapes: (batch, k, k, k * k) -> (batch, 1).

    Example:
        >>> GaussianPositionPooling()(np.ones((2, 5, 5, 25))).shape
        (2, 1)
    """

    def __init__(self, bandwidth: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not 0 < bandwidth < np.inf:
            raise ValueError(f"bandwidth must be above zero, not {bandwidth}.")
        self.bandwidth = bandwidth

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (input_shape[0], 1)

    def build(self, input_shape: tuple) -> None:
        k = input_shape[1] if len(input_shape) == 4 else None
        if k is None or tuple(input_shape[1:]) != (k, k, k * k):
            raise ValueError(f"Position score maps have shape (batch, k, k, k * k), not {input_shape}.")
        self.input_spec = keras.InputSpec(shape=(None, k, k, k * k))

    def call(self, maps: Any) -> Any:
        weights = position_weights(maps.shape[1], self.bandwidth).reshape(-1, 1)
        return ops.matmul(ops.reshape(maps, (-1, len(weights))), ops.cast(weights, maps.dtype))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "bandwidth": self.bandwidth}
