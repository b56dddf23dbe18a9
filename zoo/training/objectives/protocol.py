"""What a task gives the training loop."""

from typing import Any, Protocol

import keras
import numpy as np
import tensorflow as tf


class Objective(Protocol):
    """A model joined to its records.

    Each module of this package has a `create(model, records, cache, **options)` that returns one. `records` is a
    `tfrecords.Manifest`, `cache` is a folder for what is costly to compute, and the options are the preset's.

    Attributes:
        network: The part of the model that runs in training. It shares the model's weights.
        size: Training examples in one epoch.
        metric: The key of `validate` that chooses the best epoch. Higher is better.
    """

    network: keras.Model
    size: int
    metric: str

    def examples(self, seed: int) -> tf.data.Dataset:
        """One shuffled epoch, not batched. It depends only on `seed`, since every worker must see the same."""

    def losses(self, batch: Any) -> tf.Tensor:
        """The float32 loss (batch,) of each example, with the network in training mode. Runs in a graph."""

    def validate(self) -> dict[str, float]:
        """Scores on the validation records; empty if there are none."""

    def picture(self) -> np.ndarray | None:
        """An RGB uint8 picture of what the model makes of some validation records, for TensorBoard."""
