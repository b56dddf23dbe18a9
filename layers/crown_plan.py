"""The order of work and the tensors with which a crown convolution runs."""

import weakref

from layers.constants import constant
from layers.crown_geometry import Blocks, Crown, fourier_matrices, kernel_projections, row_tables
from pano360.errors import InputError

MAX_TABLE_BYTES = 2 * 10**9

# What it costs to hold and read a table's entry, and to move a number, in multiplications. Fitted on a CPU.
TABLE_COST = 64
COPY_COST = 400


class CrownPlan:
    """The tables of `layers.crown_geometry` as tensors."""

    def __init__(self, blocks: Blocks) -> None:
        self.blocks = blocks
        self.transform, self.inverse = (constant(m) for m in fourier_matrices(blocks.crown.width))
        self.pick_rows, self.sum_rows = (constant(m) for m in blocks.selections())
        self.projections = [constant(m) for m in kernel_projections(blocks.crown)]
        self.tables = [constant(table[:, None]) for table in row_tables(blocks)]


_plans: weakref.WeakValueDictionary[Blocks, CrownPlan] = weakref.WeakValueDictionary()


def plan_for(crown: Crown, channels: int, filters: int) -> CrownPlan:
    """The cheapest plan. Layers that come to the same one share it."""
    blocks = choose_blocks(crown, channels, filters)
    plan = _plans.get(blocks)
    if plan is None:
        plan = _plans[blocks] = CrownPlan(blocks)
    return plan


def choose_blocks(crown: Crown, channels: int, filters: int) -> Blocks:
    """Contract rows on the side with fewer channels, in blocks of the size that costs least.

    Large blocks multiply zeros and enlarge the tables. Small ones copy each row into many bands.
    """
    taps, narrow = crown.rings * crown.spokes, min(channels, filters)

    def cost(blocks: Blocks) -> int:
        mixing = blocks.size * taps * channels * filters
        contracting = blocks.size * blocks.band * taps * (narrow + TABLE_COST)
        copying = blocks.band * narrow * (crown.height + COPY_COST)
        return blocks.count * (mixing + contracting + copying)

    blocks = min((Blocks(crown, size, filters < channels) for size in range(1, crown.half + 1)), key=cost)
    needed = 4 * (blocks.table_size + 2 * crown.width**2 + 2 * blocks.count * blocks.band * crown.height)
    if needed > MAX_TABLE_BYTES:
        raise InputError(
            f"A crown of {crown.radius:g} degrees and {crown.rings}x{crown.bearings} taps on a "
            f"{crown.height}x{crown.width} grid needs {needed / 1e9:.1f} GB of tables, and the limit is "
            f"{MAX_TABLE_BYTES / 1e9:g} GB. Use a coarser grid, a smaller radius or fewer taps."
        )
    return blocks
