import subprocess
import sys

import numpy as np
import py360convert
import pytest
from support.videos import compass, difference, direction, scene, v360

import pano360
from pano360.coordinates import angle_between, panorama_taps, rotation, to_angles, to_pixels, to_vectors
from pano360.errors import InputError
from pano360.layouts import Layout
from pano360.rectilinear import View, cell_centres, view_to_sphere
from pano360.sampling import PixelMap, view_locator

DIRECTIONS = [(0, 0), (40, -25), (-180, 0), (175, 30), (0, 90), (-70, -90), (120, 80)]
SIZES = [(160, 120), (160, 90), (90, 160)]


def rays(view, size):
    x, y = cell_centres(size[0])[None], cell_centres(size[1])[:, None]
    return view_to_sphere(x, y, view.yaw, view.pitch, view.fov, size[0] / size[1])


def vertical_fov(fov, width, height):
    return np.degrees(2 * np.arctan(np.tan(np.radians(fov / 2)) * height / width))


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize(("yaw", "pitch"), DIRECTIONS)
def test_matches_py360convert(yaw, pitch, size):
    # py360convert puts the outer pixels' centres, not their edges, at the field of view.
    (width, height), image = size, scene((1024, 512))
    fov = vertical_fov(80, width, width - 1), vertical_fov(80, width, height - 1)
    expected = py360convert.e2p(image, fov, yaw, pitch, (height, width))
    assert np.abs(pano360.project(image, yaw, pitch, 80, size).astype(int) - expected).max() <= 2


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize(("yaw", "pitch"), DIRECTIONS)
def test_matches_v360(yaw, pitch, size):
    image = scene((1024, 512))
    options = f"e:flat:yaw={yaw}:pitch={pitch}:h_fov=80:v_fov={vertical_fov(80, *size)}:w={size[0]}:h={size[1]}"
    expected = v360(image, options)
    assert difference(pano360.project(image, yaw, pitch, 80, size), expected) < 1
    assert difference(pano360.project(image, yaw, pitch - 2, 80, size), expected) > 1


@pytest.mark.parametrize(("yaw", "pitch", "roll"), [(0, 0, 20), (175, 30, -35), (-70, -60, 120)])
def test_roll_matches_v360_and_is_undone(yaw, pitch, roll):
    image, size = scene((1024, 512)), (160, 90)
    angles = f"yaw={yaw}:pitch={pitch}:roll={roll}"
    expected = v360(image, f"e:flat:{angles}:h_fov=80:v_fov={vertical_fov(80, *size)}:w=160:h=90")
    assert difference(pano360.project(image, yaw, pitch, 80, size, roll), expected) < 1
    assert difference(pano360.project(image, yaw, pitch, 80, size, -roll), expected) > 5
    panorama, mask = pano360.unproject(expected, yaw, pitch, 80, (256, 128), roll)
    assert difference(panorama[mask], scene()[mask]) < 1.5
    corner = view_to_sphere(0.9, -0.9, yaw, pitch, 80, 16 / 9, roll)
    column, row = np.rint(to_pixels(*to_angles(corner), 512, 1024)).astype(int)
    assert difference(image[row, column], expected[4, 152]) < 3


@pytest.mark.parametrize(("yaw", "pitch"), DIRECTIONS)
def test_columns_wrap_and_rows_cross_the_poles(yaw, pitch):
    image = np.random.default_rng(0).random((16, 32), np.float32)
    indices, weights = panorama_taps(rays(View(yaw, pitch, 60), (66, 50)), 16, 32)
    expected = (image.ravel()[indices] * weights).sum(axis=-1)
    np.testing.assert_allclose(pano360.project(image, yaw, pitch, 60, (66, 50)), expected, atol=0.08)


def test_the_fast_map_is_within_a_quarter_pixel_for_any_view():
    rng = np.random.default_rng(2)
    for _ in range(40):
        view = View(rng.uniform(-180, 180), np.clip(rng.uniform(-110, 110), -90, 90), rng.uniform(10, 170))
        size, height = tuple(rng.integers(1, 400, 2).tolist()), int(rng.choice([256, 1920, 8192]))
        fast = PixelMap(view_locator(Layout(), (2 * height, height), view, size, size[0] / size[1]), size)
        columns, rows = to_pixels(*to_angles(rays(view, size)), height, 2 * height)
        assert np.hypot((fast.columns - columns + height) % (2 * height) - height, fast.rows - rows).max() < 0.25


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int64, np.float32, np.float64])
@pytest.mark.parametrize("channels", [(), (1,), (2,), (3,), (7,)])
def test_keeps_type_and_channels(dtype, channels):
    view = pano360.project(np.full((8, 16, *channels), 9, dtype), 10, 89, 90, (6, 4))
    assert view.shape == (4, 6, *channels) and view.dtype == dtype
    np.testing.assert_allclose(view, 9, rtol=1e-6)


def test_a_stack_is_its_frames():
    stack = np.stack([scene(seed=0), scene(seed=1)])
    expected = [pano360.project(frame, 170, 10, 90, (40, 30)) for frame in stack]
    np.testing.assert_array_equal(pano360.project(stack, 170, 10, 90, (40, 30)), expected)


@pytest.mark.parametrize(("yaw", "pitch"), DIRECTIONS)
def test_unproject_puts_a_view_back(yaw, pitch):
    view = pano360.project(scene(), yaw, pitch, 90, (200, 150))
    panorama, mask = pano360.unproject(view, yaw, pitch, 90, (256, 128))
    assert 0.05 < mask.mean() < 0.3 and not panorama[~mask].any()
    assert difference(panorama[mask], scene()[mask]) < 1


def test_rotate():
    assert difference(pano360.rotate(scene(), 90), np.roll(scene(), -64, axis=1)) < 0.01
    turned = pano360.rotate(compass(), 30, 40, 50)
    seen = direction(pano360.project(turned, 90, 0, 30, (32, 32)))
    assert angle_between(seen, rotation(30, 40, 50) @ to_vectors(90, 0)) < 1


@pytest.mark.parametrize("view", [(0, 0, 180, (8, 8)), (0, 0, 0, (8, 8)), (np.nan, 0, 90, (8, 8)), (0, 0, 90, (0, 8))])
def test_refuses_impossible_views(view):
    with pytest.raises(InputError):
        pano360.project(scene(), *view)


def test_geometry_and_plans_load_no_media_library():
    code = (
        "import sys, pano360, pano360.coordinates, pano360.layouts, pano360.shapes; pano360.Plan, pano360.View;"
        "assert not {'av', 'cv2'} & set(sys.modules); pano360.render; assert 'tensorflow' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
