import keras
import numpy as np
import pytest
import tensorflow as tf
from support.commands import ROOT, run

from zoo.models.presets import Recipe
from zoo.training.devices import open_strategy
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


@pytest.mark.slow
def test_a_step_is_skipped_when_only_the_second_device_overflows():
    result = run(ROOT / "tests" / "support" / "second_device_overflows.py", CUDA_VISIBLE_DEVICES="")
    assert result.returncode == 0, result.stderr
    skipped, taken = np.loadtxt(result.stdout.splitlines())
    assert skipped.tolist() == [0, 2**14]
    assert taken.tolist() == pytest.approx([-0.1 * (0.5 + 6) / 2, 2**14])


@pytest.mark.parametrize(
    ("variable", "growth", "limits", "expected"),
    [(None, None, None, ["a", "b"]), ("false", None, None, []), (None, False, None, []), (None, None, [512], [])],
)
def test_gpu_memory_grows_unless_the_user_has_chosen(monkeypatch, variable, growth, limits, expected):
    grown = []
    monkeypatch.setattr("os.environ", {} if variable is None else {"TF_FORCE_GPU_ALLOW_GROWTH": variable})
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: ["a", "b"])
    monkeypatch.setattr(tf.config, "get_logical_device_configuration", lambda gpu: limits)
    monkeypatch.setattr(tf.config.experimental, "get_device_details", lambda gpu: {})
    monkeypatch.setattr(tf.config.experimental, "get_memory_growth", lambda gpu: growth)
    monkeypatch.setattr(tf.config.experimental, "set_memory_growth", lambda gpu, on: on and grown.append(gpu))
    open_strategy()
    assert grown == expected
