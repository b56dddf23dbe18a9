"""The forms of the Spherical Video tags, and the signs of the pose."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.spheres import SPHERE, assert_shows, clip
from support.videos import add_version_1, compass, difference, direction, sphere_tag, version_1_xml

from pano360 import project
from pano360.layouts import Coverage
from pano360.source import open_source

HALF = SPHERE[:, 128:384]
FRONT = {"FullPanoWidthPixels": 512, "FullPanoHeightPixels": 256, "CroppedAreaLeftPixels": 128}
AREA = {"CroppedAreaImageWidthPixels": 256, "CroppedAreaImageHeightPixels": 256}


def with_version_1(folder, image, suffix, **fields):
    xml = version_1_xml(**fields)
    if suffix == "mkv":
        return clip(folder, image, "a.mkv", metadata={"spherical-video": xml})
    return add_version_1(clip(folder, image), xml)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
@pytest.mark.parametrize("area", [AREA, {}], ids=["area-given", "area-by-default"])
@pytest.mark.parametrize(
    ("mode", "eyes", "name"),
    [("mono", (1, 1), "180"), ("left-right", (1, 2), "180-side-by-side"), ("top-bottom", (2, 1), "180-top-bottom")],
)
def test_vr180_in_a_version_1_tag(tmp_path, suffix, area, mode, eyes, name):
    source = open_source(with_version_1(tmp_path, np.tile(HALF, (*eyes, 1)), suffix, StereoMode=mode, **FRONT, **area))
    assert (source.layout, source.coverage) == (name, Coverage(-90, 90))
    assert difference(source.picture()[:, 128:384], HALF) < 3


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_version_1_tag_with_white_space_marks_a_plain_picture(tmp_path, suffix):
    path = with_version_1(tmp_path, HALF * 0, suffix, Spherical="\r\n  True\r\n", ProjectionType=" equirectangular ")
    assert open_source(path).layout == "equirectangular"


def test_a_version_1_tag_outlives_a_change_of_size(tmp_path):
    path = with_version_1(tmp_path, SPHERE, "mkv", FullPanoWidthPixels=3840, FullPanoHeightPixels=1920)
    assert open_source(path).layout == "equirectangular"


def test_version_2_holds_where_the_versions_disagree(tmp_path):
    path = add_version_1(clip(tmp_path, SPHERE, tag=sphere_tag()), version_1_xml(**FRONT, **AREA))
    assert open_source(path).layout == "equirectangular"
    assert_shows(open_source(path), SPHERE, tmp_path)


@pytest.mark.parametrize("pose", [(50, 0, 0), (0, 30, 0), (0, 0, 40), (50, 20, -30), (-120, -60, 100)])
def test_the_pose_turns_the_picture_as_the_specification_says(tmp_path, pose):
    # Right-handed turns about OpenGL's up, then the new right, then the new backward axis.
    turn = Rotation.from_euler("YXZ", pose, degrees=True)
    shown = open_source(clip(tmp_path, compass(), tag=sphere_tag(pose=pose))).picture()
    opengl = np.array([1, 1, -1])
    for stored in np.eye(3):
        right, up, forward = turn.apply(stored * opengl) * opengl
        yaw, pitch = np.degrees([np.arctan2(right, forward), np.arcsin(np.clip(up, -1, 1))])
        assert direction(project(shown, yaw, pitch, 20, (16, 16))) @ stored > np.cos(np.radians(3))


def test_a_positive_yaw_starts_the_viewer_right_of_the_centre_as_in_vlc(tmp_path):
    source = open_source(clip(tmp_path, SPHERE, tag=sphere_tag(pose=(90, 0, 0))))
    assert_shows(source, np.roll(SPHERE, -128, axis=1), tmp_path)


def test_a_positive_roll_turns_the_picture_anticlockwise_as_in_matroska(tmp_path):
    shown = open_source(clip(tmp_path, SPHERE, tag=sphere_tag(pose=(0, 0, 90)))).picture()
    assert difference(project(shown, 0, 0, 90, (64, 64)), np.rot90(project(SPHERE, 0, 0, 90, (64, 64)))) < 3
