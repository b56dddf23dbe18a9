"""The fixed tables of crown convolution. NumPy only.

A pixel's weight on a tap depends only on the two rows and the column offset, so along longitude the operator is a
circular correlation: one small table per frequency. Two symmetries keep the tables small and real:

- East and west mirror each other. With bearings in a cosine and a sine basis, the cosine taps scale a frequency's
  (cos, sin) pair, and the sine taps scale it and turn it by a quarter.
- North and south mirror each other. Tables cover the north; the south is flipped and meets a flipped kernel.

Rows are grouped in blocks. Each block meets only the band of rows that its crowns reach.
"""

import math
from dataclasses import dataclass

import numpy as np

RIM = 1e-9
"""Radians by which a pixel may lie outside the radius and still count."""
QUARTER_TURN = np.array([[0, 1], [-1, 0]], np.float32)
"""Takes a frequency's (cos, sin) to (sin, -cos)."""


@dataclass(frozen=True)
class Crown:
    """A crown of `radius` degrees with `rings` x `bearings` taps, on a grid of `height` x `width`."""

    height: int
    width: int
    radius: float
    rings: int
    bearings: int

    @property
    def reach(self) -> int:
        """How many rows a crown extends above and below its centre."""
        return min(int((math.radians(self.radius) + RIM) * self.height / math.pi), self.height - 1)

    @property
    def half(self) -> int:
        """Rows in a hemisphere. The equator of an odd grid is in both."""
        return (self.height + 1) // 2

    @property
    def spokes(self) -> int:
        """Bearings in the tables. An odd number has no north-south mirror, so midpoints are added."""
        return self.bearings * 2 if self.bearings % 2 and self.bearings > 1 else self.bearings

    def sources(self, row: int) -> np.ndarray:
        """The rows that a crown centred on `row` reaches."""
        return np.arange(max(row - self.reach, 0), min(row + self.reach + 1, self.height))


@dataclass(frozen=True)
class Blocks:
    """A hemisphere cut into blocks of `size` rows.

    With `mix_first` a block holds input rows and its band holds output rows. Without, it is the other way round.
    """

    crown: Crown
    size: int
    mix_first: bool

    @property
    def count(self) -> int:
        return -(-self.crown.half // self.size)

    @property
    def band(self) -> int:
        last_start = (self.count - 1) * self.size
        return min(self.size + self.crown.reach + min(self.crown.reach, last_start), self.crown.height)

    def band_rows(self) -> np.ndarray:
        """The rows (count, band) that each northern block meets."""
        first = np.arange(self.count) * self.size - self.crown.reach
        return np.clip(first, 0, self.crown.height - self.band)[:, None] + np.arange(self.band)

    def input_rows(self) -> np.ndarray:
        """The rows that go in, each northern one followed by its southern twin."""
        north = np.minimum(np.arange(self.count * self.size), self.crown.half - 1)
        north = north if self.mix_first else self.band_rows().ravel()
        return np.stack([north, self.crown.height - 1 - north], axis=1).ravel()

    def output_places(self) -> np.ndarray:
        """Without `mix_first`: where each of the grid's rows is among those that come out."""
        rows = np.arange(self.crown.height)
        return np.minimum(2 * rows, 2 * rows[::-1] + 1)

    def band_sums(self) -> np.ndarray:
        """With `mix_first`: the matrix that adds the overlapping bands into the grid's rows."""
        north = np.eye(self.crown.height)[self.band_rows().ravel()]
        return np.stack([north, north[:, ::-1]], axis=1).reshape(-1, self.crown.height).T


def polar_coordinates(
    centre: float | np.ndarray, colatitude: np.ndarray, offset: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Distance and bearing, seen from colatitude `centre`, of points `offset` to its east. All in radians."""
    east = np.sin(colatitude) * np.sin(offset)
    north = np.sin(centre) * np.cos(colatitude) - np.cos(centre) * np.sin(colatitude) * np.cos(offset)
    ahead = np.cos(centre) * np.cos(colatitude) + np.sin(centre) * np.sin(colatitude) * np.cos(offset)
    return np.arctan2(np.hypot(east, north), ahead), np.arctan2(east, north)


def colatitudes(height: int) -> np.ndarray:
    """Each row's angle from the north pole, in radians."""
    return (np.arange(height) + 0.5) * np.pi / height


def bearing_bases(spokes: int) -> list[np.ndarray]:
    """Orthonormal cosine columns (spokes, n), then sine columns if there are any."""
    angle = 2 * np.pi * np.arange(spokes)[:, None] / spokes
    bases = np.cos(angle * np.arange(spokes // 2 + 1)), np.sin(angle * np.arange(1, (spokes + 1) // 2))
    return [basis / np.linalg.norm(basis, axis=0) for basis in bases if basis.size]


def kernel_projections(crown: Crown, parts: int) -> list[np.ndarray]:
    """For each table, the weights (sides, n, parts in, parts out, bearings) of a kernel's bearings on its n taps.

    The sides are north and south. Two parts are cos and sin: then the quarter turn is among the weights, and one table
    has all the taps. Four parts are the cos and sin of both sides, which leaves one side.
    """
    north = 2 * np.pi * np.arange(crown.spokes) / crown.spokes
    spokes = _bearing_weights(np.stack([north, np.pi - north]), crown.bearings)
    projections = [(basis.T @ spokes)[:, :, None, None] for basis in bearing_bases(crown.spokes)]
    if parts == 1:
        return projections
    turns = np.eye(2)[..., None], QUARTER_TURN.T[..., None]
    joint = np.concatenate([projection * turn for projection, turn in zip(projections, turns, strict=False)], axis=1)
    if parts == 4:
        joint = np.einsum("sniob,st->nsitob", joint, np.eye(2)).reshape(1, -1, 4, 4, crown.bearings)
    return [joint]


def row_tables(blocks: Blocks, frequencies: np.ndarray, joint: bool) -> list[np.ndarray]:
    """The matrices that contract rows at each frequency and block: a table for each basis, or one if `joint`.

    They are (frequencies, count, size * taps, band) or, with `mix_first`, (frequencies, count, band, size * taps).
    """
    crown, bands = blocks.crown, blocks.band_rows()
    bases = bearing_bases(crown.spokes)
    angle = 2 * np.pi * np.outer(frequencies, np.arange(crown.width)) / crown.width
    waves = np.cos(angle), np.sin(angle)
    shape = (len(angle), blocks.count, blocks.size, blocks.band)
    table = np.zeros((*shape, crown.rings, crown.spokes), np.float32)
    for row in range(min(crown.half + crown.reach, crown.height) if blocks.mix_first else crown.half):
        sources = crown.sources(row)
        kept = sources < (crown.half if blocks.mix_first else crown.height)
        own, other = (sources[kept], row) if blocks.mix_first else (row, sources)
        block, place = np.divmod(own, blocks.size)
        table[:, block, place, other - bands[block, 0]] = _row_spectrum(crown, row, bases, waves)[:, kept]
    if blocks.mix_first and crown.height % 2:
        # The equator goes in with both hemispheres.
        table[:, -1, (crown.half - 1) % blocks.size] /= 2
    tables = [table] if joint or len(bases) == 1 else np.split(table, [bases[0].shape[1]], axis=-1)
    if blocks.mix_first:
        return [table.swapaxes(2, 3).reshape(*shape[:2], blocks.band, -1) for table in tables]
    return [np.moveaxis(table, 3, 5).reshape(*shape[:2], -1, blocks.band) for table in tables]


def row_weights(crown: Crown, row: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The crown around a row's pixels, over the rows `crown.sources(row)`.

    Returns the column offsets that it reaches, and two factors of the weight of each pixel on each tap:
    (offsets, sources, rings), which includes the area, and (offsets, sources, spokes).
    """
    theta, radius, sources = colatitudes(crown.height), math.radians(crown.radius), crown.sources(row)
    offsets = np.arange(crown.width) - crown.width // 2
    distance, bearing = polar_coordinates(theta[row], theta[sources], 2 * np.pi * offsets[:, None] / crown.width)
    used = (distance <= radius + RIM).any(axis=1)
    distance, bearing = distance[used], bearing[used]

    area = np.sin(theta[sources]) * (distance <= radius + RIM)
    area *= crown.rings * crown.bearings / area.sum()
    ring = np.clip(distance * crown.rings / radius - 0.5, 0, crown.rings - 1)
    rings = area[..., None] * np.maximum(1 - np.abs(ring[..., None] - np.arange(crown.rings)), 0)
    spokes = _bearing_weights(bearing, crown.spokes)
    spokes[np.sin(distance) < RIM] = 1 / crown.spokes
    return offsets[used], rings, spokes


def _row_spectrum(crown: Crown, row: int, bases: list[np.ndarray], waves: tuple[np.ndarray, ...]) -> np.ndarray:
    """The spectrum (frequencies, sources, rings, spokes) of a row's weights: cosine taps, then sine taps."""
    offsets, rings, spokes = row_weights(crown, row)
    spectra = [
        np.tensordot(wave[:, offsets], rings[..., None] * (spokes @ basis)[..., None, :], axes=1)
        for basis, wave in zip(bases, waves, strict=False)
    ]
    return np.concatenate(spectra, axis=-1)


def _bearing_weights(bearing: np.ndarray, count: int) -> np.ndarray:
    """Weights (..., count) of periodic linear interpolation between `count` bearings."""
    gap = (bearing[..., None] * count / (2 * np.pi) - np.arange(count)) % count
    return np.maximum(1 - gap, 0) + np.maximum(1 - (count - gap), 0)
