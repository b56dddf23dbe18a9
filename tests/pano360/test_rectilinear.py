import numpy as np
import pytest

from pano360.coordinates import angle_between, to_angles, to_vectors
from pano360.rectilinear import cell_centres, sphere_to_view, view_to_sphere


@pytest.mark.parametrize("aspect", [4 / 3, 16 / 9, 9 / 16])
def test_the_inverse_recovers_places_in_any_view(aspect):
    rng = np.random.default_rng(1)
    x, y = rng.uniform(-1, 1, (2, 500))
    view = rng.uniform(-180, 180, 500), rng.uniform(-90, 90, 500), rng.uniform(5, 170, 500)
    np.testing.assert_allclose(sphere_to_view(view_to_sphere(x, y, *view, aspect), *view, aspect), (x, y), atol=1e-9)


def test_fov_is_horizontal():
    left, right = view_to_sphere(np.array([-1, 1]), 0, 170, 40, 100, 9 / 16)
    assert angle_between(left, right) == pytest.approx(100)


def test_x_runs_right_and_y_runs_down():
    yaw, pitch = to_angles(view_to_sphere(np.array([1, 0]), np.array([0, 1]), 0, 0, 90, 1))
    np.testing.assert_allclose([yaw, pitch], [[45, 0], [0, -45]], atol=1e-9)


def test_what_is_behind_the_camera_is_in_no_view():
    assert np.isinf(sphere_to_view(to_vectors(170, 0), 0, 0, 120, 1)).all()


def test_cell_centres():
    np.testing.assert_allclose(cell_centres(4), [-0.75, -0.25, 0.25, 0.75])
