"""Where a clip moves."""

from typing import Any

import keras
from keras import ops

from layers.constants import Tensor


def _levelled(clip: Tensor) -> Tensor:
    """Grey frames of one mean brightness, so that a fade or a change of exposure is no movement."""
    grey = ops.mean(clip, axis=-1, keepdims=True)
    level = ops.mean(grey, axis=(2, 3), keepdims=True) + 1
    return grey * (ops.min(level, axis=1, keepdims=True) / level)


def _slopes(grey: Tensor) -> Tensor:
    """The largest difference between each pixel and its four neighbours."""
    down, across = (ops.abs(ops.diff(grey, axis=axis)) for axis in (2, 3))
    down = ops.pad(down, ((0, 0), (0, 0), (1, 1), (0, 0), (0, 0)))
    across = ops.pad(across, ((0, 0), (0, 0), (0, 0), (1, 1), (0, 0)))
    return ops.maximum(
        ops.maximum(down[:, :, 1:], down[:, :, :-1]), ops.maximum(across[:, :, :, 1:], across[:, :, :, :-1])
    )


@keras.saving.register_keras_serializable(package="zoo360")
class FrameChange(keras.layers.Layer):
    """How surely each pixel changes from one frame to the next, from 0 to 1, averaged over the clip.

    Args:
        noise: The change of grey level, out of 255, that counts as none.
        certain: The change that counts as certain movement.

    Shapes: (batch, two or more frames, H, W, channels) in 0..255 -> (batch, H, W, 1).
    """

    def __init__(self, noise: float = 3.0, certain: float = 15.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.noise = noise
        self.certain = certain

    def call(self, clip: Tensor) -> Tensor:
        grey = _levelled(clip)
        return ops.mean(self._certainty(ops.abs(grey[:, 1:] - grey[:, :-1])), axis=1)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (input_shape[0], *input_shape[2:4], 1)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"noise": self.noise, "certain": self.certain}

    def _certainty(self, change: Tensor) -> Tensor:
        return ops.clip((change - self.noise) / (self.certain - self.noise), 0, 1)


@keras.saving.register_keras_serializable(package="zoo360")
class Liveliness(FrameChange):
    """How much moves in each cell of a view: the share that changes, plus the square of how boldly.

    The square puts one large mover above many small ones. A cell takes the most of those beside and below it, since
    a still head belongs to the body that moves. When few edges stay in place, it is the camera that moves, and the
    result fades to 0. Called with `together=n`, it judges that over each n clips in a row: views from one camera.

    Args:
        cell: Pixels a side.
        bold: The mean change over a cell at which its boldness adds as much as its moving at all.
        boldest: The mean change beyond which a cell is no bolder.
        moving_below: How two frames' upright edges correlate when the camera surely moves.
        still_above: How they correlate when it surely stands still.
        pixel_shift_at: How they correlate when the whole picture shifts by a pixel, through drift or shake.
        kwargs: `noise` and `certain`, as for `FrameChange`.

    Shapes: (batch, two or more frames, H, W, channels) in 0..255 -> (batch, H / cell, W / cell, 1).
    """

    def __init__(
        self,
        cell: int,
        bold: float = 20.0,
        boldest: float = 100.0,
        moving_below: float = 0.2,
        still_above: float = 0.45,
        pixel_shift_at: float = 0.6,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.cell = cell
        self.bold = bold
        self.boldest = boldest
        self.moving_below = moving_below
        self.still_above = still_above
        self.pixel_shift_at = pixel_shift_at

    def call(self, clip: Tensor, together: int = 1) -> Tensor:
        grey = _levelled(clip)
        steps = ops.diff(grey, axis=3)
        edges = ops.sign(steps) * self._certainty(ops.abs(steps))
        kept, total = (
            ops.mean(ops.reshape(ops.mean(products, axis=(1, 2, 3)), (-1, together)), axis=1)
            for products in (edges[:, 1:] * edges[:, :-1], edges * edges)
        )
        held = ops.reshape(ops.tile((kept / (total + 1e-3))[:, None], (1, together)), (-1, 1))
        steady = ops.clip((held - self.moving_below) / (self.still_above - self.moving_below), 0, 1)[:, None, None]
        # A shift of the whole picture changes each pixel by up to its slope, which is no movement.
        slopes = _slopes(grey) * ops.clip((1 - held) / (1 - self.pixel_shift_at), 0, 1)[:, None, None, None]
        change = ops.abs(grey[:, 1:] - grey[:, :-1]) - ops.minimum(slopes[:, 1:], slopes[:, :-1])
        share, size = (
            ops.average_pool(ops.mean(values, axis=1), self.cell, self.cell, data_format="channels_last")
            for values in (self._certainty(change), ops.relu(change - self.noise))
        )
        lively = ops.pad(
            share + ops.square(ops.minimum(size, self.boldest) / self.bold), ((0, 0), (0, 2), (1, 1), (0, 0))
        )
        return steady * ops.max_pool(lively, 3, 1, data_format="channels_last")

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (input_shape[0], *(size and size // self.cell for size in input_shape[2:4]), 1)

    def get_config(self) -> dict[str, Any]:
        names = ("cell", "bold", "boldest", "moving_below", "still_above", "pixel_shift_at")
        return super().get_config() | {name: getattr(self, name) for name in names}
