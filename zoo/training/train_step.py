"""Gradient steps on any number of devices, with accumulation."""

import math
from collections.abc import Iterator
from typing import Any

import keras
import tensorflow as tf

from pano360.errors import InputError
from zoo.models.presets import Recipe
from zoo.training.objectives.protocol import Objective


class TrainStep:
    """Updates an objective's network. An example is never split between replicas.

    This is a `strategy.run` loop because `Model.fit` fails under `MultiWorkerMirroredStrategy`.
    """

    def __init__(self, objective: Objective, recipe: Recipe, strategy: tf.distribute.Strategy) -> None:
        replicas = strategy.num_replicas_in_sync
        each, left = divmod(recipe.batch_size, replicas)
        if left:
            raise InputError(f"A batch of {recipe.batch_size} does not divide among {replicas} devices.")
        self._objective, self._recipe, self._strategy = objective, recipe, strategy
        # The fewest equal parts of a batch of which a device's share is within `micro_batch`.
        most = recipe.micro_batch or each
        self.parts = next(parts for parts in range(1, each + 1) if each % parts == 0 and each // parts <= most)
        self._weights = objective.network.trainable_variables
        self.steps = math.ceil(objective.size / recipe.batch_size)
        with strategy.scope():
            self.optimizer = _optimizer(recipe)
            self.optimizer.build(self._weights)
        self._gradients = tf.function(self._all_gradients)
        self._apply = tf.function(lambda parts: strategy.run(self._replica_apply, (parts,)))

    def batches(self, epoch: int) -> tf.data.Dataset:
        """One epoch as (examples, weights). Repeats with no weight fill the last batch, to keep shapes fixed."""
        size, batch = self._objective.size, self._recipe.batch_size
        seed = self._recipe.seed * 100_003 + epoch
        examples = self._objective.examples(seed).repeat().take(self.steps * batch)
        weights = tf.data.Dataset.range(self.steps * batch).map(lambda i: tf.cast(i < size, tf.float32))
        options = tf.data.Options()
        options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.DATA
        pairs = tf.data.Dataset.zip(examples, weights).batch(batch // self.parts, drop_remainder=True)
        return pairs.prefetch(2).with_options(options)

    def epoch(self, epoch: int) -> Iterator[float]:
        """Train for one epoch, yielding each step's summed loss."""
        self.optimizer.learning_rate = self._recipe.rate(epoch)
        batches = iter(self._strategy.experimental_distribute_dataset(self.batches(epoch)))
        # Parts that hold only filling are left out.
        needed = math.ceil(self._objective.size * self.parts / self._recipe.batch_size)
        for first in range(0, needed, self.parts):
            yield self.step([next(batches) for _ in range(min(self.parts, needed - first))])

    def step(self, parts: list[Any]) -> float:
        """One update from the parts of a batch."""
        loss, gradients = 0.0, None
        for part in parts:
            part_loss, gradients = self._gradients(part, gradients)
            loss += float(part_loss)
        self._apply(gradients)
        return loss

    def _all_gradients(self, part: Any, so_far: Any) -> tuple[tf.Tensor, Any]:
        loss, gradients = self._strategy.run(self._replica_gradients, (*part, so_far))
        return self._strategy.reduce("SUM", loss, axis=None), gradients

    def _replica_gradients(self, examples: Any, weights: tf.Tensor, so_far: Any) -> tuple[tf.Tensor, list]:
        recipe, replicas = self._recipe, self._strategy.num_replicas_in_sync
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(self._objective.losses(examples) * weights)
            total = loss / recipe.batch_size
            if recipe.l2 and so_far is None:
                kernels = [weight.value for weight in self._weights if len(weight.shape) > 1]
                total += 2 * recipe.l2 * tf.add_n([tf.nn.l2_loss(kernel) for kernel in kernels]) / replicas
            total = self.optimizer.scale_loss(total)
        values = [weight.value for weight in self._weights]
        gradients = [tf.convert_to_tensor(g) for g in tape.gradient(total, values, unconnected_gradients="zero")]
        return loss, gradients if so_far is None else [a + b for a, b in zip(so_far, gradients, strict=True)]

    def _replica_apply(self, gradients: list) -> None:
        # A function's arguments have no device, and the all-reduce between machines needs one.
        gradients = [tf.identity(gradient) for gradient in gradients]
        if self._recipe.mixed_precision and self._strategy.num_replicas_in_sync > 1:
            gradients = _sharing_overflow(gradients)
        self.optimizer.apply(gradients, self._weights)


def _sharing_overflow(gradients: list) -> list:
    """A replica's gradients, made not finite if those of any replica are not.

    Keras's `LossScaleOptimizer` decides whether to skip a step from one replica's gradients, before they are summed.
    """
    finite = tf.reduce_all([tf.reduce_all(tf.math.is_finite(gradient)) for gradient in gradients])
    overflows = tf.distribute.get_replica_context().all_reduce("SUM", tf.cast(~finite, tf.float32))
    first, *others = gradients
    return [tf.where(overflows > 0, tf.constant(math.nan, first.dtype), first), *others]


def _optimizer(recipe: Recipe) -> keras.Optimizer:
    if recipe.optimizer == "sgd":
        optimizer = keras.optimizers.SGD(recipe.learning_rate, momentum=recipe.momentum)
    else:
        optimizer = keras.optimizers.Adam(recipe.learning_rate)
    return keras.optimizers.LossScaleOptimizer(optimizer) if recipe.mixed_precision else optimizer
