"""How a 360 camera turned between two frames."""

import math
from typing import Any

import keras
import numpy as np
from keras import ops

from layers.constants import Tensor, constant
from layers.shapes import grid_shape
from layers.sphere_sampling import as_bright_as, box_mean, look_up, shrunk, slopes, turned
from pano360.coordinates import grid_angles, rotation, to_vectors


@keras.saving.register_keras_serializable(package="zoo360")
class CameraRotation(keras.layers.Layer):
    """The rotation that best aligns two grey panoramas: any yaw, and up to about 20 degrees of pitch and roll.

    Every yaw is tried on the coarsest level of a pyramid. Then Gauss-Newton steps go from coarse to fine. Each
    textured pixel has about one vote, and those that fit badly lose theirs, so things that move count for little.

    Args:
        levels: Of the pyramid. Each halves the panoramas, and the coarsest should have about 18 rows.
        steps: The finest level gets one, and each coarser level this many more than the one before.
        noise: The difference of grey levels, out of 255, that means nothing.

    Shapes: `before` and `after` (batch, H, W, 1) in 0..255 -> matrices (batch, 3, 3), which take a direction in
    `after` to the direction in `before` that shows the same thing.
    """

    def __init__(self, levels: int = 4, steps: int = 2, noise: float = 3.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.levels = levels
        self.steps = steps
        self.noise = noise

    @classmethod
    def for_rows(cls, rows: int) -> CameraRotation:
        """With the levels that suit panoramas of this height."""
        return cls(max(1, round(math.log2(rows / 18)) + 1))

    def build(self, before_shape: tuple, after_shape: tuple) -> None:
        height, width, _ = grid_shape(self, after_shape)
        self._tables = [_level_tables(height >> level, width >> level) for level in range(self.levels)]
        columns = width >> (self.levels - 1)
        self._yaws = constant(rotation(np.arange(columns) * 360 / columns, 0.0))
        self._shifts = constant((np.arange(columns)[:, None] + np.arange(columns)) % columns)
        self._crosses = constant(np.cross(np.eye(3)[:, None], np.eye(3)).transpose(0, 2, 1).reshape(3, 9))

    def call(self, before: Tensor, after: Tensor) -> Tensor:
        after, matrices = ops.cast(after, "float32"), None
        before = as_bright_as(after, ops.cast(before, "float32"))
        for level in reversed(range(self.levels)):
            old, new = shrunk(before, 2**level), shrunk(after, 2**level)
            if matrices is None:
                matrices = self._best_yaw(old, new)
            matrices = self._refined(matrices, old, new, level)
        return matrices

    def _best_yaw(self, old: Tensor, new: Tensor) -> Tensor:
        area = self._tables[-1][-1]
        # Detail alone is compared, so that a tilt of the bright sky does not decide.
        old, new = old - box_mean(old, 2), new - box_mean(new, 2)
        differences = ops.abs(ops.take(old[..., 0], self._shifts, axis=2) - ops.swapaxes(new, 2, 3))
        costs = ops.mean(ops.log1p(differences / self.noise) * area, axis=(1, 3))
        # A scene that repeats, or is blank, fits several yaws. Then the least turn wins.
        costs += 0.01 * ops.sqrt(1 - self._yaws[:, 0, 0] + 1e-6)
        return ops.take(self._yaws, ops.argmin(costs, axis=1), axis=0)

    def _refined(self, matrices: Tensor, old: Tensor, new: Tensor, level: int) -> Tensor:
        vectors, per_row, per_column, area = self._tables[level]
        down, across = slopes(new)
        pixels = math.prod(new.shape[1:3])
        jacobian = ops.reshape(down * per_row + across * per_column, (-1, pixels, 3))
        texture = down * down + across * across + self.noise**2
        for _ in range(1 + self.steps * level):
            error = new - look_up(old, turned(vectors, matrices))
            # Geman and McClure's weight, of the error as a distance in pixels.
            weights = area / texture / ops.square(1 + 4 * error * error / texture)
            weighted = ops.swapaxes(jacobian * ops.reshape(weights, (-1, pixels, 1)), 1, 2)
            # The damping equals the votes of a two-thousandth of the sphere, and holds a blank one still.
            damping = 0.0005 * pixels * (new.shape[1] / math.pi) ** 2 * ops.eye(3)
            normal = ops.matmul(weighted, jacobian) + damping
            step = _solved(normal, ops.matmul(weighted, ops.reshape(error, (-1, pixels, 1)))[..., 0])
            matrices = ops.matmul(matrices, self._cayley(step))
        return matrices

    def _cayley(self, turn: Tensor) -> Tensor:
        """The rotation matrices of small turns (batch, 3), each an axis times an angle in radians."""
        cross = ops.reshape(ops.matmul(turn / 2, self._crosses), (-1, 3, 3))
        scale = 2 / (1 + ops.sum(turn * turn, axis=1) / 4)
        return ops.eye(3) + scale[:, None, None] * (cross + ops.matmul(cross, cross))

    def compute_output_shape(self, before_shape: tuple, after_shape: tuple) -> tuple:
        return (after_shape[0], 3, 3)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"levels": self.levels, "steps": self.steps, "noise": self.noise}


def _level_tables(height: int, width: int) -> list[Tensor]:
    """Each pixel's direction, the rows and the columns that it moves for a radian about each axis, and its area."""
    yaw, pitch = grid_angles(height, width)
    vectors, area = to_vectors(yaw, pitch), np.cos(np.radians(pitch))[..., None]
    south, east = to_vectors(yaw, pitch - 90), to_vectors(yaw + 90, 0 * pitch)
    per_row, per_column = np.cross(vectors, south) * height / np.pi, np.cross(vectors, east) * width / (2 * np.pi)
    # A row near a pole has many columns to a degree, so its weight falls by the square of that too.
    return [constant(table) for table in (vectors, per_row, per_column / area, area**3)]


def _solved(matrices: Tensor, right: Tensor) -> Tensor:
    """Solves symmetric 3 by 3 systems by Cramer's rule, which every runtime can do."""
    scale = matrices[:, :1, 0]
    a, b, c = ops.unstack(matrices / scale[..., None], axis=1)
    adjugate = ops.stack([_cross(b, c), _cross(c, a), _cross(a, b)], axis=1)
    determinant = ops.sum(a * adjugate[:, 0], axis=1, keepdims=True)
    return ops.sum(adjugate * (right / scale)[:, None], axis=2) / determinant


def _cross(a: Tensor, b: Tensor) -> Tensor:
    return ops.stack([a[:, i] * b[:, j] - a[:, j] * b[:, i] for i, j in ((1, 2), (2, 0), (0, 1))], axis=1)
