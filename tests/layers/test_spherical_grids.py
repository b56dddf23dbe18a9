import keras
import numpy as np
import pytest
from support.commands import run

import layers
from pano360.coordinates import angle_between, grid_angles, to_vectors


def directions(height, width):
    return to_vectors(*grid_angles(height, width)).astype("float32")


@pytest.mark.parametrize(("before", "after"), [((38, 75), (75, 150)), ((19, 38), (38, 75)), ((75, 150), (38, 75))])
def test_resizing_keeps_every_direction_in_place_at_the_seam_and_the_poles(before, after):
    resized = layers.SphericalResize(after)(directions(*before)[None])[0].numpy()
    pixel = 180 / min(before[0], after[0])
    assert angle_between(resized, directions(*after)).max() < pixel / 50


def test_shrinking_does_not_alias():
    stripes = np.tile([0.0, 1.0], (1, 30, 30))[..., None]
    assert np.abs(layers.SphericalResize((6, 12))(stripes).numpy() - 0.5).max() < 0.03


def test_grid_pooling_is_ordinary_on_an_even_grid():
    image = np.random.default_rng(0).normal(size=(2, 6, 12, 3))
    np.testing.assert_array_equal(layers.GridMaxPooling()(image), keras.layers.MaxPooling2D()(image))


@pytest.mark.parametrize("pooling", [layers.GridMaxPooling, layers.SphericalMaxPooling])
def test_75_pools_to_38_and_back_with_no_drift(pooling):
    def there_and_back(image):
        return layers.SphericalResize((75, 75))(pooling()(image)).numpy()

    # Any drift would show as a difference between an image and its mirror.
    image = np.random.default_rng(0).normal(size=(1, 75, 75, 1))
    np.testing.assert_allclose(there_and_back(image[:, ::-1, ::-1])[:, ::-1, ::-1], there_and_back(image), atol=1e-5)


@pytest.mark.parametrize("pooling", [layers.GridMaxPooling, layers.SphericalMaxPooling])
@pytest.mark.parametrize("grid", [(7, 15), (5, 9), (8, 16), (1, 2)])
def test_pooling_loses_no_pixel(pooling, grid):
    dots = np.eye(grid[0] * grid[1]).reshape(1, *grid, -1)
    assert np.all(np.max(pooling()(dots), axis=(1, 2)) == 1)


def test_spherical_pooling_matches_brute_force():
    image = np.random.default_rng(0).normal(size=(2, 11, 23, 2)).astype("float32")
    inside = angle_between(directions(6, 12)[:, :, None, None], directions(11, 23)) <= np.hypot(30, 30) / 2
    expected = np.where(inside[None, ..., None], image[:, None, None], -np.inf).max(axis=(3, 4))
    np.testing.assert_array_equal(layers.SphericalMaxPooling()(image), expected)


def test_a_previous_map_may_have_any_scale_and_an_empty_one_is_uniform():
    maps = np.array([[-1.0, 2, 4], [0, 0, 0]]).reshape(2, 1, 3, 1)
    np.testing.assert_array_equal(np.squeeze(layers.PreviousMap()(maps)), [[0, 0.5, 1], [1, 1, 1]])


ON_JAX = """
import keras, numpy as np, layers
model, inputs = keras.models.load_model("model.keras"), np.load("inputs.npy")
maps = model.predict(inputs, verbose=0)
counts = (inputs[..., :1] > 1).astype("float32")
functions = layers.cc, layers.kl, layers.sim, layers.nss, layers.auc_judd, layers.spherical_mse
np.savez("jax.npz", maps=maps, scores=[function(counts, maps) for function in functions])
assert keras.backend.backend() == "jax"
"""


@pytest.mark.slow
def test_a_saved_model_of_every_spherical_layer_gives_the_same_on_jax(tmp_path):
    model = keras.Sequential(
        [
            keras.Input((9, 18, 3)),
            layers.SphericalCrownConv(20, 41.5, (2, 3), use_bias=False),
            layers.SphericalMaxPooling(),
            layers.SphericalCrownConv(18, 90, (2, 4), bias_initializer="ones"),
            layers.GridMaxPooling(),
            layers.SphericalResize((9, 18)),
            layers.SphericalCrownConv(1, 30, (1, 4)),
            keras.layers.Activation("softplus"),
            layers.PeakNormalization(),
            layers.PreviousMap(0.5),
        ]
    )
    inputs = np.random.default_rng(0).normal(size=(3, 9, 18, 3)).astype("float32")
    model.save(tmp_path / "model.keras")
    np.save(tmp_path / "inputs.npy", inputs)
    assert keras.models.load_model(tmp_path / "model.keras").layers[-1].step == 0.5

    result = run("-c", ON_JAX, cwd=tmp_path, KERAS_BACKEND="jax")
    assert result.returncode == 0, result.stderr
    found, counts = np.load(tmp_path / "jax.npz"), (inputs[..., :1] > 1).astype("float32")
    np.testing.assert_allclose(found["maps"], model(inputs), atol=1e-5)
    functions = layers.cc, layers.kl, layers.sim, layers.nss, layers.auc_judd, layers.spherical_mse
    np.testing.assert_allclose(found["scores"], [function(counts, found["maps"]) for function in functions], atol=1e-4)
