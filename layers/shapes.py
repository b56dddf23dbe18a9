"""Checks of the shapes and sizes that the spherical layers take."""

from collections.abc import Sequence

import keras
import numpy as np
from keras import ops

from layers.constants import Tensor
from pano360.errors import InputError


def grid_shape(layer: keras.layers.Layer, shape: Sequence[int | None]) -> tuple[int, int, int]:
    """Height, width and channels of a batch of equirectangular grids."""
    known = [int(size) for size in shape[1:] if size]
    if len(shape) != 4 or len(known) != 3:
        raise InputError(
            f"{layer.name} takes (batch, height, width, channels), with the last three known, not {tuple(shape)}."
        )
    return known[0], known[1], known[2]


def positive_pair(value: Sequence[int], name: str, meaning: str) -> tuple[int, int]:
    """An argument that must be two whole numbers above zero."""
    if np.shape(value) != (2,) or not all(isinstance(n, int | np.integer) and n > 0 for n in value):
        raise InputError(f"{name} must be two whole numbers above zero, {meaning}, not {value!r}.")
    return int(value[0]), int(value[1])


def halved(shape: tuple) -> tuple:
    """The shape of a batch of grids after pooling."""
    batch, height, width, channels = shape
    return batch, (height + 1) // 2, (width + 1) // 2, channels


def map_pair(y_true: Tensor, y_pred: Tensor, channels: int | None = 1) -> tuple[Tensor, Tensor]:
    """Two batches of maps on one grid, as float32 (batch, H, W, channels). None admits any number of channels."""
    given = [ops.cast(ops.convert_to_tensor(maps), "float32") for maps in (y_true, y_pred)]
    truth, prediction = (maps[..., None] if len(maps.shape) == 3 else maps for maps in given)
    shape = tuple(truth.shape[1:])
    if len(shape) != 3 or None in shape or shape != tuple(prediction.shape[1:]) or channels not in (None, shape[2]):
        raise InputError(
            f"The maps must both be (batch, height, width, {channels or 'channels'}) on one known grid, "
            f"not {tuple(given[0].shape)} and {tuple(given[1].shape)}."
        )
    return truth, prediction
