import numpy as np
import pytest
import tensorflow as tf

import layers
from layers.position_pooling import position_weights
from pano360 import glimpses, project
from pano360.coordinates import grid_angles, to_vectors
from pano360.rectilinear import sphere_to_view

K = 5


def maps(seed=0):
    return np.random.default_rng(seed).normal(size=(12, K + 2, K + 2, K * K)).astype("float32")


def test_before_blending_a_window_on_a_glimpse_gives_that_glimpses_score():
    enlarged = maps()
    expected = layers.GaussianPositionPooling()(enlarged[:, 1:-1, 1:-1]).numpy()[:, 0]
    for g, directions in enumerate(glimpses.cell_directions(glimpses.GLIMPSES, K)):
        indices, weights = glimpses.glimpse_taps(*sphere_to_view(directions, *glimpses.GLIMPSES[g], 4 / 3), g, K)
        window = (enlarged.reshape(-1, K * K)[indices] * weights[..., None]).sum(axis=-2)
        assert (window * position_weights(K, 1.0)).sum() == pytest.approx(expected[g], abs=1e-4)


def test_the_glimpses_cover_the_sphere_with_weights_that_sum_to_one():
    borders = to_vectors(np.arange(-180, 180, 45)[:, None], np.arange(-90, 91, 5)).reshape(-1, 3)
    vectors = np.concatenate([borders, to_vectors(*grid_angles(90, 180)).reshape(-1, 3)])
    indices, weights = glimpses.sphere_taps(vectors, K)
    np.testing.assert_allclose(weights.sum(axis=-1), 1)
    assert 0 <= indices.min() <= indices.max() < 12 * 49


def test_the_layer_scores_each_window_from_the_blended_map():
    enlarged = np.concatenate([maps(1), maps(2)])
    found = {name: value.numpy() for name, value in layers.SlidingWindow(0.8)(enlarged).items()}
    assert set(found["views"][0, :, 2]) == {65.5, 90, 110}
    for window in range(0, len(glimpses.WINDOWS), 97):
        indices, weights = glimpses.sphere_taps(glimpses.cell_directions(found["views"][1, [window]], K)[0], K)
        cropped = (maps(2).reshape(-1, K * K)[indices] * weights[..., None]).sum(axis=-2)
        assert found["scores"][1, window] == pytest.approx((cropped * position_weights(K, 0.8)).sum(), abs=1e-4)
    np.testing.assert_array_equal(found["best_view"][1], found["views"][1, found["scores"][1].argmax()])


def test_glimpses_are_the_projected_views_in_order():
    smooth = (127 + 120 * to_vectors(*grid_angles(128, 256))).astype("float32")
    panoramas = np.stack([[smooth, 255 - smooth], [smooth[..., ::-1], smooth / 2]])
    cut = layers.Glimpses(frames=2, size=48, zoom=16 / 14)(panoramas).numpy().reshape(2, 12, 2, 48, 48, 3)
    fov = 2 * np.degrees(np.arctan(16 / 14))
    for index, (yaw, pitch, _) in enumerate(glimpses.GLIMPSES):
        for frames, actual in zip(panoramas, cut[:, index], strict=True):
            expected = tf.image.resize(project(frames, yaw, pitch, fov, size=(192, 144)), (48, 48))
            np.testing.assert_allclose(actual, expected, atol=0.5)


@pytest.mark.parametrize("shape", [(200, 300), (20, 30)])
def test_the_resampler_matches_an_antialiased_resize_of_the_right_frames(shape):
    clip = np.random.default_rng(0).integers(0, 256, (2, 25, *shape, 3), "uint8")
    for frames, picked in ((1, [12]), (4, [3, 9, 15, 21])):
        expected = [tf.image.resize(one[picked], (48, 48), antialias=True) for one in clip]
        np.testing.assert_allclose(layers.ClipResampler(frames, 48)(clip), expected, atol=0.02)
