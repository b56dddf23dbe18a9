"""Convolution on the sphere with a kernel shaped like a crown."""

from typing import Any

import keras
import numpy as np
from keras import ops

from layers.constants import Tensor, apply_matrix, constant
from layers.crown_geometry import Crown
from layers.crown_plan import plan_for
from layers.shapes import grid_shape, positive_pair
from pano360.errors import InputError

QUARTER_TURN = np.array([[0, 1], [-1, 0]], np.float32)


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
        plan, kernel = self._plan, ops.cast(self.kernel, self.compute_dtype)
        if self._unit_kernel is not None:
            columns = ops.reshape(ops.transpose(kernel, (2, 0, 1, 3)), (kernel.shape[2], -1))
            inputs, kernel = ops.matmul(inputs, columns), ops.cast(self._unit_kernel, kernel.dtype)
        spectrum = self._to_blocks(apply_matrix(plan.transform, inputs))

        if plan.blocks.mix_first:
            convolve, kernel = self._mix_then_contract, ops.transpose(kernel, (2, 0, 1, 3))
        else:
            convolve = self._contract_then_mix
        total = convolve(spectrum, kernel, 0)
        if len(plan.tables) > 1:
            # The sine taps' quarter turn commutes with the rest, so it goes where the tensor is smaller.
            if np.prod(spectrum.shape[-2:]) <= np.prod(total.shape[-2:]):
                total += convolve(self._turn(spectrum), kernel, 1)
            else:
                total += self._turn(convolve(spectrum, kernel, 1))

        outputs = apply_matrix(plan.inverse, self._from_blocks(total))
        return outputs + self.bias if self.use_bias else outputs

    def _to_blocks(self, spectrum: Tensor) -> Tensor:
        """(batch, row, wave, channel) to (hemisphere, batch, frequency, cos or sin, block, row, channel)."""
        blocks, (_, height, waves, channels) = self._plan.blocks, spectrum.shape
        rows = self._plan.pick_rows.shape[0] // 2
        picked = apply_matrix(self._plan.pick_rows, ops.reshape(spectrum, (-1, height, waves * channels)))
        picked = ops.transpose(ops.reshape(picked, (-1, 2, rows, waves, channels)), (1, 0, 3, 2, 4))
        return ops.reshape(picked, (2, -1, waves // 2, 2, blocks.count, rows // blocks.count, channels))

    def _from_blocks(self, spectrum: Tensor) -> Tensor:
        """The other way round. Where bands overlap, their rows add up."""
        waves, (height, rows) = 2 * spectrum.shape[2], self._plan.sum_rows.shape
        spectrum = ops.transpose(ops.reshape(spectrum, (2, -1, waves, rows // 2, self.filters)), (1, 0, 3, 2, 4))
        summed = apply_matrix(self._plan.sum_rows, ops.reshape(spectrum, (-1, rows, waves * self.filters)))
        return ops.reshape(summed, (-1, height, waves, self.filters))

    def _contract_then_mix(self, spectrum: Tensor, kernel: Tensor, basis: int) -> Tensor:
        plan = self._plan
        weights = apply_matrix(plan.projections[basis][:, None], ops.reshape(kernel, (*self.kernel_size, -1)))
        weights = ops.reshape(weights, (2, -1, self.filters))
        taps = apply_matrix(plan.tables[basis], spectrum)
        mixed = ops.matmul(ops.reshape(taps, (2, -1, weights.shape[1])), weights)
        return ops.reshape(mixed, (2, -1, *spectrum.shape[2:5], plan.blocks.size, self.filters))

    def _mix_then_contract(self, spectrum: Tensor, kernel: Tensor, basis: int) -> Tensor:
        plan, channels = self._plan, spectrum.shape[-1]
        weights = apply_matrix(plan.projections[basis][:, None, None], kernel)
        taps = ops.matmul(ops.reshape(spectrum, (2, -1, channels)), ops.reshape(weights, (2, channels, -1)))
        table = plan.tables[basis]
        return apply_matrix(table, ops.reshape(taps, (2, -1, *spectrum.shape[2:5], table.shape[-1], self.filters)))

    def _turn(self, spectrum: Tensor) -> Tensor:
        """(cos, sin) to (sin, -cos)."""
        pairs = ops.reshape(spectrum, (-1, 2, int(np.prod(spectrum.shape[4:]))))
        return ops.reshape(apply_matrix(QUARTER_TURN, pairs), (2, -1, *spectrum.shape[2:]))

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
