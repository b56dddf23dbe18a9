"""Brings a clip of any length and size to what one stream of a model reads."""

from typing import Any

import keras
from keras import ops

from pano360.resampling import evenly_spread, triangle_weights


def pick_frames(clip: Any, count: int) -> Any:
    """The frames of (batch, frames, ...) in the middles of `count` equal stretches."""
    return ops.take(clip, evenly_spread(ops.arange(count), count, ops.shape(clip)[1]), axis=1)


def resize(images: Any, height: int, width: int) -> Any:
    """Resize (..., H, W, C) with a triangle filter as wide as the step, so that shrinking does not alias.

    It is two matrix products, because TensorFlow's own anti-aliased resizes have no GPU kernels.
    """
    shape = ops.shape(images)
    rows = ops.cast(_resize_matrix(shape[-3], height), images.dtype)
    columns = ops.cast(_resize_matrix(shape[-2], width), images.dtype)
    images = ops.einsum("yh,...hwc->...ywc", rows, images)
    return ops.einsum("xw,...ywc->...yxc", columns, images)


def _resize_matrix(before: Any, after: int) -> Any:
    """The (after, before) weights that resize one axis."""
    old = ops.cast(ops.arange(before), "float32")
    new = ops.arange(after, dtype="float32")[:, None]
    weights = triangle_weights(old, new, ops.cast(before, "float32") / after)
    return weights / ops.sum(weights, axis=1, keepdims=True)


@keras.saving.register_keras_serializable(package="zoo360")
class ClipResampler(keras.layers.Layer):
    """Picks evenly spread frames of a clip, and squeezes each to a square.

    Args:
        frames: How many frames to keep. One is the middle frame, and a short clip's frames repeat.
        size: The square's side in pixels.
        enlarged_size: The side at which the stream behind this layer gives a score map with one more ring of
            cells. With `enlarged_zoom` it is stored here for the sphere search, and does not affect this layer.
        enlarged_zoom: How much more of the image plane such an enlarged glimpse shows.

    Shapes: (batch, any, any, any, 3) -> (batch, frames, size, size, 3).
    """

    def __init__(
        self, frames: int, size: int, enlarged_size: int | None = None, enlarged_zoom: float = 1.0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.frames = frames
        self.size = size
        self.enlarged_size = enlarged_size
        self.enlarged_zoom = enlarged_zoom
        self.input_spec = keras.InputSpec(ndim=5, axes={-1: 3})

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (input_shape[0], self.frames, self.size, self.size, 3)

    def call(self, clip: Any) -> Any:
        picked = resize(ops.cast(pick_frames(clip, self.frames), self.compute_dtype), self.size, self.size)
        return ops.reshape(picked, (-1, self.frames, self.size, self.size, 3))

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "frames": self.frames,
            "size": self.size,
            "enlarged_size": self.enlarged_size,
            "enlarged_zoom": self.enlarged_zoom,
        }
