"""Convolution on the sphere with a kernel shaped like a crown."""

from typing import Any

import keras
import numpy as np
from keras import ops

from layers.constants import Tensor, constant
from layers.crown_geometry import Crown
from layers.crown_plan import plan_for
from layers.shapes import grid_shape, positive_pair
from pano360.errors import InputError


@keras.saving.register_keras_serializable(package="zoo360")
class SphericalCrownConv(keras.layers.Layer):
    """Convolves an equirectangular grid with one kernel that keeps its shape everywhere on the sphere.

    An output pixel sums the input pixels within `radius` of it. Each meets the kernel interpolated at its distance
    (ring `a` lies at `(a + 0.5) * radius / rings`) and at its bearing (column `b` lies `b * 360 / bearings` east of
    north). Pixels weigh the sine of their colatitude, scaled to sum to `rings * bearings` in each crown.

    Args:
        filters: Output channels.
        radius: The crown's radius in degrees, from `180 / height` to 180.
        kernel_size: `(rings, bearings)`. An even number of bearings costs half as much per tap as an odd one.
        use_bias: Whether to add a bias.
        kernel_initializer: For the kernel, which is (rings, bearings, channels, filters).
        bias_initializer: For the bias.

    Shapes:
        (batch, height, width, channels) to (batch, height, width, filters). Only the batch may be unknown.

    Example:
        >>> SphericalCrownConv(16, radius=11.25)(keras.Input((75, 150, 3))).shape
        (None, 75, 150, 16)

    Zhang, Xu, Yu and Gao, "Saliency Detection in 360° Videos", ECCV 2018.
    """

    def __init__(
        self,
        filters: int,
        radius: float,
        kernel_size: tuple[int, int] = (4, 8),
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not isinstance(filters, int | np.integer) or filters < 1:
            raise InputError(f"filters must be a whole number above zero, not {filters!r}.")
        if not 0 < radius <= 180:
            raise InputError(f"radius must be above 0 and at most 180 degrees, not {radius!r}.")
        self.filters = int(filters)
        self.radius = float(radius)
        self.kernel_size = positive_pair(kernel_size, "kernel_size", "(rings, bearings)")
        self.use_bias = use_bias
        self.kernel_initializer = keras.initializers.get(kernel_initializer)
        self.bias_initializer = keras.initializers.get(bias_initializer)

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        height, width, channels = grid_shape(self, input_shape)
        crown = Crown(height, width, self.radius, *self.kernel_size)
        if self.radius < 180 / height - 1e-9:
            raise InputError(
                f"{self.name}: a radius of {self.radius:g} degrees does not reach the next of {height} rows. "
                f"Give at least 180 / {height} = {180 / height:.6g}."
            )
        # With fewer numbers per channel in the kernel than channels, it is cheapest to apply it before anything else.
        outputs = crown.rings * crown.bearings * self.filters
        self._unit_kernel = None
        if 2 * outputs <= channels:
            unit = np.eye(outputs).reshape(outputs, *self.kernel_size, self.filters).transpose(1, 2, 0, 3)
            self._unit_kernel = constant(unit)
        mixed = channels if self._unit_kernel is None else outputs
        self._plan = plan_for(crown, mixed, self.filters)
        self.kernel = self.add_weight(
            name="kernel", shape=(*self.kernel_size, channels, self.filters), initializer=self.kernel_initializer
        )
        if self.use_bias:
            self.bias = self.add_weight(name="bias", shape=(self.filters,), initializer=self.bias_initializer)
        self.input_spec = keras.InputSpec(shape=(None, height, width, channels))

    def call(self, inputs: Tensor) -> Tensor:
        inputs = ops.cast(inputs, self.compute_dtype)
        kernel = ops.cast(self.kernel, self.compute_dtype)
        if self._unit_kernel is not None:
            columns = ops.reshape(ops.transpose(kernel, (2, 0, 1, 3)), (kernel.shape[2], -1))
            inputs, kernel = ops.matmul(inputs, columns), ops.cast(self._unit_kernel, kernel.dtype)
        outputs = self._plan.convolve(inputs, kernel)
        return outputs + self.bias if self.use_bias else outputs

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (*input_shape[:-1], self.filters)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "filters": self.filters,
            "radius": self.radius,
            "kernel_size": self.kernel_size,
            "use_bias": self.use_bias,
            "kernel_initializer": keras.initializers.serialize(self.kernel_initializer),
            "bias_initializer": keras.initializers.serialize(self.bias_initializer),
        }
