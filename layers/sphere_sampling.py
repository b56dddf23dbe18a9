"""Reading equirectangular grids at places that are known only when the graph runs."""

import math

from keras import ops

from layers.constants import Tensor
from pano360.coordinates import cell_areas


def grid_places(vectors: Tensor, height: int, width: int) -> tuple[Tensor, Tensor]:
    """The fractional rows and columns of directions (..., 3) in a grid, as in `pano360.coordinates`."""
    right, up, forward = ops.unstack(vectors, axis=-1)
    yaw = ops.arctan2(right, forward)
    pitch = ops.arctan2(up, ops.sqrt(right * right + forward * forward))
    return (0.5 - pitch / math.pi) * height - 0.5, (yaw / (2 * math.pi) + 0.5) * width - 0.5


def sample(grids: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    """Grids (batch, H, W, C), read bilinearly at places (batch, h, w). Columns wrap, and rows stop at the poles."""
    _, height, width, channels = grids.shape
    pixels = ops.reshape(grids, (-1, channels))
    firsts = ops.arange(ops.shape(grids)[0], dtype="int32")[:, None, None] * (height * width)
    top, left = ops.floor(rows), ops.floor(columns)
    down, across = (rows - top)[..., None], (columns - left)[..., None]
    top, left = ops.cast(top, "int32"), ops.cast(left, "int32")

    def along(row: Tensor) -> Tensor:
        start = firsts + ops.clip(row, 0, height - 1) * width
        before, after = (ops.take(pixels, start + ops.mod(column, width), axis=0) for column in (left, left + 1))
        return before + across * (after - before)

    upper, lower = along(top), along(top + 1)
    return upper + down * (lower - upper)


def look_up(grids: Tensor, vectors: Tensor) -> Tensor:
    """Grids (batch, H, W, C), read in the directions (batch, h, w, 3)."""
    return sample(grids, *grid_places(vectors, *grids.shape[1:3]))


def turned(vectors: Tensor, rotations: Tensor) -> Tensor:
    """Directions (h, w, 3) or (batch, h, w, 3), times the matrices (batch, 3, 3)."""
    height, width = vectors.shape[-3:-1]
    flat = ops.reshape(vectors, (-1, height * width, 3))
    return ops.reshape(ops.matmul(flat, ops.swapaxes(rotations, 1, 2)), (-1, height, width, 3))


def padded(grids: Tensor, margin: int) -> Tensor:
    """With a margin all round: columns from beyond the seam, and the rows beside each pole mirrored."""
    wide = ops.concatenate([grids[:, :, -margin:], grids, grids[:, :, :margin]], axis=2)
    return ops.concatenate([ops.flip(wide[:, :margin], 1), wide, ops.flip(wide[:, -margin:], 1)], axis=1)


def box_mean(grids: Tensor, reach: int) -> Tensor:
    """The mean of the pixels up to `reach` rows and columns away."""
    _, height, width, channels = grids.shape
    # Two matrix products are several times as fast as pooling, however far it reaches.
    down, across = _box_weights(height, reach, wrap=False), _box_weights(width, reach, wrap=True)
    rows = ops.reshape(ops.matmul(down, ops.reshape(grids, (-1, height, width * channels))), (-1, width, channels))
    columns = ops.matmul(ops.reshape(ops.swapaxes(rows, 1, 2), (-1, width)), across)
    return ops.swapaxes(ops.reshape(columns, (-1, height, channels, width)), 2, 3)


def _box_weights(size: int, reach: int, wrap: bool) -> Tensor:
    places = ops.arange(size, dtype="float32")
    apart = ops.abs(places[:, None] - places)
    inside = ops.cast((ops.minimum(apart, size - apart) if wrap else apart) <= reach, "float32")
    return inside / ops.sum(inside, axis=1, keepdims=True)


def shrunk(grids: Tensor, factor: int) -> Tensor:
    """The means of squares of `factor` pixels a side."""
    return ops.average_pool(grids, factor, factor, data_format="channels_last") if factor > 1 else grids


def slopes(grids: Tensor) -> tuple[Tensor, Tensor]:
    """Central differences for each pixel down, and for each pixel across."""
    wide = padded(grids, 1)
    return (wide[:, 2:, 1:-1] - wide[:, :-2, 1:-1]) / 2, (wide[:, 1:-1, 2:] - wide[:, 1:-1, :-2]) / 2


def as_bright_as(model: Tensor, frames: Tensor) -> Tensor:
    """Grey frames, scaled to the mean over the sphere that those of `model` have."""
    rows = cell_areas(frames.shape[1], 1)[..., None].astype("float32")
    wanted, own = (ops.sum(ops.mean(x, axis=2, keepdims=True) * rows, axis=1, keepdims=True) for x in (model, frames))
    return frames * ((wanted + 1) / (own + 1))
