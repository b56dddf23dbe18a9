"""Joins the map of a single frame, what moves, and the previous map, by a few learned weights."""

from typing import Any

import keras
import numpy as np
from keras import ops

from layers.constants import Tensor
from layers.sphere_sampling import box_mean
from pano360.coordinates import cell_areas


@keras.saving.register_keras_serializable(package="zoo360")
class GazeDynamics(keras.layers.Layer):
    """The saliency of a frame of video: `(1 - memory) * still * sum(exp(cues . gains + biases)) + memory * previous`.

    Both terms are first scaled to a mean of 1 over the sphere. The sum is over two ways of looking, such as at a face
    that stands out and at whatever moves.

    The cues are the still ones that it is given, and the logs of each cell's own speed and change, each averaged over
    a narrow and a wide neighbourhood. A uniform previous map marks a first frame, for which `first` passes.

    Args:
        units: The speed in degrees a step, and the change of grey levels, above which each starts to count.
        reaches: Of the two neighbourhoods, in cells.

    Takes, all (batch, H, W, channels):
        `first`: the map of the frame as a still picture, one channel.
        `still`: a map of the frame alone, and after it a channel for each still cue.
        `previous`: the previous map, one channel.
        `motion`: as from `SphericalFlow`. Without it, nothing moves.

    Returns (batch, H, W, 1), with a mean of 1.
    """

    def __init__(
        self, units: tuple[float, float] = (0.1, 1.0), reaches: tuple[int, int] = (1, 3), **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.units = tuple(units)
        self.reaches = tuple(reaches)
        self.autocast = False

    def build(self, still_shape: tuple) -> None:
        cues = still_shape[-1] - 1 + len(self.units) * len(self.reaches)
        self.gains = self.add_weight((cues, 2), "zeros", name="gains", autocast=False)
        self.biases = self.add_weight((2,), "zeros", name="biases", autocast=False)
        self.memory_logit = self.add_weight((), "zeros", name="memory_logit", autocast=False)

    def call(self, still: Tensor, first: Tensor, previous: Tensor, motion: Tensor | None = None) -> Tensor:
        still, first, previous = (ops.cast(grids, "float32") for grids in (still, first, previous))
        motion = ops.zeros_like(still[..., :2]) if motion is None else ops.cast(motion, "float32")
        blended = self.blend(self.current(still[..., :1], self.cues(still, motion)), previous)
        highest, lowest = (extreme(previous, axis=(1, 2), keepdims=True) for extreme in (ops.max, ops.min))
        return ops.where(highest > lowest, blended, mean_of_one(first))

    def cues(self, still: Tensor, motion: Tensor) -> Tensor:
        """What the gains multiply: (batch, H, W, cues)."""
        scaled = motion / np.array(self.units, np.float32)
        return ops.concatenate([still[..., 1:], *(ops.log1p(box_mean(scaled, n)) for n in self.reaches)], axis=-1)

    def current(self, still_map: Tensor, cues: Tensor) -> Tensor:
        """The frame's own map, with a mean of 1."""
        factors = ops.exp(ops.matmul(cues, self.gains) + self.biases)
        return mean_of_one(still_map * (factors[..., :1] + factors[..., 1:]))

    def blend(self, current: Tensor, previous: Tensor) -> Tensor:
        memory = ops.sigmoid(self.memory_logit)
        return (1 - memory) * current + memory * mean_of_one(previous)

    def compute_output_spec(self, still: Tensor, first: Tensor, previous: Tensor, motion: Tensor = None) -> Tensor:
        return keras.KerasTensor(first.shape, "float32")

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self.units, "reaches": self.reaches}


def mean_of_one(maps: Tensor) -> Tensor:
    areas = cell_areas(*maps.shape[1:3])[..., None].astype(np.float32)
    return maps / (ops.sum(maps * areas, axis=(1, 2), keepdims=True) + 1e-12)
