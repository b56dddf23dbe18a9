"""Two float16 steps on two logical CPUs, which need their own process. Prints each weight and loss scale."""

import keras
import tensorflow as tf

from zoo.models.presets import Recipe
from zoo.training.train_step import TrainStep


class HalfLine:
    """The second point's gradient, 6 / 2 times the loss scale, is beyond float16 at 2**15 and within it at 2**14."""

    size = 2

    def __init__(self):
        dense = keras.layers.Dense(1, None, False, "zeros", dtype="mixed_float16")
        self.network = keras.Sequential([keras.Input((1,)), dense])

    def examples(self, seed):
        return tf.data.Dataset.from_tensor_slices([[0.5], [6.0]])

    def losses(self, batch):
        return tf.cast(self.network(batch)[:, 0], tf.float32)


if __name__ == "__main__":
    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
    strategy = tf.distribute.MirroredStrategy(tf.config.list_logical_devices("CPU"))
    with strategy.scope():
        line = HalfLine()
    recipe = Recipe(epochs=2, batch_size=2, learning_rate=0.1, optimizer="sgd", mixed_precision=True)
    step = TrainStep(line, recipe, strategy)
    for epoch in range(recipe.epochs):
        list(step.epoch(epoch))
        print(line.network.get_weights()[0].item(), step.optimizer.dynamic_scale.numpy())
