import cv2
import numpy as np
import pytest

import layers
from pano360.coordinates import angle_between, cell_areas, grid_angles, rotation, to_vectors
from pano360.projection import rotate

FINE = (288, 576)
RANDOM = np.random.default_rng(0)
WORLD = sum(cv2.resize(RANDOM.normal(0, 20, (n, 2 * n)), FINE[::-1], interpolation=cv2.INTER_CUBIC) for n in (9, 30))
ROTATION, FLOW = layers.CameraRotation.for_rows(72), layers.SphericalFlow()


def within(yaw, radius, grid):
    return angle_between(to_vectors(*grid_angles(*grid)), to_vectors(yaw, 0)) < radius


def frame(ball_yaw, turn=(0, 0, 0), gain=1.0):
    """A textured world with a bright ball in it, from a turned camera."""
    world = np.where(within(ball_yaw, 12, FINE), 250, WORLD + 110).astype("float32")
    return gain * cv2.resize(rotate(world, *turn), (144, 72), interpolation=cv2.INTER_AREA)[None, ..., None]


@pytest.mark.parametrize("turn", [(0, 0, 0), (7, -4, 5), (-130, 9, -8)])
def test_the_cameras_rotation_is_found_despite_a_mover_and_a_fade(turn):
    found = ROTATION(frame(0), frame(15, turn, gain=0.8))
    np.testing.assert_allclose(found[0], rotation(*turn), atol=np.radians(0.3))


def test_a_blank_sphere_does_not_turn():
    blank = np.full((1, 72, 144, 1), 90, "float32")
    np.testing.assert_allclose(ROTATION(blank, blank)[0], np.eye(3), atol=1e-6)


@pytest.mark.parametrize("turn", [(0, 0, 0), (20, 0, 6)])
def test_only_the_ball_moves_whatever_the_camera_does_even_across_the_seam(turn):
    start = 172 + turn[0]
    before, after = frame(start), frame(start + 15, turn)
    matrices = ROTATION(before, after)
    flow, on_ball, apart = FLOW(before, after, matrices), within(187, 10, (36, 72)), ~within(180, 45, (36, 72))
    speed = np.asarray(flow["motion"])[0, ..., 0]
    assert 10 < speed[on_ball].max() < 18
    assert speed[apart].mean() < 0.3

    carried = layers.SphericalWarp()(within(start, 12, (36, 72))[None, ..., None].astype("float32"), flow["origins"])
    assert np.asarray(carried)[0, on_ball].mean() > 0.8

    change = np.asarray(layers.SphericalChange()(before, after, matrices))[0, ..., 0]
    assert change[within(180, 15, (72, 144))].mean() > 0.5
    assert change[~within(180, 45, (72, 144))].mean() < 0.02


def test_dynamics_passes_a_first_frame_and_then_joins_cues_motion_and_memory():
    ones, motion = np.ones((1, 12, 24, 1), "float32"), np.zeros((1, 12, 24, 2), "float32")
    still = np.concatenate([ones, 0 * ones], axis=-1)
    still[0, 6, 3, 1], motion[0, 6, 12, 0] = 1, 0.9
    first, previous = (RANDOM.uniform(1, 2, ones.shape).astype("float32") for _ in range(2))
    dynamics = layers.GazeDynamics()
    dynamics(still, first, ones)
    gains = np.zeros((5, 2))
    gains[0, 0], gains[1, 1] = np.log(3), 1
    dynamics.set_weights([gains, np.zeros(2), np.array(np.log(1 / 3))])

    def scaled(maps):
        return maps / np.sum(maps[0, ..., 0] * cell_areas(12, 24))

    np.testing.assert_allclose(dynamics(still, first, ones, motion), scaled(first), rtol=1e-5)
    current = ones.copy()
    current[0, 6, 3], current[0, 5:8, 11:14] = (3 + 1) / 2, (1 + 2) / 2
    expected = 0.75 * scaled(current) + 0.25 * scaled(previous)
    np.testing.assert_allclose(dynamics(still, first, previous, motion), expected, rtol=1e-4)
