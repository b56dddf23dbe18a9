"""How well scores order the views of triplet records. Chance is 1/2 for pairs, and 1/6 for triplets."""

import numpy as np

from tfrecords.triplets.index import ViewIndex
from tfrecords.triplets.schema import CASUAL, PROFESSIONAL, RANDOM


def accuracies(scores: np.ndarray, index: ViewIndex, weights: np.ndarray | None = None) -> dict[str, float]:
    """Those of these figures that the records allow. `weights` count each view, for a bootstrap.

    `class_accuracy`: the share of all pairs of views from two classes that are in order, averaged over class pairs.
    `crop_accuracy`: the same for a better and a worse crop of one frame. A model that ranks by a shortcut, such as
        sharpness or subject matter, does well on the first and not on this.
    `triplet_accuracy`: the share of all triplets that are wholly in order.
    `accuracy`: the mean of the first two.
    """
    weights = np.ones(len(scores)) if weights is None else weights
    members = [(index.ranks == rank) & (weights > 0) for rank in (PROFESSIONAL, CASUAL, RANDOM)]
    classes = [(scores[chosen], weights[chosen]) for chosen in members if chosen.any()]
    figures = {}
    if len(classes) > 1:
        pairs = [(better, worse) for rank, better in enumerate(classes) for worse in classes[rank + 1 :]]
        figures["class_accuracy"] = np.mean([np.average(_above(s, *worse), weights=w) for (s, w), worse in pairs])
    better, worse = index.crop_pairs.T
    if weights[better].any():
        figures["crop_accuracy"] = np.average(
            np.sign(scores[better] - scores[worse]) / 2 + 0.5, weights=weights[better]
        )
    if figures:
        figures["accuracy"] = np.mean(list(figures.values()))
    if len(classes) == 3:
        professional, (casual, counts), random = classes
        ordered = (1 - _above(casual, *professional)) * _above(casual, *random)
        figures["triplet_accuracy"] = np.average(ordered, weights=counts)
    return {name: float(value) for name, value in figures.items()}


def _above(scores: np.ndarray, others: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The share of `others` that each score beats. A tie counts half."""
    order = np.argsort(others)
    shares = np.concatenate([[0], np.cumsum(weights[order])]) / weights.sum()
    below, not_above = (np.searchsorted(others[order], scores, side) for side in ("left", "right"))
    return (shares[below] + shares[not_above]) / 2
