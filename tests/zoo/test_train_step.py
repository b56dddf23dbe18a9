import keras
import numpy as np
import pytest
import tensorflow as tf

from zoo.models.presets import Recipe
from zoo.training.train_step import TrainStep

POINTS = np.random.default_rng(0).normal(size=(11, 3)).astype(np.float32)


class Line:
    """An objective with no batch norm, so the size of a part cannot matter."""

    size = len(POINTS)

    def __init__(self):
        self.network = keras.Sequential([keras.Input((3,)), keras.layers.Dense(1, None, False, "ones")])
        self.seen = tf.Variable(0)

    def examples(self, seed):
        return tf.data.Dataset.from_tensor_slices(POINTS)

    def losses(self, batch):
        self.seen.assign_add(tf.shape(batch)[0])
        return tf.square(self.network(batch)[:, 0] - 1)


@pytest.mark.parametrize(("micro_batch", "seen"), [(0, 16), (4, 12), (1, 11)])
def test_parts_add_up_to_the_batch_and_filling_costs_at_most_one(micro_batch, seen):
    line, weights = Line(), np.ones(3)
    recipe = Recipe(epochs=1, batch_size=8, learning_rate=0.1, optimizer="sgd", l2=0.05, micro_batch=micro_batch)
    list(TrainStep(line, recipe, tf.distribute.get_strategy()).epoch(0))
    for batch in POINTS[:8], POINTS[8:]:
        weights -= 0.1 * (2 * (batch @ weights - 1) @ batch / 8 + 2 * 0.05 * weights)
    np.testing.assert_allclose(line.network.get_weights()[0][:, 0], weights, rtol=1e-5)
    assert line.seen == seen
