import cv2
import numpy as np
import pytest
from support.spheres import SPHERE, assert_shows, clip
from support.videos import difference, flat_scene, make_picture, make_video, sphere_tag, v360

from pano360 import rotate
from pano360.errors import InputError
from pano360.layouts import Coverage, Layout
from pano360.source import open_flat, open_source

OTHER_EYE = np.roll(SPHERE, 3, axis=1)
CUBE = v360(SPHERE, "e:c3x2:w=384:h=256")
EAC = v360(SPHERE, "e:eac:w=448:h=252")
HALF = SPHERE[:, 128:384]
STORED = {
    "equirectangular": cv2.resize(SPHERE, (448, 252), interpolation=cv2.INTER_AREA),
    "top-bottom": np.vstack([SPHERE, OTHER_EYE]),
    "side-by-side": np.hstack([SPHERE, OTHER_EYE]),
    "cubemap": CUBE,
    "eac": EAC,
    "eac-top-bottom": np.vstack([EAC, EAC]),
    "eac-side-by-side": np.hstack([EAC, EAC]),
}


@pytest.mark.parametrize("name", STORED)
def test_an_untagged_layout_is_recognised(tmp_path, name):
    source = open_source(clip(tmp_path, STORED[name]))
    assert source.layout == name and source.coverage.is_full
    assert_shows(source, SPHERE, tmp_path)
    with pytest.raises(InputError, match="looks like 360"):
        open_flat(source.path)


@pytest.mark.parametrize(("mode", "name"), [(1, "top-bottom"), (2, "side-by-side")])
def test_the_stereo_tag_is_believed(tmp_path, mode, name):
    image = np.concatenate([SPHERE, SPHERE * 0], axis=mode - 1)
    source = open_source(clip(tmp_path, image, tag=sphere_tag(stereo=mode)))
    assert source.layout == name
    assert_shows(source, SPHERE, tmp_path)


def test_a_lost_stereo_tag_is_noticed(tmp_path):
    assert open_source(clip(tmp_path, STORED["top-bottom"], tag=sphere_tag())).layout == "top-bottom"


@pytest.mark.parametrize("turns", ["000000", "002200"], ids=["v360", "specification"])
def test_a_tagged_cube_with_padding_in_either_convention(tmp_path, turns):
    image = v360(SPHERE, f"e:c3x2:w=384:h=256:out_frot={turns}:fout_pad=8")
    assert_shows(open_source(clip(tmp_path, image, tag=sphere_tag("cbmp", padding=4))), SPHERE, tmp_path)


def test_a_cube_in_another_order_needs_its_order(tmp_path):
    path = clip(tmp_path, v360(SPHERE, "e:c3x2:w=384:h=256:out_forder=fudblr"))
    with pytest.raises(InputError, match="--layout"):
        open_source(path)
    assert_shows(open_source(path, "cubemap-fudblr"), SPHERE, tmp_path)


def test_vr180(tmp_path):
    expected = np.pad(HALF, ((0, 0), (128, 128), (0, 0)))
    pair = np.hstack([HALF, OTHER_EYE[:, 128:384]])
    tagged = open_source(clip(tmp_path, pair, tag=sphere_tag(stereo=2, left=0.25, right=0.25)))
    assert (tagged.layout, tagged.size, tagged.coverage) == ("180-side-by-side", (512, 256), Coverage(-90, 90))
    assert_shows(tagged, expected, tmp_path, [(0, 0), (80, 10)])
    with pytest.raises(InputError, match="--layout 180-side-by-side"):
        open_source(clip(tmp_path, pair))
    assert_shows(open_source(clip(tmp_path, pair), "180-side-by-side"), expected, tmp_path, [(-70, 0)])


def test_a_crop_keeps_its_place_from_the_tag(tmp_path):
    expected = SPHERE.copy()
    expected[:32] = expected[192:] = 0
    source = open_source(clip(tmp_path, SPHERE[32:192], tag=sphere_tag(top=1 / 8, bottom=1 / 4)))
    assert (source.layout, source.coverage) == ("cropped-360x112", Coverage(bottom=-45, top=67.5))
    assert_shows(source, expected, tmp_path, [(180, 0), (0, -40)])


def test_photo_sphere_fields(tmp_path):
    fields = {"ProjectionType": "equirectangular", "FullPanoWidthPixels": 1024, "FullPanoHeightPixels": 512}
    area = {"Left": 256, "Top": 128, "ImageWidth": 640, "ImageHeight": 256}
    fields |= {f"CroppedArea{name}Pixels": value for name, value in area.items()}
    source = open_source(make_picture(tmp_path / "a.jpg", SPHERE[64:192, 128:448], fields))
    assert source.coverage == Coverage(-90, 135, -45, 45)
    assert difference(source.picture()[64:192, 128:448], SPHERE[64:192, 128:448]) < 2
    tilted = {"ProjectionType": "equirectangular", "PosePitchDegrees": 10, "PoseRollDegrees": -5.5}
    source = open_source(make_picture(tmp_path / "b.jpg", rotate(SPHERE, 0, 10, -5.5), tilted))
    assert difference(source.picture(), SPHERE) < 2
    assert open_flat(make_picture(tmp_path / "stale.jpg", flat_scene(), fields)).layout == "flat"


def test_the_users_layout_overrides_the_tag(tmp_path):
    path = clip(tmp_path, SPHERE, tag=sphere_tag(stereo=1, left=0.25, right=0.25))
    assert_shows(open_source(path, "equirectangular"), SPHERE, tmp_path)


def test_a_mesh_is_refused_unless_it_holds_eac(tmp_path):
    with pytest.raises(InputError, match="mesh"):
        open_source(clip(tmp_path, SPHERE, tag=sphere_tag("mshp")))
    assert open_source(clip(tmp_path, EAC, tag=sphere_tag("mshp"))).layout == "eac"


@pytest.mark.parametrize("tag", [None, sphere_tag("mshp", stereo=2)], ids=["untagged", "mesh"])
@pytest.mark.parametrize("name", [None, "eac-side-by-side"])
def test_youtubes_stereo_eac_has_its_eyes_on_their_sides(tmp_path, tag, name):
    eyes = [v360(eye, "e:eac:w=384:h=256") for eye in (SPHERE, np.roll(SPHERE, 8, axis=1))]
    source = open_source(clip(tmp_path, np.hstack([np.rot90(eye, -1) for eye in eyes]), tag=tag), name)
    assert (source.layout, source.size) == ("eac-side-by-side", (512, 256))
    assert_shows(source, SPHERE, tmp_path)


@pytest.mark.parametrize(("suffix", "program"), [(".insv", "Insta360"), (".360", "GoPro")])
def test_raw_camera_files_are_refused(tmp_path, suffix, program):
    with pytest.raises(InputError, match=program):
        open_source(clip(tmp_path, SPHERE).rename(tmp_path / f"raw{suffix}"), "equirectangular")


@pytest.mark.parametrize("shape", ["4:3", "16:9", "2:1", "letterbox", "pillarbox", "black"])
def test_flat_footage_is_told_apart(tmp_path, shape):
    image = flat_scene({"4:3": (320, 240), "2:1": (320, 160)}.get(shape, (320, 180)))
    if shape == "letterbox":
        image[:20] = image[-20:] = 0
    if shape == "pillarbox":
        image[:, :40] = image[:, -40:] = 0
    path = clip(tmp_path, image * (shape != "black"))
    with pytest.raises(InputError, match="--layout"):
        open_source(path)
    assert open_flat(path).layout == "flat"


@pytest.mark.parametrize(("has_poles", "has_break"), [(True, True), (False, False), (False, True)])
def test_a_step_at_the_seam_needs_true_poles_or_detail_that_crosses_it(tmp_path, has_poles, has_break):
    left, right = np.random.default_rng(0).normal(0, 11, (2, 256, 1, 1))
    ramp = np.linspace(0, 1, 512)[:, None]
    flaws = 6 * ramp + (left * (1 - ramp) + right * ramp if has_break else left)
    image = SPHERE + flaws * np.hanning(256)[:, None, None]
    if not has_poles:  # A plain floor, unevenly lit.
        image[-30:] = 100 + 40 * np.hanning(512)[:, None]
    path = make_picture(tmp_path / "a.png", image.clip(0, 255).astype(np.uint8))
    if has_poles or not has_break:
        assert open_source(path).layout == "equirectangular"
    else:
        with pytest.raises(InputError, match="does not join up"):
            open_source(path)


def test_an_opening_title_does_not_decide(tmp_path):
    frames = [flat_scene((448, 252))] * 2 + [STORED["equirectangular"]] * 18
    assert open_source(make_video(tmp_path / "a.mp4", frames)).layout == "equirectangular"


def test_a_plain_drawn_scene_passes_at_two_to_one(tmp_path):
    image = np.repeat(np.array([[[90, 150, 230]], [[60, 130, 50]]], np.uint8), 64, 0).repeat(256, 1)
    cv2.circle(image, (70, 60), 10, (220, 30, 30), -1)
    assert open_source(clip(tmp_path, image)).layout == "equirectangular"


def test_names():
    for name in *STORED, "180", "180-top-bottom", "cropped-360x120", "cubemap-rludbf-side-by-side":
        assert Layout.parse(name).name == name
    for name in "", "flat", "cubemap-rrrrrr", "cropped-400x90", "cropped-0x0", "eac-", "-top-bottom":
        with pytest.raises(InputError, match="not a layout"):
            Layout.parse(name)
