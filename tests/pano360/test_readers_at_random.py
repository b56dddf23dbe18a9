"""Seeded properties of the plan and tag readers: what is written is read back, and a mistake never crashes."""

import json
import random

import numpy as np
import pytest
from support.videos import make_picture, make_video, scene, sphere_tag

from pano360 import Keyframe, Plan, Shot
from pano360.coordinates import angle_between, rotation
from pano360.errors import InputError
from pano360.layouts import OUTSIDE, Layout, boxes
from pano360.plan import check_replaceable
from pano360.source import open_source


def random_plan(chance, folder):
    names = ["".join(chance.choices(['{"time"', ", ", "\\", "\n", "é", "東", "a"], k=4)) + ".mp4" for _ in range(2)]
    sources, layouts = [None, *(folder / name for name in names)], [None, "eac", "180"]
    source = chance.choice(sources)

    def keyframe(time):
        roll = chance.choice([0, chance.uniform(-720, 720)])
        return Keyframe(time, chance.uniform(-720, 720), chance.uniform(-90, 90), chance.uniform(1, 179), roll)

    def shot():
        times = sorted(chance.uniform(0, 1e4) for _ in range(chance.randint(2, 5)))
        own_source = chance.choice(sources if source else sources[1:])
        score = chance.choice([None, chance.gauss(0, 5)])
        return Shot(times[0], times[-1], map(keyframe, times), score, own_source, chance.choice(layouts))

    shots = [shot() for _ in range(chance.randint(1, 4))]
    aspect, loudness = chance.choice(["16:9", "9:16", "2.39:1"]), chance.choice([None, -23])
    return Plan(source, shots, aspect, chance.choice(layouts), loudness)


def test_any_plan_is_read_back_and_its_camera_meets_its_keyframes(tmp_path):
    chance, path = random.Random(0), tmp_path / "plan.json"
    for _ in range(50):
        plan = random_plan(chance, tmp_path)
        plan.save(path, replaceable=True)
        check_replaceable(path)
        assert Plan.load(path) == plan
        for key in plan.shots[0].path:
            view = plan.shots[0].view_at(key.time)
            assert -180 <= view.yaw < 180 and view.fov == key.fov
            cameras = [rotation(angles.yaw, angles.pitch, angles.roll) for angles in (view, key)]
            np.testing.assert_allclose(*cameras, atol=1e-9)


def test_a_value_of_the_wrong_kind_anywhere_in_a_plan_is_named(tmp_path):
    chance, path = random.Random(1), tmp_path / "plan.json"
    for _ in range(200):
        data = json.loads(random_plan(chance, tmp_path).to_json(path))
        number = chance.randrange(len(data["shots"]))
        owner = chance.choice([data, data["shots"][number], chance.choice(data["shots"][number]["path"])])
        key = chance.choice(list(owner))
        owner[key] = chance.choice([True, "", [], {}, {"a": 1}, float("nan"), 1e300])
        path.write_text(json.dumps(data))
        with pytest.raises(InputError, match=f'"{key}"' if owner is data else f'shot {number + 1}: .*"{key}"'):
            Plan.load(path)


@pytest.fixture(scope="module")
def untagged(tmp_path_factory):
    return make_video(tmp_path_factory.mktemp("tags") / "a.mp4", [scene((64, 32))]).read_bytes()


def tagged(path, video, tag):
    path.write_bytes(video)
    boxes.add_to_video_track(path, tag)
    return path


def test_any_pose_crop_and_stereo_mode_is_read_back(tmp_path, untagged):
    chance = random.Random(2)
    for _ in range(25):
        pose = chance.uniform(-180, 180), chance.uniform(-90, 90), chance.uniform(-180, 180)
        cut, mode = (
            {side: chance.uniform(0.01, 0.4) for side in ("left", "right", "bottom", "top")},
            chance.randrange(3),
        )
        layout = open_source(tagged(tmp_path / "a.mp4", untagged, sphere_tag("equi", mode, pose, **cut))).sphere
        bounds = 360 * cut["left"] - 180, 180 - 360 * cut["right"], 180 * cut["bottom"] - 90, 90 - 180 * cut["top"]
        assert layout.stereo == ("mono", "top-bottom", "side-by-side")[mode]
        assert layout.pose == pytest.approx((-pose[0], pose[1], -pose[2]), abs=1e-3)
        assert tuple(vars(layout.bounds).values()) == pytest.approx(bounds, abs=1e-3)


def assert_shown_or_refused(path):
    try:
        source = open_source(path)
    except InputError as error:
        assert path.name in str(error)
    else:
        assert Layout.parse(source.layout).name == source.layout
        assert source.picture(0, (16, 8)).shape == (8, 16, 3)


def test_a_garbled_video_tag_never_crashes(tmp_path, untagged):
    chance = random.Random(3)
    for _ in range(80):
        tag = bytearray(sphere_tag(chance.choice(["equi", "cbmp"]), stereo=0))
        for _ in range(3):
            tag[chance.randrange(len(tag))] = chance.randrange(256)
        assert_shown_or_refused(tagged(tmp_path / "a.mp4", untagged, bytes(tag)))


def test_a_garbled_photo_tag_never_crashes(tmp_path):
    chance = random.Random(4)
    names = "FullPanoWidth FullPanoHeight CroppedAreaImageWidth CroppedAreaImageHeight CroppedAreaLeft CroppedAreaTop"
    sound = dict(zip((f"{name}Pixels" for name in names.split()), (128, 64, 64, 32, 8, 8), strict=True))
    for _ in range(80):
        fields = sound | {"PosePitchDegrees": 0, "PoseRollDegrees": 0}
        for name in chance.sample(list(fields), 2):
            fields[name] = chance.choice([0, -64, 1, 200, 1e-300, 1e308, "nan", "inf", "x"])
        assert_shown_or_refused(make_picture(tmp_path / "a.jpg", scene((64, 32)), fields))


@pytest.mark.parametrize("name", ["equirectangular", "cubemap", "cubemap-rludbf", "eac", "180", "cropped-200x90"])
def test_in_any_pose_a_layout_keeps_directions_apart_and_inside_its_picture(name):
    rng, size = np.random.default_rng(5), (96, 48)
    layout, pose = Layout.parse(name), tuple(rng.uniform(-90, 90, 3))
    rays = rng.normal(size=(3, 2000))
    columns, rows = layout.locate(rays, size)
    posed = Layout(**vars(layout) | {"pose": pose}).locate(7 * rotation(*pose) @ rays, size)
    np.testing.assert_allclose(posed, (columns, rows), atol=1e-6)
    shown = rows != OUTSIDE
    assert np.all(np.abs(columns[shown] - 47.5) <= 48) and np.all(np.abs(rows[shown] - 23.5) <= 24)
    places = np.stack([columns, rows], axis=1)[shown]
    one, other = np.nonzero(np.abs(places[:, None] - places).max(axis=2) < 0.9)
    assert angle_between(rays.T[shown][one], rays.T[shown][other]).max() < 10
