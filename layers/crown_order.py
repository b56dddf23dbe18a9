"""Chooses the order of work of a crown convolution. Every order gives the same result."""

import math
from dataclasses import dataclass

from layers.crown_geometry import Blocks, Crown
from layers.row_fourier import Waves
from pano360.errors import InputError

MAX_TABLE_BYTES = 2 * 10**9

LANES = 16
"""A product's columns cost as if their number were rounded up to a multiple of this."""

# Costs in multiplications, fitted on a CPU.
MATRIX_COST = 8  # Reading an entry of a table or of a Fourier matrix, in each product.
COPY_COST = 200  # Taking a number through one more step that only moves or adds.
STAGE_COST = 64  # Taking a number through a second Fourier product.


@dataclass(frozen=True)
class Order:
    """How rows are grouped, how they are transformed, and what counts as channels.

    Attributes:
        parts: How many numbers at a frequency lie side by side as channels: 1, a row's cos and sin (2), or its southern
            twin's too (4). More parts widen the products with the tables, but multiply the work of mixing channels.
    """

    blocks: Blocks
    waves: Waves
    parts: int

    @property
    def table_bytes(self) -> int:
        blocks, crown = self.blocks, self.blocks.crown
        per_row = self.waves.count * blocks.size * crown.rings * crown.spokes + 2 * crown.height * blocks.mix_first
        return 4 * (blocks.count * blocks.band * per_row + 2 * self.waves.points**2)

    def cost(self, channels: int, filters: int) -> float:
        """Large blocks multiply zeros and enlarge the tables. Small ones copy each row into many bands."""
        blocks, waves, crown = self.blocks, self.waves, self.blocks.crown
        taps, narrow, both = crown.rings * crown.spokes, min(channels, filters), channels + filters
        mixing = blocks.size * taps * channels * filters * self.parts
        columns = LANES * math.ceil(narrow * self.parts / LANES)
        contracting = blocks.size * blocks.band * taps * (columns + MATRIX_COST) / self.parts
        copying = blocks.band * narrow * (COPY_COST + crown.height * blocks.mix_first)
        if self.parts == 1:
            copying += blocks.size * max(channels, filters) * COPY_COST
        transforming = waves.points * (both + 2 * MATRIX_COST / waves.stride)
        if waves.stride > 1:
            transforming += 2 * waves.stride * (both + 2 * MATRIX_COST) + STAGE_COST * both
        return waves.count * (blocks.count * (mixing + contracting + copying) + crown.half * transforming)


def choose_order(crown: Crown, channels: int, filters: int) -> Order:
    """The order that costs least, of those that contract rows on the side with fewer channels."""
    sizes = sorted({math.ceil(crown.half / count) for count in range(1, crown.half + 1)})
    strides = [stride for stride in range(1, math.isqrt(crown.width) + 1) if crown.width % stride == 0]
    orders = [
        Order(Blocks(crown, size, filters < channels), Waves(crown.width, stride), parts)
        for size in sizes
        for stride in strides
        for parts in (1, 2, 4)
    ]
    fitting = [order for order in orders if order.table_bytes <= MAX_TABLE_BYTES]
    if not fitting:
        raise InputError(
            f"A crown of {crown.radius:g} degrees and {crown.rings}x{crown.bearings} taps on a {crown.height}x"
            f"{crown.width} grid needs {min(order.table_bytes for order in orders) / 1e9:.1f} GB of tables, and the "
            f"limit is {MAX_TABLE_BYTES / 1e9:g} GB. Use a coarser grid, a smaller radius or fewer taps."
        )
    return min(fitting, key=lambda order: order.cost(channels, filters))
