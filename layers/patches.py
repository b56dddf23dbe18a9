"""Cuts pictures and panoramas into the patches of a vision transformer, and lays its tokens out as a grid again."""

from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
from keras import ops

from layers.constants import Tensor, apply_matrix, constant
from layers.shapes import grid_shape
from pano360.coordinates import grid_angles
from pano360.errors import InputError

WIDEST_PATCH = 4
"""Near the poles, a patch spans this many columns of the equator's patches."""


@dataclass(frozen=True)
class Zone:
    """The rows of patches from `top` to before `bottom`, in which a patch spans `span` of the equator's columns."""

    top: int
    bottom: int
    span: int


def zones(around: int) -> list[Zone]:
    """From north to south. A row's span is the power of two that makes its patches most nearly square."""
    stretch = 1 / np.cos(np.radians(grid_angles(around // 2, 1)[1][:, 0]))
    spans = np.minimum(2 ** np.rint(np.log2(stretch)), WIDEST_PATCH).astype(int)
    tops = np.flatnonzero(np.diff(spans, prepend=0)).tolist()
    return [Zone(top, bottom, int(spans[top])) for top, bottom in zip(tops, [*tops[1:], len(spans)], strict=True)]


def _cut(pictures: Tensor, patch: int) -> Tensor:
    """(batch, rows * patch, columns * patch, 3) -> (batch, rows, columns, patch * patch * 3)."""
    rows, columns = pictures.shape[1] // patch, pictures.shape[2] // patch
    lines = ops.reshape(pictures, (-1, rows, patch, columns, patch * 3))
    return ops.reshape(ops.transpose(lines, (0, 1, 3, 2, 4)), (-1, rows, columns, patch * patch * 3))


def _places(down: np.ndarray, columns: int) -> np.ndarray:
    """The centres (n, 2) of a grid's patches, from 0 to 1 down and across, row by row."""
    across = (np.arange(columns) + 0.5) / columns
    return np.stack(np.meshgrid(down, across, indexing="ij"), axis=-1).reshape(-1, 2)


def _with_places(patches: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
    return patches, ops.zeros_like(patches[..., :2], dtype="float32") + places


@keras.saving.register_keras_serializable(package="zoo360")
class FlatPatches(keras.layers.Layer):
    """Cuts flat pictures into square patches, row by row.

    Args:
        patch: Pixels a side. The pictures' height and width are multiples of it.

    Shapes: (batch, H, W, 3) -> patches (batch, n, patch * patch * 3), and their places (batch, n, 2), from 0 to 1
    down and across.
    """

    def __init__(self, patch: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.patch = patch

    def build(self, input_shape: tuple) -> None:
        height, width, _ = grid_shape(self, input_shape)
        if height % self.patch or width % self.patch:
            raise InputError(f"{self.name}: {height} by {width} pixels are not whole patches of {self.patch}.")
        rows = height // self.patch
        self._places = constant(_places((np.arange(rows) + 0.5) / rows, width // self.patch))

    def call(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        patches = _cut(pictures, self.patch)
        return _with_places(ops.reshape(patches, (-1, self._places.shape[0], patches.shape[-1])), self._places)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"patch": self.patch}


class _SphericalLayout(keras.layers.Layer):
    def __init__(self, around: int, overlap: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if around % WIDEST_PATCH or overlap % WIDEST_PATCH or not 0 < 2 * overlap <= around:
            raise InputError(
                f"around and overlap must be multiples of {WIDEST_PATCH} above zero, with overlap at most half of "
                f"around, not {around} and {overlap}."
            )
        self.around = around
        self.overlap = overlap

    def _columns(self, zone: Zone) -> int:
        """How many patches a row of the zone has, with those that repeat beyond the seam."""
        return (self.around + 2 * self.overlap) // zone.span

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"around": self.around, "overlap": self.overlap}


@keras.saving.register_keras_serializable(package="zoo360")
class SphericalPatches(_SphericalLayout):
    """Cuts a whole panorama into upright patches that are all about square on the sphere.

    Rows beyond 45 degrees of latitude have half as many patches as the equator, and those beyond 69 a quarter. So a
    subject far above the horizon keeps its shape, and the poles cost little. Each row goes on past the seam at both
    ends, so that what lies on the seam is seen whole. `SphericalTokenGrid` is the way back.

    Args:
        around: Patches around the equator.
        overlap: How many of them repeat at each end.
        patch: Pixels a side. The panorama is resized to `around * patch` columns, and should have about as many.

    Shapes: (batch, H, W, 3) -> as `FlatPatches`.
    """

    def __init__(self, around: int, overlap: int, patch: int, **kwargs: Any) -> None:
        super().__init__(around, overlap, **kwargs)
        self.patch = patch

    def build(self, input_shape: tuple) -> None:
        down = (np.arange(self.around // 2) + 0.5) / (self.around // 2)
        places = [_places(down[zone.top : zone.bottom], self._columns(zone)) for zone in zones(self.around)]
        self._places = constant(np.concatenate(places))

    def call(self, panoramas: Tensor) -> tuple[Tensor, Tensor]:
        width, margin = self.around * self.patch, self.overlap * self.patch
        panoramas = ops.image.resize(ops.cast(panoramas, self.compute_dtype), (width // 2, width))
        wrapped = ops.concatenate([panoramas[:, :, -margin:], panoramas, panoramas[:, :, :margin]], axis=2)
        parts = []
        for zone in zones(self.around):
            band = wrapped[:, zone.top * self.patch : zone.bottom * self.patch]
            if zone.span > 1:
                band = ops.average_pool(band, (1, zone.span), (1, zone.span), data_format="channels_last")
            patches = _cut(band, self.patch)
            parts.append(ops.reshape(patches, (-1, patches.shape[1] * patches.shape[2], patches.shape[3])))
        return _with_places(ops.concatenate(parts, axis=1), self._places)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"patch": self.patch}


@keras.saving.register_keras_serializable(package="zoo360")
class SphericalTokenGrid(_SphericalLayout):
    """Lays the tokens of `SphericalPatches` out as an equirectangular grid with no seam.

    The two copies of a patch near the seam are cross-faded, and rows with fewer patches are interpolated.

    Args:
        around: As for `SphericalPatches`, and so is `overlap`.

    Shapes: (batch, n, channels) -> (batch, around / 2, around, channels).
    """

    def build(self, input_shape: tuple) -> None:
        self._blends = [constant(self._blend(zone)) for zone in zones(self.around)]

    def _blend(self, zone: Zone) -> np.ndarray:
        """Weights (around, patches in a row of the zone), by which each column of the grid mixes that row."""
        centres = (np.arange(self._columns(zone)) + 0.5) * zone.span - self.overlap
        apart = (np.arange(self.around)[:, None] + 0.5 - centres + self.around / 2) % self.around - self.around / 2
        from_end = np.minimum(centres, self.around - centres) + self.overlap
        weights = np.maximum(1 - np.abs(apart) / zone.span, 0) * np.minimum(from_end / (2 * self.overlap), 1)
        return weights / weights.sum(axis=1, keepdims=True)

    def call(self, tokens: Tensor) -> Tensor:
        bands, first = [], 0
        for zone, blend in zip(zones(self.around), self._blends, strict=True):
            rows, columns = zone.bottom - zone.top, self._columns(zone)
            band = ops.reshape(tokens[:, first : first + rows * columns], (-1, rows, columns, tokens.shape[-1]))
            bands.append(apply_matrix(blend, band))
            first += rows * columns
        return ops.concatenate(bands, axis=1)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (input_shape[0], self.around // 2, self.around, input_shape[-1])
