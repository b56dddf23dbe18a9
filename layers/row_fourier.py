"""The real Fourier transform along a grid's rows, as one or two matrix products."""

from dataclasses import dataclass

import numpy as np
from keras import ops

from layers.constants import Tensor, apply_matrix, constant


@dataclass(frozen=True)
class Waves:
    """The frequencies of a row of `width` pixels, whose transform is split by `stride`, a divisor of the width.

    As in Cooley and Tukey's method, a first product transforms the pixels that lie `stride` apart, and a second joins
    those short transforms. Each number then meets `width / stride + 2 * stride` others, in place of `width`. In
    return, up to `stride` frequencies come twice, as `k` and `width - k`. A stride of 1 is the plain transform.
    """

    width: int
    stride: int

    @property
    def points(self) -> int:
        """The length of a short transform."""
        return self.width // self.stride

    @property
    def count(self) -> int:
        return (self.points // 2 + 1) * self.stride

    def frequencies(self) -> np.ndarray:
        """Cycles per turn (short frequencies, stride), in the order of the spectrum."""
        return np.arange(self.points // 2 + 1)[:, None] + self.points * np.arange(self.stride)


class RowFourier:
    """Takes grids (batch, height, width, channels) to spectra (batch, height, frequencies, cos or sin, channels)."""

    def __init__(self, waves: Waves) -> None:
        self._waves = waves
        frequencies, points, stride = waves.frequencies(), waves.points, waves.stride
        angle = 2 * np.pi * frequencies[:, :1] * np.arange(points) / points
        short = np.stack([np.cos(angle), np.sin(angle)], axis=1)
        copies = np.where(2 * frequencies[:, :1, None] % points == 0, 1, 2)
        angle = 2 * np.pi * frequencies[..., None] * np.arange(stride) / waves.width
        cos, sin = np.cos(angle), np.sin(angle)
        # (frequency, cos or sin) from (cos or sin, offset), for each short frequency.
        join = np.block([cos, -sin, sin, cos]).reshape(-1, 2 * stride, 2 * stride)
        # With means on the way in, no coefficient exceeds the largest input, which float16 needs.
        self._short, self._join = constant(short.reshape(-1, points) / points), constant(join / stride)
        self._split, self._spread = constant(join.swapaxes(1, 2)), constant((copies * short).reshape(-1, points).T)

    def forward(self, grid: Tensor) -> Tensor:
        waves, (_, height, _, channels) = self._waves, grid.shape
        x = apply_matrix(self._short, ops.reshape(grid, (-1, waves.points, waves.stride * channels)))
        if waves.stride > 1:
            x = apply_matrix(self._join, ops.reshape(x, (-1, *self._join.shape[:2], channels)))
        return ops.reshape(x, (-1, height, waves.count, 2, channels))

    def inverse(self, x: Tensor) -> Tensor:
        waves, (_, height, _, _, channels) = self._waves, x.shape
        if waves.stride > 1:
            x = apply_matrix(self._split, ops.reshape(x, (-1, *self._split.shape[:2], channels)))
        x = apply_matrix(self._spread, ops.reshape(x, (-1, self._spread.shape[1], waves.stride * channels)))
        return ops.reshape(x, (-1, height, waves.width, channels))
