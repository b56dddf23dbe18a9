"""What moves between two frames of a sphere, apart from the camera, and maps that are carried along with it."""

from typing import Any

import keras
import numpy as np
from keras import ops

from layers.constants import Tensor, constant
from layers.shapes import grid_shape
from layers.sphere_sampling import as_bright_as, box_mean, look_up, padded, sample, shrunk, slopes, turned
from pano360.coordinates import grid_angles, to_vectors


@keras.saving.register_keras_serializable(package="zoo360")
class SphericalFlow(keras.layers.Layer):
    """Optical flow between two grey panoramas, on a grid half as fine, with the camera's own motion taken out.

    The earlier frame is turned by the camera's rotation. Block matching then finds even a small thing that moved
    far, and a step of Lucas and Kanade's method adds the fraction of a cell. A camera that travels makes whole
    regions drift together, so a cell's own motion is its flow less that of its surroundings.

    Args:
        reach: The furthest match, in cells.
        surroundings: How far those reach, in cells.
        noise: The difference of grey levels, out of 255, that means nothing.

    Takes `before` and `after` (batch, H, W, 1) in 0..255, and `rotation` as from `CameraRotation`. Returns a dict:
        `origins` (batch, H / 2, W / 2, 3): the direction in `before` from which each cell of `after` came.
        `motion` (batch, H / 2, W / 2, 2): the cell's own motion in degrees, and the change of its grey levels that
            neither the rotation nor the drift of its surroundings explains.
    """

    def __init__(self, reach: int = 5, surroundings: int = 12, noise: float = 3.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.reach = reach
        self.surroundings = surroundings
        self.noise = noise

    def build(self, before_shape: tuple, after_shape: tuple, rotation_shape: tuple) -> None:
        height, width, _ = grid_shape(self, after_shape)
        self._vectors = constant(to_vectors(*grid_angles(height, width)))
        self._pixels = constant(np.moveaxis(np.indices((height, width), float), 0, -1))
        yaw, pitch = grid_angles(height // 2, width // 2)
        cell, across = 2 * np.pi / height, np.cos(np.radians(pitch))[..., None]
        self._cells = constant(to_vectors(yaw, pitch))
        self._south = constant(to_vectors(yaw, pitch - 90) * cell)
        self._east = constant(to_vectors(yaw + 90, 0 * pitch) * cell * across)
        self._degrees = constant(np.degrees(cell) * np.concatenate([np.ones_like(across), across], axis=-1))
        steps = range(-self.reach, self.reach + 1)
        self._moves = tuple((y, x) for y in steps for x in steps if y * y + x * x <= self.reach**2 + 1)
        self._move_table = constant(np.array(self._moves, float))

    def call(self, before: Tensor, after: Tensor, rotation: Tensor) -> dict[str, Tensor]:
        after = ops.cast(after, "float32")
        before = _aligned(ops.cast(before, "float32"), after, turned(self._vectors, rotation))
        flow, texture = self._refined(self._matched(shrunk(before, 2), shrunk(after, 2)), before, after)
        drift = self._drift(flow, texture)
        speed = ops.sqrt(ops.sum(ops.square((flow - drift) * self._degrees), axis=-1, keepdims=True) + 1e-12)
        change = shrunk(_unexplained_change(self._moved(before, drift), after, self.noise), 2)
        origins = self._cells + flow[..., :1] * self._south + flow[..., 1:] * self._east
        return {"origins": turned(origins, rotation), "motion": ops.concatenate([speed * texture, change], axis=-1)}

    def _matched(self, before: Tensor, after: Tensor) -> Tensor:
        """The whole cells down and across from each cell of `after` to its best match in `before`."""
        (height, width), wide = after.shape[1:3], padded(before, self.reach)
        corners = [(self.reach + down, self.reach + across) for down, across in self._moves]
        differences = ops.stack([wide[:, y : y + height, x : x + width] - after for y, x in corners], axis=1)
        costs = box_mean(ops.reshape(ops.abs(differences), (-1, height, width, 1)), 2)
        costs = ops.reshape(costs, (-1, len(corners), height, width))
        # A longer move must fit better, or noise and straight edges would choose one at random.
        lengths = ops.sqrt(ops.sum(ops.square(self._move_table), axis=1))
        costs = (costs + self.noise) * (1 + 0.08 * lengths[:, None, None])
        return ops.take(self._move_table, ops.argmin(costs, axis=1), axis=0)

    def _refined(self, flow: Tensor, before: Tensor, after: Tensor) -> tuple[Tensor, Tensor]:
        """The flow after a step of Lucas and Kanade's method, and how textured each cell is, from 0 to 1."""
        (down, across), error = slopes(after), after - self._moved(before, flow)
        # Each pixel's equation is for its whole flow, so that neighbours with different matches can be pooled.
        whole = 2 * _doubled(flow)
        error += down * whole[..., :1] + across * whole[..., 1:]
        products = [down * down, down * across, across * across, down * error, across * error]
        yy, xy, xx, ye, xe = ops.split(box_mean(shrunk(ops.concatenate(products, axis=-1), 2), 1), 5, axis=-1)
        damping = self.noise**2
        texture = (yy + xx) / (yy + xx + damping)
        ye, xe = ye + 2 * damping * flow[..., :1], xe + 2 * damping * flow[..., 1:]
        yy, xx = yy + damping, xx + damping
        pixels = ops.concatenate([xx * ye - xy * xe, yy * xe - xy * ye], axis=-1) / (yy * xx - xy * xy)
        return pixels / 2, texture

    def _drift(self, flow: Tensor, texture: Tensor) -> Tensor:
        """The flow that most of each cell's textured surroundings share, by reweighted means."""
        drift = ops.zeros_like(flow)
        for _ in range(3):
            weights = texture * ops.rsqrt(ops.sum(ops.square(flow - drift), axis=-1, keepdims=True) + 0.05**2)
            sums = box_mean(ops.concatenate([flow * weights, weights], axis=-1), self.surroundings)
            drift = sums[..., :2] / (sums[..., 2:] + 0.05)
        return drift

    def _moved(self, frame: Tensor, flow: Tensor) -> Tensor:
        return sample(frame, *ops.unstack(self._pixels + 2 * _doubled(flow), axis=-1))

    def compute_output_shape(self, before_shape: tuple, after_shape: tuple, rotation_shape: tuple) -> dict[str, tuple]:
        grid = (after_shape[0], after_shape[1] // 2, after_shape[2] // 2)
        return {"origins": (*grid, 3), "motion": (*grid, 2)}

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"reach": self.reach, "surroundings": self.surroundings, "noise": self.noise}


@keras.saving.register_keras_serializable(package="zoo360")
class SphericalWarp(keras.layers.Layer):
    """Reads equirectangular grids in given directions, such as the `origins` of `SphericalFlow`.

    Shapes: `grids` (batch, H, W, C) and `directions` (batch, h, w, 3) -> (batch, h, w, C).
    """

    def call(self, grids: Tensor, directions: Tensor) -> Tensor:
        return look_up(ops.cast(grids, "float32"), ops.cast(directions, "float32"))

    def compute_output_shape(self, grids_shape: tuple, directions_shape: tuple) -> tuple:
        return (*directions_shape[:3], grids_shape[-1])


@keras.saving.register_keras_serializable(package="zoo360")
class SphericalChange(keras.layers.Layer):
    """How surely each pixel changed between two grey panoramas, once the camera's rotation is taken out.

    It suits frames that are too far apart for `SphericalFlow`.

    Args:
        noise: The difference of grey levels, out of 255, that means nothing.
        certain: The further difference that surely is a change.

    Shapes: as for `SphericalFlow` -> (batch, H, W, 1), from 0 to 1.
    """

    def __init__(self, noise: float = 4.0, certain: float = 12.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.noise = noise
        self.certain = certain

    def build(self, before_shape: tuple, after_shape: tuple, rotation_shape: tuple) -> None:
        self._vectors = constant(to_vectors(*grid_angles(*grid_shape(self, after_shape)[:2])))

    def call(self, before: Tensor, after: Tensor, rotation: Tensor) -> Tensor:
        after = ops.cast(after, "float32")
        before = _aligned(ops.cast(before, "float32"), after, turned(self._vectors, rotation))
        return ops.minimum(_unexplained_change(before, after, self.noise) / self.certain, 1.0)

    def compute_output_shape(self, before_shape: tuple, after_shape: tuple, rotation_shape: tuple) -> tuple:
        return after_shape

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"noise": self.noise, "certain": self.certain}


def _aligned(before: Tensor, after: Tensor, directions: Tensor) -> Tensor:
    """`before` as read in these directions, and as bright as `after`, so that a fade is no movement."""
    return as_bright_as(after, look_up(before, directions))


def _unexplained_change(before: Tensor, after: Tensor, noise: float) -> Tensor:
    """The change of each pixel's grey level, less noise and what the blur of resampling does to an edge."""
    softening = ops.abs(box_mean(after, 1) - after)
    return ops.relu(ops.abs(after - before) - softening - noise)


def _doubled(grids: Tensor) -> Tensor:
    return ops.image.resize(grids, (2 * grids.shape[1], 2 * grids.shape[2]), "nearest")
