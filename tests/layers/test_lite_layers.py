import numpy as np
import pytest

import layers
from pano360 import glimpses
from pano360.coordinates import cell_areas, to_angles
from pano360.errors import InputError

RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(("kernel", "strides", "squeezed"), [(3, 2, 4), (5, 2, 0), (5, 1, 4)])
def test_a_wrapped_block_is_the_plain_one_on_a_picture_that_repeats(kernel, strides, squeezed):
    x = RANDOM.normal(size=(2, 6, 8, 4)).astype("float32")
    wrapped, plain = (layers.InvertedResidual(6, 4, kernel, strides, squeezed, True, wrap) for wrap in (True, False))
    wrapped.build(x.shape)
    plain.build(x.shape)
    wrapped.set_weights([RANDOM.normal(0, 0.4, weight.shape) for weight in wrapped.weights])
    plain.set_weights(wrapped.get_weights())
    # With many repeats, the two ends hardly change the gate's means.
    expected = np.asarray(plain(np.tile(x, (1, 1, 2000, 1))))[:, :, 8 // strides : 16 // strides]
    np.testing.assert_allclose(wrapped(x), expected, atol=2e-3)


def test_the_view_prior_weighs_each_cell_by_its_own_pitch():
    views = np.array([(30, 0, 90), (0, -50, 90), (-100, 80, 110)], "float32")
    prior, maps = layers.ViewPrior(20, 25), np.ones((3, 5, 5, 2), "float32")
    pitches = to_angles(glimpses.cell_directions(views, 5))[1]
    expected = np.array([1, 1, np.exp(-0.32)])[:, None, None] / np.cosh(pitches / 20)
    np.testing.assert_allclose(np.asarray(prior(maps, views=views))[..., 1], expected, atol=1e-4)
    np.testing.assert_array_equal(prior(maps), maps)


def test_the_sliding_window_applies_the_same_prior():
    maps = np.ones((len(glimpses.WINDOWS), 6, 6, 36), "float32")
    direct = layers.GaussianPositionPooling()(layers.ViewPrior(20, 25)(maps, views=glimpses.WINDOWS))
    found = layers.SlidingWindow(prior=(20, 25))(np.ones((12, 8, 8, 36), "float32"))
    np.testing.assert_allclose(found["scores"][0], np.asarray(direct)[:, 0], rtol=1e-3)


def test_the_equator_prior_is_a_sech_of_pitch():
    rows = np.asarray(layers.EquatorPrior(15)(np.ones((1, 6, 4, 1), "float32")))[0, :, 2, 0]
    np.testing.assert_allclose(rows, 1 / np.cosh([5, 3, 1, 1, 3, 5]), rtol=1e-5)


def test_movement_is_a_change_and_a_fade_or_noise_is_not():
    still = RANDOM.uniform(40, 200, (16, 16, 3))
    moved = still.copy()
    moved[3, 5] = 255
    clips = [(still, moved, still), (still, 0.6 * still, 0.2 * still), (still, still + RANDOM.uniform(-2, 2), still)]
    change = np.array(layers.FrameChange()(np.array(clips, "float32")))[..., 0]
    assert change[0, 3, 5] == 1
    change[0, 3, 5] = 0
    assert change.max() < 0.01


def test_maps_blend_by_mass_and_a_uniform_one_marks_the_start():
    current, previous = np.zeros((2, 1, 8, 16, 1), "float32")
    current[0, 3, 2], previous[0, 0, 9] = 7, 1
    blend, areas = layers.MapBlend(0.6, 4), cell_areas(8, 16)
    masses = np.asarray(blend(current, previous))[0, ..., 0] * areas
    np.testing.assert_allclose([masses[3, 2], masses[0, 9]], [0.4, 0.6], rtol=1e-5)
    np.testing.assert_allclose(np.asarray(blend(current, np.ones_like(current)))[0, 3, 2] * areas[3, 2], 1, rtol=1e-5)


def test_motion_counts_against_the_rest_of_the_sphere():
    flat, blend = np.ones((1, 8, 16, 1), "float32"), layers.MapBlend(0, 4)
    previous, change = RANDOM.random(flat.shape, "float32"), np.zeros_like(flat)
    change[0, 4, 4] = 1
    alone, with_camera = (np.asarray(blend(flat, previous, np.maximum(change, rest))) for rest in (0, 0.7))
    assert alone[0, 4, 4] > 4 * alone[0, 4, 10]
    assert with_camera[0, 4, 4] < 1.2 * with_camera[0, 4, 10]


@pytest.mark.parametrize("make", [lambda: layers.MapBlend(1, 0), lambda: layers.EquatorPrior(0)])
def test_settings_that_would_give_no_map_are_refused(make):
    with pytest.raises(InputError):
        make()


def test_liveliness_finds_a_mover_and_ignores_a_pan():
    scene = np.kron(RANDOM.uniform(0, 255, (16, 16, 1)), np.ones((2, 2, 3)))
    moved = scene.copy()
    moved[8:16, 16:24] = scene[8:16, 16:24][::-1, ::-1]
    clips = [(scene, moved, scene), [np.roll(scene, 5 * step, axis=1) for step in range(3)], (scene,) * 3]
    mover, pan, still = np.asarray(layers.Liveliness(8)(np.array(clips, "float32")))[..., 0]
    assert np.argwhere(mover > 0.01).tolist() == [[row, column] for row in (0, 1) for column in (1, 2, 3)]
    assert pan.max() < 0.3 * mover.max()
    assert not still.any()
    crowded = np.array([clips[1], clips[2]], "float32")
    assert np.asarray(layers.Liveliness(8)(crowded, together=2))[0].max() > 3 * pan.max() + 0.5


def test_sharpness_tells_detail_from_blur_and_black():
    wave = 100 + 80 * np.sin(np.arange(32) / 4)[:, None, None] * np.ones((32, 32, 3))
    pictures = np.array([np.where(wave > 100, 180, 20), wave, RANDOM.uniform(0, 1.5, wave.shape)], "float32")
    sharp, blurred, black = np.asarray(layers.Sharpness(16)(pictures))
    assert sharp.min() > 0.99
    assert blurred.max() < 0.3
    assert black.max() < 0.05


def test_sharpness_both_ways_finds_no_detail_in_a_seam_or_a_bar():
    seam = np.zeros((32, 32, 3), "float32")
    seam[:, 7:] = 200
    pictures = np.array([seam, seam.swapaxes(0, 1), np.minimum(seam, seam.swapaxes(0, 1))])
    plain, both = (np.asarray(layers.Sharpness(32, both_ways)(pictures)).ravel() for both_ways in (False, True))
    np.testing.assert_allclose(plain, 1)
    np.testing.assert_allclose(both, [0, 0, 1], atol=0.01)
