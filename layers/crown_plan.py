"""Runs a crown convolution in one order of work."""

import weakref

import numpy as np
from keras import ops

from layers.constants import Tensor, apply_matrix, constant
from layers.crown_geometry import QUARTER_TURN, Crown, kernel_projections, row_tables
from layers.crown_order import Order, choose_order
from layers.row_fourier import RowFourier

AXES = {1: (2, 0, 3, 4, 1, 5), 2: (2, 0, 3, 1, 4, 5), 4: (0, 3, 1, 2, 4, 5)}
"""By an order's parts, how blocks hold the axes (batch, row, side, frequency, cos or sin, channel)."""


class CrownPlan:
    """The tables of `layers.crown_geometry` as tensors, and the products that apply them.

    Between the two Fourier transforms, a spectrum is (side, batch, frequency, cos or sin, block, row, channel). The
    sides are north and south. An axis that the order counts among the channels has length 1.
    """

    def __init__(self, order: Order) -> None:
        self._blocks, self._parts = blocks, parts = order.blocks, order.parts
        self._sides = 1 if parts == 4 else 2
        self._fourier = RowFourier(order.waves)
        self._input_rows = constant(blocks.input_rows())
        self._output_rows = constant(blocks.band_sums() if blocks.mix_first else blocks.output_places())
        self._projections = [constant(matrices) for matrices in kernel_projections(blocks.crown, parts)]
        self._tables = [constant(table[:, None]) for table in row_tables(blocks, order.waves.frequencies(), parts > 1)]

    def convolve(self, inputs: Tensor, kernel: Tensor) -> Tensor:
        """Grids (batch, height, width, channels) under a kernel (rings, bearings, channels, filters)."""
        spectrum = self._to_blocks(self._fourier.forward(inputs))
        apply = self._mix_then_contract if self._blocks.mix_first else self._contract_then_mix
        total = apply(spectrum, kernel, 0)
        if len(self._tables) > 1:
            # The sine taps' quarter turn commutes with the rest, so it goes where the tensor is smaller.
            if np.prod(spectrum.shape[-2:]) <= np.prod(total.shape[-2:]):
                total += apply(_turned(spectrum), kernel, 1)
            else:
                total += _turned(apply(spectrum, kernel, 1))
        return self._fourier.inverse(self._from_blocks(total))

    def _to_blocks(self, spectrum: Tensor) -> Tensor:
        (_, _, waves, _, channels), sides, parts = spectrum.shape, self._sides, self._parts
        rows, count = self._input_rows.shape[0] // 2, self._blocks.count
        picked = ops.reshape(ops.take(spectrum, self._input_rows, axis=1), (-1, rows, 2, waves, 2, channels))
        shape = sides, -1, waves, 4 // (sides * parts), count, rows // count, parts * channels
        return ops.reshape(ops.transpose(picked, AXES[parts]), shape)

    def _from_blocks(self, spectrum: Tensor) -> Tensor:
        _, _, waves, _, count, size, columns = spectrum.shape
        filters, axes = columns // self._parts, AXES[self._parts]
        shape = -1, count * size, 2, waves, 2, filters
        rows = ops.transpose(ops.reshape(spectrum, [shape[axis] for axis in axes]), np.argsort(axes).tolist())
        rows = ops.reshape(rows, (-1, count * size * 2, waves * 2 * filters))
        if self._blocks.mix_first:
            rows = apply_matrix(self._output_rows, rows)
        else:
            rows = ops.take(rows, self._output_rows, axis=1)
        return ops.reshape(rows, (-1, self._blocks.crown.height, waves, 2, filters))

    def _weights(self, kernel: Tensor, table: int) -> Tensor:
        """The kernel on a table's taps, as (side, tap, part in, part out, channel, filter)."""
        rings, bearings, channels, filters = kernel.shape
        projection = ops.reshape(self._projections[table], (self._sides, 1, -1, bearings))
        weights = apply_matrix(projection, ops.reshape(kernel, (rings, bearings, -1)))
        return ops.reshape(weights, (self._sides, -1, self._parts, self._parts, channels, filters))

    def _contract_then_mix(self, spectrum: Tensor, kernel: Tensor, table: int) -> Tensor:
        sides, filters = self._sides, self._parts * kernel.shape[3]
        weights = ops.reshape(ops.transpose(self._weights(kernel, table), (0, 1, 2, 4, 3, 5)), (sides, -1, filters))
        taps = apply_matrix(self._tables[table], spectrum)
        mixed = ops.matmul(ops.reshape(taps, (sides, -1, weights.shape[1])), weights)
        return ops.reshape(mixed, (sides, -1, *spectrum.shape[2:5], self._blocks.size, filters))

    def _mix_then_contract(self, spectrum: Tensor, kernel: Tensor, table: int) -> Tensor:
        sides, channels, filters = self._sides, spectrum.shape[-1], self._parts * kernel.shape[3]
        weights = ops.reshape(ops.transpose(self._weights(kernel, table), (0, 2, 4, 1, 3, 5)), (sides, channels, -1))
        taps = ops.matmul(ops.reshape(spectrum, (sides, -1, channels)), weights)
        shape = sides, -1, *spectrum.shape[2:5], self._tables[table].shape[-1], filters
        return apply_matrix(self._tables[table], ops.reshape(taps, shape))


def _turned(spectrum: Tensor) -> Tensor:
    pairs = ops.reshape(spectrum, (-1, 2, int(np.prod(spectrum.shape[4:]))))
    return ops.reshape(apply_matrix(QUARTER_TURN, pairs), (2, -1, *spectrum.shape[2:]))


_plans: weakref.WeakValueDictionary[Order, CrownPlan] = weakref.WeakValueDictionary()


def plan_for(crown: Crown, channels: int, filters: int) -> CrownPlan:
    """The cheapest plan. Layers that come to the same one share it."""
    order = choose_order(crown, channels, filters)
    plan = _plans.get(order)
    if plan is None:
        plan = _plans[order] = CrownPlan(order)
    return plan
