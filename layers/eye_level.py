"""People look near the horizon: that prior, for a panorama's map and for a view's."""

import math
from typing import Any

import keras
from keras import ops

from layers.constants import Tensor
from layers.shapes import grid_shape
from pano360.coordinates import grid_angles
from pano360.errors import InputError
from pano360.glimpses import ASPECT, FOV
from pano360.rectilinear import cell_centres

RADIAN = math.pi / 180


def eye_level(pitch: Tensor, spread: float) -> Tensor:
    """sech(pitch / spread): like a Gaussian near the horizon, with tails that still let a strong subject win."""
    return 1 / ops.cosh(ops.cast(pitch, "float32") / spread)


def fov_weights(fov: Tensor, spread: float) -> Tensor:
    """A Gaussian around 90 degrees. A score is a mean over the view, so without it the narrowest would always win."""
    return ops.exp(-0.5 * ops.square((ops.cast(fov, "float32") - FOV) / spread))


def view_prior(views: Tensor, k: int, spread: float, fov_spread: float) -> Tensor:
    """The weight (n, k, k) of each cell of n views (yaw, pitch, fov): its `eye_level`, times `fov_weights`."""
    pitch, fov = views[:, 1, None, None] * RADIAN, views[:, 2, None, None]
    right = ops.tan(fov * RADIAN / 2) * ops.cast(cell_centres(k), views.dtype)
    up = -ops.transpose(right, (0, 2, 1)) / ASPECT
    heights = (ops.sin(pitch) + up * ops.cos(pitch)) * ops.rsqrt(1 + right * right + up * up)
    cell_pitches = ops.arcsin(ops.clip(heights, -1, 1)) / RADIAN
    return eye_level(cell_pitches, spread) * fov_weights(fov, fov_spread)


def _checked(spread: float) -> float:
    if not 2 <= spread < math.inf:
        raise InputError(f"spread must be at least 2 degrees, not {spread}.")
    return float(spread)


@keras.saving.register_keras_serializable(package="zoo360")
class EquatorPrior(keras.layers.Layer):
    """Weighs each row of an equirectangular map by `eye_level`, and by a trainable factor that starts at 1.

    Args:
        spread: In degrees.
        exponent: The map is first raised to this power. Gaze spreads more evenly on a sphere than in a photo.

    Shapes: (batch, H, W, 1) -> the same.
    """

    def __init__(self, spread: float, exponent: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not 0 < exponent < math.inf:
            raise InputError(f"exponent must be above zero, not {exponent}.")
        self.spread = _checked(spread)
        self.exponent = exponent

    def build(self, input_shape: tuple) -> None:
        self.log_factors = self.add_weight(grid_shape(self, input_shape)[:1], "zeros", name="log_factors")

    def call(self, maps: Tensor) -> Tensor:
        prior = ops.cast(eye_level(grid_angles(maps.shape[1], 1)[1][:, 0], self.spread), maps.dtype)
        return ops.power(maps + 1e-7, self.exponent) * (prior * ops.exp(self.log_factors))[:, None, None]

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"spread": self.spread, "exponent": self.exponent}


@keras.saving.register_keras_serializable(package="zoo360")
class ViewPrior(keras.layers.Layer):
    """Weighs a score map, which must not be negative, by where its view lies on the sphere.

    A clip does not say where it was cut, so in a model this layer passes the map on, and stores the prior. The
    sphere search calls it with the `views`.

    Args:
        spread: Of `eye_level`, which weighs each cell, in degrees.
        fov_spread: Of the prior on the view's width, in degrees. See `view_prior`.

    Shapes: maps (batch, k, k, channels), and `views` (batch, 3) as yaw, pitch and fov -> as the maps.
    """

    def __init__(self, spread: float, fov_spread: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.spread = _checked(spread)
        self.fov_spread = _checked(fov_spread)

    def call(self, maps: Tensor, views: Tensor | None = None) -> Tensor:
        if views is None:
            return maps
        weights = view_prior(views, maps.shape[1], self.spread, self.fov_spread)
        return maps * ops.cast(weights, maps.dtype)[..., None]

    def compute_output_shape(self, maps_shape: tuple) -> tuple:
        return maps_shape

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"spread": self.spread, "fov_spread": self.fov_spread}
