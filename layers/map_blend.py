"""Makes the maps of single frames into a steady map of video."""

import math
from typing import Any

import keras
import numpy as np
from keras import ops

from layers.constants import Tensor
from pano360.coordinates import cell_areas
from pano360.errors import InputError


@keras.saving.register_keras_serializable(package="zoo360")
class MapBlend(keras.layers.Layer):
    """A running mean of saliency maps, each scaled to a mean of 1 over the sphere.

    A uniform previous map marks a first frame, whose own map passes unchanged.

    Args:
        memory: The previous map's share, from 0 to below 1.
        motion_gain: With `change`, from `FrameChange`, what moves counts up to `1 + motion_gain` times. Movement
            is judged against the sphere's mean, because a moving camera changes everything.
        half_moving: The change at which a place gets half of the motion gain, where nothing else moves.
        background: How many times the sphere's mean change is added to `half_moving`.

    Shapes: `current`, `previous` and `change` (batch, H, W, 1) -> the same.
    """

    def __init__(
        self, memory: float, motion_gain: float, half_moving: float = 0.15, background: float = 4.0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        if not (0 <= memory < 1 and 0 <= motion_gain < math.inf):
            raise InputError(f"memory is from 0 to below 1, and motion_gain 0 or more, not {memory} and {motion_gain}.")
        self.memory = memory
        self.motion_gain = motion_gain
        self.half_moving = half_moving
        self.background = background

    def call(self, current: Tensor, previous: Tensor, change: Tensor | None = None) -> Tensor:
        spread = ops.max(previous, axis=(1, 2), keepdims=True) - ops.min(previous, axis=(1, 2), keepdims=True)
        follows = ops.cast(spread > 0, current.dtype)
        if change is not None:
            # The square keeps noise, which changes a few pixels everywhere, from making the map flicker.
            stir = ops.square(change / (self.half_moving + self.background * _mean(change)))
            current *= 1 + follows * self.motion_gain * stir / (stir + 1)
        share = self.memory * follows
        return current * ((1 - share) / _mean(current)) + previous * (share / _mean(previous))

    def compute_output_shape(self, current_shape: tuple) -> tuple:
        return current_shape

    def get_config(self) -> dict[str, Any]:
        names = ("memory", "motion_gain", "half_moving", "background")
        return super().get_config() | {name: getattr(self, name) for name in names}


def _mean(maps: Tensor) -> Tensor:
    areas = ops.cast(cell_areas(*maps.shape[1:3])[..., None].astype(np.float32), maps.dtype)
    return ops.sum(maps * areas, axis=(1, 2), keepdims=True) + 1e-12
