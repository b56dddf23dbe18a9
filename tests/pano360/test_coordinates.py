import numpy as np
import pytest

from pano360 import coordinates as c

RNG = np.random.default_rng(0)
YAW, PITCH, ROLL = RNG.uniform(-180, 180, 500), RNG.uniform(-89.9, 89.9, 500), RNG.uniform(-180, 180, 500)


def test_wrapped_yaw_is_half_open_and_the_same_direction():
    yaw = np.concatenate([YAW * 7, [180, -180, 540, -180 - 1e-14, np.nextafter(180, 0)]])
    wrapped = c.wrap_yaw(yaw)
    assert ((wrapped >= -180) & (wrapped < 180)).all()
    np.testing.assert_allclose(c.to_vectors(wrapped, 0), c.to_vectors(yaw, 0), atol=1e-12)


def test_axes_are_right_up_forward():
    np.testing.assert_allclose(c.to_vectors([90, 0, 0], [0, 90, 0]), np.eye(3), atol=1e-12)


def test_angles_survive_vectors_of_any_length():
    np.testing.assert_allclose(c.to_angles(3 * c.to_vectors(YAW, PITCH)), (YAW, PITCH), atol=1e-9)


def test_angle_between_is_exact_for_tiny_and_opposite_angles():
    angles = np.array([1e-7, 30, 180])
    np.testing.assert_allclose(c.angle_between(c.to_vectors(0, 0), c.to_vectors(angles, 0)), angles)


def test_rotation_is_proper_and_points_the_camera():
    matrices = c.rotation(YAW, PITCH, ROLL)
    np.testing.assert_allclose(matrices @ matrices.swapaxes(1, 2), np.tile(np.eye(3), (500, 1, 1)), atol=1e-12)
    np.testing.assert_allclose(np.linalg.det(matrices), 1)
    np.testing.assert_allclose(matrices[..., 2], c.to_vectors(YAW, PITCH), atol=1e-12)


def test_a_clockwise_roll_tips_the_top_to_the_right():
    np.testing.assert_allclose(c.rotation(0, 0, 90)[:, 1], [1, 0, 0], atol=1e-12)


def test_orientation_gives_the_same_matrix_back_even_at_a_pole():
    np.testing.assert_allclose(c.to_orientation(c.rotation(YAW, PITCH, ROLL)), (YAW, PITCH, ROLL), atol=1e-9)
    at_poles = c.rotation([30, -100], [90, -90], [10, 0])
    np.testing.assert_allclose(c.rotation(*c.to_orientation(at_poles)), at_poles, atol=1e-9)


def test_a_fitted_rotation_ignores_movers_and_what_has_no_weight():
    before, turn = c.to_vectors(YAW, PITCH), c.rotation(3, -2, 1)
    after, weights = before @ turn.T, np.ones(500)
    after[:60] = before[:60] @ c.rotation(-8, 0).T
    after[200:], weights[200:] = before[200:], 0
    np.testing.assert_allclose(c.fit_rotation(before, after, weights), turn, atol=1e-4)


def test_pixel_centres_have_whole_coordinates():
    columns, rows = c.to_pixels(*c.grid_angles(5, 12), 5, 12)
    np.testing.assert_allclose(columns[0], np.arange(12), atol=1e-12)
    np.testing.assert_allclose(rows[:, 0], np.arange(5), atol=1e-12)


def test_cell_areas_give_a_cap_its_share():
    areas = c.cell_areas(6, 12)
    assert areas.sum() == pytest.approx(1)
    assert areas[:2].sum() == pytest.approx(0.25)


def test_taps_interpolate_everywhere_including_seam_and_poles():
    vectors = c.to_vectors([*YAW, -180, 10, 10], [*PITCH, 0, 90, -89.5])
    indices, weights = c.panorama_taps(vectors, 64, 128)
    field = c.to_vectors(*c.grid_angles(64, 128)).reshape(-1, 3)
    np.testing.assert_allclose((field[indices] * weights[..., None]).sum(axis=1), vectors, atol=1e-3)
