"""The five saliency metrics, on the sphere.

Each takes two batches of maps (batch, H, W[, 1]) and returns one score for each map. Pixels weigh their exact area.
NSS and AUC-Judd take counts of fixations as the truth, and give NaN for a map that has none.

With `toolbox`, the weighting is that of the Salient360! toolbox: CC, KL and SIM first multiply both maps by
`sin(pi * row / (H - 1))`, and then all five count every pixel alike.
"""

import keras
import numpy as np
from keras import ops

from layers.constants import Tensor
from layers.shapes import map_pair
from pano360.coordinates import cell_areas

EPSILON = float(np.finfo(np.float64).eps)

register = keras.saving.register_keras_serializable(package="zoo360")


@register
def cc(y_true: Tensor, y_pred: Tensor, toolbox: bool = False) -> Tensor:
    """Pearson's correlation, from -1 to 1. A constant map scores 0."""
    truth, prediction, areas = _flat(y_true, y_pred, toolbox, taper=toolbox)
    return ops.sum(areas * _standardized(truth, areas) * _standardized(prediction, areas), axis=1)


@register
def kl(y_true: Tensor, y_pred: Tensor, toolbox: bool = False) -> Tensor:
    """The Kullback-Leibler divergence of the prediction from the truth, in nats. Lower is better."""
    truth, prediction, areas = _flat(y_true, y_pred, toolbox, taper=toolbox)
    p, q = _distribution(truth, areas), _distribution(prediction, areas)
    return ops.sum(p * ops.log(EPSILON + p / (q + EPSILON)), axis=1)


@register
def sim(y_true: Tensor, y_pred: Tensor, toolbox: bool = False) -> Tensor:
    """The mass that the two maps share as distributions, from 0 to 1."""
    truth, prediction, areas = _flat(y_true, y_pred, toolbox, taper=toolbox)
    return ops.sum(ops.minimum(_distribution(truth, areas), _distribution(prediction, areas)), axis=1)


@register
def nss(y_true: Tensor, y_pred: Tensor, toolbox: bool = False) -> Tensor:
    """How many standard deviations above its mean the prediction is, on average over the fixations."""
    counts, prediction, areas = _flat(y_true, y_pred, toolbox)
    return ops.sum(counts * _standardized(prediction, areas), axis=1) / ops.sum(counts, axis=1)


@register
def auc_judd(y_true: Tensor, y_pred: Tensor, toolbox: bool = False) -> Tensor:
    """The area under the curve of fixations against unfixated area, with a threshold at each fixation's value.

    Equal values pass a threshold together, so no noise is added and a constant map scores 0.5.
    """
    counts, prediction, areas = _flat(y_true, y_pred, toolbox)

    def one(pair: Tensor) -> Tensor:
        count, values = pair[0], pair[1]
        thresholds = ops.where(count > 0, values, -np.inf)
        order = ops.argsort(thresholds)
        thresholds = ops.take(thresholds, order)
        missed = ops.pad(ops.cumsum(ops.take(count, order)), [[1, 0]]) / ops.sum(count)
        # An unfixated pixel widens the trapezoid between the thresholds just above it and just below it.
        above = ops.searchsorted(thresholds, values, side="right")
        below = ops.searchsorted(thresholds, ops.take(thresholds, ops.maximum(above - 1, 0)), side="left")
        heights = 1 - (ops.take(missed, above) + ops.take(missed, below)) / 2
        widths = ops.where(count > 0, 0.0, areas)
        return ops.sum(heights * widths) / ops.sum(widths)

    # Sorting hides a NaN, which the other metrics pass on.
    return ops.where(ops.any(ops.isnan(prediction), axis=1), np.nan, ops.map(one, ops.stack([counts, prediction], 1)))


def _flat(y_true: Tensor, y_pred: Tensor, uniform: bool, taper: bool = False) -> tuple[Tensor, Tensor, Tensor]:
    """Both maps (batch, pixels), and the pixels' weights, which sum to 1."""
    pair = map_pair(y_true, y_pred)
    height, width = pair[0].shape[1:3]
    rows = (np.sin(np.linspace(0, np.pi, height)) if taper else np.ones(height)).astype("float32")
    truth, prediction = (ops.reshape(maps * rows[:, None, None], (-1, height * width)) for maps in pair)
    areas = np.full(height * width, 1 / (height * width)) if uniform else cell_areas(height, width).ravel()
    return truth, prediction, ops.convert_to_tensor(areas, "float32")


def _standardized(maps: Tensor, areas: Tensor) -> Tensor:
    # Scaled to 0..1 first, a constant map is exactly zero and a tiny one does not underflow.
    maps = maps - ops.min(maps, axis=1, keepdims=True)
    maps = ops.divide_no_nan(maps, ops.max(maps, axis=1, keepdims=True))
    maps = maps - ops.sum(areas * maps, axis=1, keepdims=True)
    return ops.divide_no_nan(maps, ops.sqrt(ops.sum(areas * ops.square(maps), axis=1, keepdims=True)))


def _distribution(maps: Tensor, areas: Tensor) -> Tensor:
    """Each pixel's share of a map. Negative values count as 0, and an empty map as uniform."""
    mass = areas * ops.relu(maps)
    total = ops.sum(mass, axis=1, keepdims=True)
    return ops.where(total == 0, areas, ops.divide_no_nan(mass, total))
