"""The five metrics of several maps against one frame's gaze."""

import functools
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

import layers
from tfrecords.gaze.points import SIGMA, Points
from tfrecords.gaze.schema import UPRIGHT, Frame, Turn

METRICS = ("cc", "nss", "auc_judd", "kl", "sim")
OF_FIXATIONS = ("nss", "auc_judd")

Scores = dict[str, float]


@dataclass(frozen=True)
class Truth:
    """A true map, and the counts of fixations on the same grid."""

    density: np.ndarray
    counts: np.ndarray


class SaliencyMetrics:
    """Scores maps of any size on one grid of (height, width).

    With `toolbox`, pixels weigh as in the Salient360! toolbox, and a dataset's own maps come before its points.
    """

    def __init__(self, grid: tuple[int, int], sigma: float = SIGMA, toolbox: bool = False) -> None:
        self.grid, self.sigma, self.toolbox = grid, sigma, toolbox
        # A sigma that does not suit the grid is refused here, before any work.
        self.truth_of(Points.of())
        maps = tf.TensorSpec((None, *grid))
        self._metrics = tf.function(self._all_metrics, input_signature=[maps] * 3, autograph=False)

    def truth(self, frame: Frame, turn: Turn = UPRIGHT) -> Truth:
        ready = self.toolbox and frame.ready_map
        density = frame.ready(self.grid, turn) if ready else frame.truth(self.grid, self.sigma, turn)
        return Truth(density, frame.gaze(turn).counts(self.grid))

    def truth_of(self, points: Points) -> Truth:
        return Truth(points.density(self.grid, self.sigma), points.counts(self.grid))

    def scores[Key: Hashable](self, truth: Truth, maps: Mapping[Key, np.ndarray]) -> dict[Key, Scores]:
        """Each map's metrics. Without fixations there is no NSS and no AUC-Judd."""
        stack = np.stack([resized(heat, self.grid) for heat in maps.values()])
        density, counts = (np.broadcast_to(array, stack.shape) for array in (truth.density, truth.counts))
        values = {name: tensor.numpy() for name, tensor in self._metrics(density, counts, stack).items()}
        names = [name for name in METRICS if truth.counts.any() or name not in OF_FIXATIONS]
        return {key: {name: float(values[name][row]) for name in names} for row, key in enumerate(maps)}

    def _all_metrics(self, density: tf.Tensor, counts: tf.Tensor, maps: tf.Tensor) -> dict[str, tf.Tensor]:
        return {n: getattr(layers, n)(counts if n in OF_FIXATIONS else density, maps, self.toolbox) for n in METRICS}


def averaged[Key: Hashable](results: Iterable[Mapping[Key, Scores]]) -> dict[Key, Scores]:
    """The mean of each key's metrics, over the results that have them."""
    sums: dict[Key, dict[str, np.ndarray]] = defaultdict(lambda: defaultdict(lambda: np.zeros(2)))
    for result in results:
        for key, scores in result.items():
            for name, value in scores.items():
                sums[key][name] += (value, 1)
    return {key: {name: float(total / count) for name, (total, count) in row.items()} for key, row in sums.items()}


def resized(heat: np.ndarray, grid: tuple[int, int]) -> np.ndarray:
    """A map on another grid, as float32."""
    heat = heat.astype(np.float32, copy=False)
    if heat.shape == grid:
        return heat
    # Rounding would give a constant map a pattern, which CC and NSS would magnify.
    floor = heat.min()
    return floor + _resizer(heat.shape, grid)((heat - floor)[None, ..., None]).numpy()[0, ..., 0]


@functools.lru_cache(16)
def _resizer(before: tuple[int, int], after: tuple[int, int]) -> Any:
    layer = layers.SphericalResize(after)
    layer.build((1, *before, 1))
    return tf.function(layer.call, autograph=False)
