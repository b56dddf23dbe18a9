import keras
import numpy as np
import pytest
import tensorflow as tf
from support.crown_reference import crown_conv

import layers
from layers.crown_geometry import Blocks
from layers.crown_order import Order
from layers.row_fourier import Waves
from pano360.errors import InputError

CASES = {
    "even grid": (8, 16, 3, 4, 50, (2, 4)),
    "odd grid": (9, 15, 2, 5, 45, (3, 8)),
    "fewer filters": (9, 14, 5, 2, 45, (2, 6)),
    "kernel applied first": (7, 12, 20, 1, 60, (2, 4)),
    "whole sphere, with antipodes": (6, 12, 3, 3, 180, (4, 8)),
    "whole sphere, fewer filters": (5, 10, 4, 2, 180, (2, 4)),
    "least radius, pixels on the rim": (10, 20, 2, 2, 18, (2, 4)),
    "odd bearings": (8, 13, 2, 3, 70, (2, 5)),
    "odd bearings, fewer filters": (7, 8, 3, 2, 70, (1, 3)),
    "one tap": (6, 12, 2, 2, 40, (1, 1)),
    "two bearings": (6, 11, 3, 2, 40, (2, 2)),
    "rows long enough for a split transform": (3, 200, 1, 2, 70, (2, 4)),
    "one row": (1, 6, 2, 2, 180, (2, 4)),
    "one column": (5, 1, 2, 2, 90, (2, 4)),
}


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype("float32")


def assert_close(found, expected, tolerance=1e-4):
    assert np.abs(np.asarray(found) - expected).max() <= tolerance * np.abs(expected).max()


def check_against_brute_force(height, width, channels, filters, radius, kernel_size):
    layer = layers.SphericalCrownConv(filters, radius, kernel_size, bias_initializer="random_normal")
    inputs, upstream = tf.constant(normal(2, height, width, channels)), normal(2, height, width, filters)[::-1]
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        outputs = layer(inputs)
        loss = tf.reduce_sum(outputs * upstream)
    found = [outputs - layer.bias, *tape.gradient(loss, [inputs, layer.kernel])]
    for one, expected in zip(found, crown_conv(inputs.numpy(), layer.kernel.numpy(), radius, upstream), strict=True):
        assert_close(one, expected)


@pytest.mark.parametrize("case", CASES)
def test_output_and_gradients_match_brute_force(case):
    check_against_brute_force(*CASES[case])


@pytest.mark.parametrize("mix_first", [False, True])
@pytest.mark.parametrize("parts", [1, 2, 4])
@pytest.mark.parametrize(("size", "stride", "bearings"), [(1, 1, 4), (2, 3, 4), (4, 4, 3), (7, 2, 2)])
def test_every_order_of_work_gives_the_same(monkeypatch, size, stride, bearings, parts, mix_first):
    def order(crown, *_):
        return Order(Blocks(crown, size, mix_first), Waves(crown.width, stride), parts)

    monkeypatch.setattr("layers.crown_plan.choose_order", order)
    check_against_brute_force(13, 12, 2, 3, 30, (2, bearings))


def test_bearings_run_from_north_towards_east():
    image = np.zeros((1, 9, 18, 1), "float32")
    image[0, 4, 9] = 1
    layer = layers.SphericalCrownConv(4, 21, (1, 4), use_bias=False)
    layer.build(image.shape)
    layer.kernel.assign(np.eye(4).reshape(1, 4, 1, 4))
    # The pixel that finds the dot to its north lies south of it, and so on round.
    seen_from = [np.unravel_index(np.argmax(channel), (9, 18)) for channel in np.moveaxis(layer(image)[0], 2, 0)]
    assert seen_from == [(5, 9), (4, 8), (3, 9), (4, 10)]


def test_follows_a_shift_in_yaw_on_the_papers_grid():
    layer, inputs = layers.SphericalCrownConv(4, 11.25), normal(1, 75, 150, 3)
    assert_close(layer(np.roll(inputs, 37, axis=2)), np.roll(layer(inputs), 37, axis=2))


def test_one_trace_serves_any_batch_even_if_the_layer_was_built_in_another():
    layer, inputs = layers.SphericalCrownConv(2, 31), normal(3, 6, 12, 3)
    expected = tf.function(lambda x: layer(x))(inputs).numpy()
    function = tf.function(lambda x: layer(x), input_signature=[tf.TensorSpec((None, 6, 12, 3))])
    for batch in (1, 3):
        assert_close(function(inputs[:batch]), expected[:batch])


@pytest.mark.slow
def test_a_stack_keeps_its_scale_and_trains_with_the_default_initialiser():
    keras.utils.set_random_seed(0)
    stack = keras.Sequential([keras.Input((12, 24, 8)), *(layers.SphericalCrownConv(8, 35, (2, 4)) for _ in range(4))])
    inputs = np.broadcast_to(normal(16, 1, 1, 8), (16, 12, 24, 8)) + 0.1 * normal(16, 12, 24, 8)
    assert 0.3 < np.std(stack(inputs)) < 5
    stack.compile(keras.optimizers.Adam(0.01), layers.spherical_mse)
    losses = [stack.train_on_batch(inputs, inputs[..., ::-1]) for _ in range(2)]
    for _ in range(60):
        stack.train_on_batch(inputs, inputs[..., ::-1])
    assert np.mean(layers.spherical_mse(inputs[..., ::-1], stack(inputs))) < 0.1 * min(1, losses[0])


@pytest.mark.parametrize(("policy", "tolerance"), [("mixed_float16", 0.01), ("mixed_bfloat16", 0.05)])
@pytest.mark.parametrize("channels", [2, 6, 64])
def test_mixed_precision_stays_close(policy, tolerance, channels):
    layer, inputs = layers.SphericalCrownConv(3, 25, (2, 4)), 128 + 40 * normal(1, 15, 256, channels)
    expected = layer(inputs).numpy()
    layer.dtype_policy = policy
    found = layer(inputs)
    assert found.dtype == policy.removeprefix("mixed_")
    assert_close(tf.cast(found, tf.float32), expected, tolerance)


@pytest.mark.parametrize(
    ("arguments", "shape", "message"),
    [
        ((2, 5), (18, 36, 3), "radius of 5 degrees.*180 / 18 = 10"),
        ((2, 181), (18, 36, 3), "181"),
        ((2, float("nan")), (18, 36, 3), "nan"),
        ((0, 20), (18, 36, 3), "filters.*not 0"),
        ((2, 20, 3), (18, 36, 3), "kernel_size.*not 3"),
        ((2, 20, (2, 0)), (18, 36, 3), r"\(2, 0\)"),
        ((2, 20), (None, 36, 3), r"\(None, None, 36, 3\)"),
        ((2, 20), (36, 3), r"\(None, 36, 3\)"),
        ((2, 90), (2048, 4096, 3), "2048x4096 grid needs .* GB"),
    ],
)
def test_errors_give_the_values(arguments, shape, message):
    with pytest.raises(InputError, match=message):
        layers.SphericalCrownConv(*arguments)(keras.Input(shape))


def test_a_built_layer_refuses_another_grid():
    layer = layers.SphericalCrownConv(2, 40)
    layer(normal(1, 6, 12, 1))
    with pytest.raises(ValueError, match=r"\(1, 12, 6, 1\)"):
        layer(normal(1, 12, 6, 1))
