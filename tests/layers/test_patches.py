import numpy as np
import pytest

import layers
from pano360.coordinates import angle_between, grid_angles, to_vectors
from pano360.errors import InputError

AROUND, PATCH = 24, 4


def through_tokens(panorama):
    """The grid of a network whose token is its patch's mean colour."""
    patches, _ = layers.SphericalPatches(AROUND, 4, PATCH)(panorama[None].astype("float32"))
    tokens = np.reshape(patches, (1, -1, PATCH * PATCH, 3)).mean(axis=2)
    return np.asarray(layers.SphericalTokenGrid(AROUND, 4)(tokens))[0]


def test_each_token_comes_back_to_where_its_patch_was_cut():
    found = through_tokens(to_vectors(*grid_angles(48, 96)))
    assert angle_between(found, to_vectors(*grid_angles(12, 24))).max() < 2.5


def test_patches_keep_about_their_area_up_to_the_poles():
    patches, places = layers.SphericalPatches(72, 4, 1)(np.zeros((1, 36, 72, 3), "float32"))
    rows, counts = np.unique(np.asarray(places)[0, :, 0], return_counts=True)
    widths = np.sin(np.pi * rows) * 80 / counts
    assert patches.shape[1] == 2000
    assert np.all((widths[2:-2] > 0.7) & (widths[2:-2] < 1.42))


def test_the_two_copies_of_the_seam_fade_into_each_other():
    _, places = layers.SphericalPatches(AROUND, 4, PATCH)(np.zeros((1, 48, 96, 3), "float32"))
    across = np.asarray(layers.SphericalTokenGrid(AROUND, 4)(places))[0, 6, :, 1]
    # Without the fade, the place across would jump by 0.72 at the seam.
    assert np.abs(across - np.roll(across, 1)).max() < 0.07


def test_sizes_that_do_not_divide_are_refused():
    with pytest.raises(InputError, match="multiples of 4"):
        layers.SphericalPatches(30, 4, 14)
    with pytest.raises(InputError, match="not whole patches"):
        layers.FlatPatches(14)(np.zeros((1, 28, 30, 3), "float32"))


def test_a_subject_is_weighed_by_its_head_and_scenery_by_its_own_height():
    pitch = grid_angles(18, 1)[1][..., None] * np.ones((1, 18, 2, 1))
    is_subject = np.array([[0], [1]]) * np.ones_like(pitch)
    subjects = np.concatenate([is_subject, 30 - pitch], axis=-1)
    found = np.asarray(layers.SubjectPrior(20, 40)(np.ones_like(pitch), subjects))[0, ..., 0]
    np.testing.assert_allclose(found[:, 0], 1 / np.cosh(pitch[0, :, 0, 0] / 20), rtol=1e-4)
    np.testing.assert_allclose(found[:, 1], 1 / np.cosh(30 / 40), rtol=1e-4)


def test_sphere_windows_find_the_view_that_has_a_thing_in_the_place_that_suits_it():
    maps = np.zeros((1, 36, 72, 9), "float32")
    # Channel 0 is the top left of nine cells, whose middle lies 34 degrees left of a view's and 23 above it.
    maps[0, ..., 0] = np.exp(-((angle_between(to_vectors(*grid_angles(36, 72)), to_vectors(156, 23)) / 10) ** 2))
    found = layers.SphereWindows(0.3, 18)(maps)
    np.testing.assert_array_equal(found["views"][0][np.argmax(found["scores"][0])], (-170, 0, 90))
