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
    def frequencies(self) -> int:
        return self.width // 2 + 1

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

    @property
    def table_size(self) -> int:
        """Numbers in the tables."""
        crown = self.crown
        return crown.frequencies * self.count * self.size * self.band * crown.rings * crown.spokes

    def band_rows(self) -> np.ndarray:
        """The rows (count, band) that each northern block meets."""
        first = np.arange(self.count) * self.size - self.crown.reach
        return np.clip(first, 0, self.crown.height - self.band)[:, None] + np.arange(self.band)

    def selections(self) -> tuple[np.ndarray, np.ndarray]:
        """One-hot matrices that pick both hemispheres' input rows, and that sum their output rows into the grid."""
        height, half = self.crown.height, self.crown.half
        own = np.zeros((2, self.count * self.size, height))
        own[0, :half] = np.eye(height)[:half]
        own[1, : height - half] = np.eye(height)[::-1][: height - half]
        band = np.eye(height)[self.band_rows().ravel()]
        blocks, bands = own.reshape(-1, height), np.concatenate([band, band[:, ::-1]])
        return (blocks, bands.T) if self.mix_first else (bands, blocks.T)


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


def fourier_matrices(width: int) -> tuple[np.ndarray, np.ndarray]:
    """The real DFT (2 * frequencies, width), as (cos, sin) pairs, and its inverse."""
    frequency = np.arange(width // 2 + 1)
    angle = 2 * np.pi * np.outer(frequency, np.arange(width)) / width
    waves = np.stack([np.cos(angle), np.sin(angle)], axis=1)
    copies = np.where(2 * frequency % width == 0, 1, 2)[:, None, None]
    # With 1 / width on the way in, no coefficient exceeds the largest input, which float16 needs.
    return waves.reshape(-1, width) / width, (copies * waves).reshape(-1, width).T


def bearing_bases(spokes: int) -> list[np.ndarray]:
    """Orthonormal cosine columns (spokes, n), then sine columns if there are any."""
    angle = 2 * np.pi * np.arange(spokes)[:, None] / spokes
    bases = np.cos(angle * np.arange(spokes // 2 + 1)), np.sin(angle * np.arange(1, (spokes + 1) // 2))
    return [basis / np.linalg.norm(basis, axis=0) for basis in bases if basis.size]


def kernel_projections(crown: Crown) -> list[np.ndarray]:
    """For each basis, matrices (2, n, bearings) from a kernel's bearings to it, for the north and the south."""
    north = 2 * np.pi * np.arange(crown.spokes) / crown.spokes
    spokes = _bearing_weights(np.stack([north, np.pi - north]), crown.bearings)
    return [basis.T @ spokes for basis in bearing_bases(crown.spokes)]


def row_tables(blocks: Blocks) -> list[np.ndarray]:
    """For each basis, the matrices that contract rows at each frequency and block.

    They are (frequencies, count, size * taps, band) or, with `mix_first`, (frequencies, count, band, size * taps).
    """
    crown, bands = blocks.crown, blocks.band_rows()
    bases = bearing_bases(crown.spokes)
    shape = (crown.frequencies, blocks.count, blocks.size, blocks.band)
    tables = [np.zeros((*shape, crown.rings * basis.shape[1]), np.float32) for basis in bases]
    for row in range(min(crown.half + crown.reach, crown.height) if blocks.mix_first else crown.half):
        sources = crown.sources(row)
        kept = sources < (crown.half if blocks.mix_first else crown.height)
        own, other = (sources[kept], row) if blocks.mix_first else (row, sources)
        block, place = np.divmod(own, blocks.size)
        for table, spectrum in zip(tables, _row_spectra(crown, row, bases), strict=True):
            table[:, block, place, other - bands[block, 0]] = spectrum[:, kept]
    if blocks.mix_first:
        return [table.swapaxes(2, 3).reshape(*shape[:2], blocks.band, -1) for table in tables]
    return [table.swapaxes(3, 4).reshape(*shape[:2], -1, blocks.band) for table in tables]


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


def _row_spectra(crown: Crown, row: int, bases: list[np.ndarray]) -> list[np.ndarray]:
    """For each basis, the spectrum (frequencies, sources, taps) of a row's weights."""
    offsets, rings, spokes = row_weights(crown, row)
    phase = 2 * np.pi * np.outer(np.arange(crown.frequencies), offsets) / crown.width
    spectra = []
    for basis, wave in zip(bases, (np.cos, np.sin), strict=False):
        taps = (rings[..., None] * (spokes @ basis)[..., None, :]).reshape(len(offsets), -1)
        spectra.append((wave(phase) @ taps).reshape(crown.frequencies, rings.shape[1], -1))
    return spectra


def _bearing_weights(bearing: np.ndarray, count: int) -> np.ndarray:
    """Weights (..., count) of periodic linear interpolation between `count` bearings."""
    gap = (bearing[..., None] * count / (2 * np.pi) - np.arange(count)) % count
    return np.maximum(1 - gap, 0) + np.maximum(1 - (count - gap), 0)
