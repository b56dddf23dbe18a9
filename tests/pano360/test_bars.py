"""Black bars are cut off a sphere and prove nothing about a flat picture. Black parts of a sphere stay."""

import cv2
import numpy as np
import pytest
from support.spheres import SPHERE, assert_shows, clip
from support.videos import difference, flat_scene, make_picture, make_video, read_frames, sphere_tag

from pano360 import Keyframe, Plan, Shot, project, render
from pano360.errors import InputError
from pano360.source import open_flat, open_source
from tfrecords.gaze import ready_maps
from tfrecords.gaze.options import GazeOptions
from tfrecords.triplets.footage import Footage, FootageOptions

LETTERBOX = (16, 16)


def framed(image, rows=(0, 0), columns=(0, 0), level=0):
    return np.pad(image, (rows, columns, (0, 0)), constant_values=level)


def painted(top, bottom):
    """The sphere, black within these many degrees of its poles."""
    image = SPHERE.copy()
    image[: top * 256 // 180] = image[256 - bottom * 256 // 180 :] = 0
    return image


def under_a_night_sky(image):
    """A picture that fades to black towards its top."""
    return (image * np.linspace(-0.6, 2, len(image)).clip(0, 1)[:, None, None]).astype(np.uint8)


BARRED = {
    "letterbox": framed(SPHERE, LETTERBOX),
    "grey-letterbox": framed(SPHERE, LETTERBOX, level=16),
    "pillarbox": framed(SPHERE, columns=(44, 44)),
    "all-round": framed(SPHERE, (20, 20), (40, 40)),
    "top-bottom-pillarbox": framed(np.vstack([SPHERE, SPHERE]), columns=(200, 200)),
}


@pytest.mark.parametrize("tag", [None, sphere_tag()], ids=["untagged", "tagged"])
@pytest.mark.parametrize("name", BARRED)
def test_a_sphere_is_shown_without_its_bars(tmp_path, name, tag):
    source = open_source(clip(tmp_path, BARRED[name], tag=tag))
    assert source.size == (512, 256)
    assert_shows(source, SPHERE, tmp_path, [(180, 80), (0, -80)])
    with pytest.raises(InputError, match="360 footage"):
        open_flat(source.path)


@pytest.mark.parametrize("columns", [(4, 4), (1, 1), (0, 2)])
def test_a_black_line_does_not_show_in_a_view_of_the_seam(tmp_path, columns):
    source = open_source(clip(tmp_path, framed(SPHERE, columns=columns)))
    plan = Plan(source.path, [Shot(0, 0.1, (Keyframe(0, 180, 0, 40),))], "4:3", source.layout)
    view = read_frames(render(plan, tmp_path / "out.mp4", size=(160, 120)))[0]
    errors = np.abs(view.astype(float) - project(SPHERE, 180, 0, 40, (160, 120))).mean(axis=(0, 2))
    assert errors.max() < 6


def test_bars_are_cut_from_a_still_and_from_a_turned_video(tmp_path):
    image = BARRED["letterbox"]
    still = open_source(make_picture(tmp_path / "a.png", image))
    assert np.array_equal(still.picture(), SPHERE)
    plan = Plan(still.path, [Shot(0, 1, (Keyframe(0, 0, 80, 90),))], "1:1", still.layout)
    view = cv2.imread(str(render(plan, tmp_path / "view.png", size=(160, 160))), cv2.IMREAD_COLOR_RGB)
    assert difference(view, project(SPHERE, 0, 80, 90, (160, 160))) < 1
    assert_shows(open_source(clip(tmp_path, np.rot90(image, -1), rotation=90)), SPHERE, tmp_path)


@pytest.mark.parametrize("opening", ["black", "title"])
def test_the_opening_frame_and_a_logo_do_not_hide_the_bars(tmp_path, opening):
    image = BARRED["letterbox"].copy()
    image[-12:-4, 420:480] = 255
    first = flat_scene((512, 288)) * (opening == "title")
    assert open_source(make_video(tmp_path / "a.mp4", [first] + [image] * 9)).track.size == (512, 256)


def test_a_bar_above_a_night_sky_is_as_wide_as_its_twin(tmp_path):
    night = under_a_night_sky(SPHERE)
    assert_shows(open_source(clip(tmp_path, framed(night, LETTERBOX))), night, tmp_path)


@pytest.mark.parametrize("size", [(512, 256), (512, 288)], ids=["2:1", "16:9"])
@pytest.mark.parametrize(
    "image",
    [painted(0, 20), painted(20, 20), under_a_night_sky(SPHERE), under_a_night_sky(painted(0, 10))],
    ids=["nadir-patch", "two-patches", "night-sky", "night-sky-and-patch"],
)
def test_a_patch_or_a_night_sky_is_not_a_bar(tmp_path, image, size):
    source = open_source(clip(tmp_path, cv2.resize(image, size)))
    assert source.track.size == size
    assert difference(source.picture(0, (512, 256)), image) < 3


def test_half_a_sphere_padded_to_a_whole_one_keeps_its_place(tmp_path):
    image = framed(SPHERE[:, 128:384], columns=(128, 128))
    assert_shows(open_source(clip(tmp_path, image, tag=sphere_tag())), image, tmp_path)
    assert_shows(open_source(clip(tmp_path, image), "180"), image, tmp_path)
    most = framed(SPHERE[:, 28:-28], columns=(28, 28))  # What is lit happens to be 16:9.
    assert open_source(clip(tmp_path, most, tag=sphere_tag())).track.size == (512, 256)


@pytest.mark.parametrize("level", [0, 16, 255])
@pytest.mark.parametrize("width", [108, 256, 340], ids=["9:16", "4:3", "16:9"])
def test_a_flat_picture_with_side_bars_is_refused(tmp_path, width, level):
    bar = (384 - width) // 2
    path = make_picture(tmp_path / "a.jpg", framed(flat_scene((width, 192)), columns=(bar, bar), level=level))
    with pytest.raises(InputError, match="--layout"):
        open_source(path)
    assert open_flat(path).size == (384, 192)


def test_records_of_a_letterboxed_sphere_are_those_of_the_sphere(tmp_path):
    def records(folder, image):
        folder.mkdir()
        make_picture(folder / "a.png", image)
        return list(Footage.open(str(folder), "a.png", "panoramas", FootageOptions(views=2)).records([]))

    np.testing.assert_equal(records(tmp_path / "barred", BARRED["letterbox"]), records(tmp_path / "plain", SPHERE))


def test_a_ready_map_fits_a_letterboxed_sphere_with_or_without_the_bars(tmp_path):
    heat = np.zeros_like(SPHERE)
    heat[20:40, 100:130] = 255
    for folder in "images", "maps":
        (tmp_path / folder).mkdir()
    for name, stored in ("a.png", heat), ("b.png", framed(heat, LETTERBOX)):
        make_picture(tmp_path / "images" / name, BARRED["letterbox"])
        make_picture(tmp_path / "maps" / name, stored)
    plain, barred = (next(stimulus.frames()) for stimulus in ready_maps.stimuli(tmp_path, GazeOptions()))
    np.testing.assert_array_equal(barred.truth((64, 128)), plain.truth((64, 128)))
