import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from pano360 import Keyframe, Plan, Shot, View
from pano360.errors import InputError, OutputError
from pano360.plan import check_replaceable
from pano360.shapes import parse_aspect, parse_size, refit_fov

TEXT = """{"version": 1, "source": "trip.mp4", "aspect": "16:9", "layout": "equirectangular",
 "shots": [{"start": 1, "end": 2, "path": [{"time": 1, "yaw": 0, "pitch": 0, "fov": 60}]},
           {"start": 10.0, "end": 15.0, "score": 3.2,
            "path": [{"time": 10.0, "yaw": 170.0, "pitch": 0.0, "fov": 90.0},
                     {"time": 15.0, "yaw": -170.0, "pitch": 5.0, "fov": 80.0}]}]}"""


def load(folder, text=TEXT, encoding="utf-8"):
    (folder / "plan.json").write_text(text, encoding)
    return Plan.load(folder / "plan.json")


def test_the_camera_crosses_the_seam_and_holds_outside_its_keyframes(tmp_path):
    shot = load(tmp_path).shots[1]
    views = [shot.view_at(time) for time in (0, 11.25, 12.5, 99)]
    assert views == [View(170, 0, 90), View(175, 1.25, 87.5), View(-180, 2.5, 85), View(-170, 5, 80)]


@pytest.mark.parametrize(
    ("start", "end", "middle"), [(0, 180, 90), (0, -180, 90), (90, -90, -180), (0.1, -179.9, 90.1)]
)
def test_half_a_turn_goes_right(start, end, middle):
    shot = Shot(0, 2, (Keyframe(0, start, 0, 90), Keyframe(2, end, 0, 90)))
    assert shot.view_at(1).yaw == pytest.approx(middle)


def test_a_saved_plan_loads_the_same_and_moves_with_its_folder(tmp_path):
    shot = Shot(np.float32(0.5), 2, [Keyframe(0, np.float64(1 / 3), 0, 90)], np.float32(2))
    plan = Plan(tmp_path / "a" / 'рейс, {"time" 1.mp4', (shot,), "9:16", "eac")
    plan.save(tmp_path / "a" / "plan.json")
    assert Plan.load(tmp_path / "a" / "plan.json") == plan
    assert (tmp_path / "a" / "plan.json").read_text("utf-8") == plan.to_json(tmp_path / "a" / "plan.json")
    shutil.move(tmp_path / "a", tmp_path / "b")
    assert Plan.load(tmp_path / "b" / "plan.json").source == tmp_path / "b" / plan.source.name


def test_optional_fields_and_absolute_sources(tmp_path):
    plan = load(tmp_path, TEXT.replace('"trip.mp4", "aspect": "16:9", "layout": "equirectangular"', '"/films/a.mp4"'))
    assert (plan.source, plan.aspect, plan.layout, plan.shots[0].score) == (Path("/films/a.mp4"), "16:9", None, None)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_reads_what_windows_editors_save(tmp_path, encoding):
    assert load(tmp_path, TEXT.replace("\n", "\r\n"), encoding) == load(tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"pitch": 5.0', '"pitch": 95', 'shot 2: keyframe 2: "pitch" is 95'),
        ('"pitch": 5.0', '"pich": 5', 'shot 2: keyframe 2: "pich" is not a field. Did you mean "pitch"'),
        ('"pitch": 5.0', '"pitch": 5, "pitch": 6', 'keyframe 2: "pitch" is given twice'),
        ('"pitch": 5.0,', "", 'shot 2: keyframe 2: "pitch" is missing'),
        ('"fov": 60', '"fov": 180', 'shot 1: keyframe 1: "fov" is 180'),
        ('"yaw": 170.0', '"yaw": "170"', 'shot 2: keyframe 1: "yaw" is "170"'),
        ('"yaw": 170.0', '"yaw": NaN', '"yaw" is NaN'),
        ('"yaw": 170.0', '"yaw": true', '"yaw" is true'),
        ('"yaw": 170.0', '"yaw": 1' + "0" * 400, '"yaw" is 1000'),
        ('"time": 15.0', '"time": 10.0', 'shot 2: "time" of keyframe 2'),
        ('"end": 15.0', '"end": 10', 'shot 2: "end" is 10'),
        ('"start": 1,', '"start": -1,', 'shot 1: "start" is -1'),
        ('[{"time": 1, "yaw": 0, "pitch": 0, "fov": 60}]', "[]", 'shot 1: "path" is empty'),
        ('[{"time": 1, "yaw": 0, "pitch": 0, "fov": 60}]', "[7]", "shot 1: keyframe 1: expected an object"),
        ('"16:9"', '"wide"', '"aspect": '),
        ('"16:9"', "1.78", '"aspect" is 1.78'),
        ('"equirectangular"', '"sphere"', '"layout": '),
        ('"trip.mp4"', "null", '"source" is null'),
        ('"version": 1', '"version": 3, "new": 0', '"version" is 3'),
        ('"pitch": 5.0', '"pitch": 5, "roll": 3', 'keyframe 2: "roll" is not a field here in version 1'),
        ('"score": 3.2', '"steady": true', 'shot 2: "steady" is not a field here in version 1'),
        ('"source": "trip.mp4", ', "", 'shot 1: "source" is missing'),
        ('"version": 1', '"version": 2, "loudness": 20', '"loudness" is 20'),
        ('"score": 3.2,', '"score": 3.2', "line 4"),
        ("80.0}]", "80.0},\n]", "remove the comma before this ]"),
        ('"score": 3.2,', '// "score": 3.2,', "no comments"),
        ('"16:9"', "\u201c9:16\u201d", "straight double quotes"),
        ("trip.mp4", "C:\\Users\\trip.mp4", "a path with /"),
        (TEXT, " ", "empty"),
        (TEXT, "[" * 100000, "not a plan"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    with pytest.raises(InputError) as error:
        load(tmp_path, TEXT.replace(old, new))
    assert message in str(error.value) and "plan.json" in str(error.value)


def test_only_an_unedited_plan_may_be_replaced(tmp_path):
    path = tmp_path / "plan.json"
    check_replaceable(path)
    load(tmp_path).save(path, replaceable=True)
    saved = path.read_text()
    path.write_text(json.dumps(json.loads(saved), indent=8))
    check_replaceable(path)
    for text in saved.replace("170.0", "171.0"), saved[:-9], TEXT, "[]", "":
        path.write_text(text)
        with pytest.raises(OutputError, match="edited"):
            check_replaceable(path)


def test_a_plan_that_a_program_saved_counts_as_edited(tmp_path):
    path = tmp_path / "plan.json"
    load(tmp_path).save(path, replaceable=True)
    plan = Plan.load(path)
    Plan(plan.source, plan.shots * 2).save(path)
    with pytest.raises(OutputError, match="edited"):
        check_replaceable(path)


def test_a_plan_of_version_1_is_still_unedited(tmp_path):
    saved = {
        "version": 1,
        "source": "trip.mp4",
        "aspect": "16:9",
        "checksum": "bbdad6dbabee0d18",
        "shots": [{"start": 1.0, "end": 2.0, "path": [{"time": 1.0, "yaw": 5.0, "pitch": 0.0, "fov": 60.0}]}],
    }
    plan = load(tmp_path, json.dumps(saved))
    assert plan == Plan(tmp_path / "trip.mp4", [Shot(1, 2, [Keyframe(1, 5, 0, 60)])]) and plan.loudness is None
    check_replaceable(tmp_path / "plan.json")


def test_steady_is_off_unless_a_shot_says_true(tmp_path):
    text = TEXT.replace('"version": 1', '"version": 2').replace('"score": 3.2', '"steady": true')
    load(tmp_path, text).save(tmp_path / "saved.json")
    assert [shot.steady for shot in Plan.load(tmp_path / "saved.json").shots] == [False, True]
    for value in '"false"', "1", "null":
        with pytest.raises(InputError, match=f'shot 2: "steady" is {value}, and must be true or false'):
            load(tmp_path, text.replace("true", value))


def test_roll_goes_the_short_way():
    shot = Shot(0, 4, (Keyframe(0, 0, 0, 90, roll=170), Keyframe(4, 0, 0, 90, roll=-170)))
    assert [shot.view_at(time).roll for time in (1, 3)] == [175, -175]


def test_a_shot_of_another_source_does_not_take_the_plans_layout(tmp_path):
    text = TEXT.replace('"version": 1', '"version": 2').replace('"score"', '"source": "day 2/b.mp4", "score"')
    plan = load(tmp_path, text)
    sources = tmp_path / "trip.mp4", tmp_path / "day 2" / "b.mp4"
    assert plan.source is None and plan.sources == tuple(shot.source for shot in plan.shots) == sources
    assert [plan.layout_of(shot) for shot in plan.shots] == ["equirectangular", None]
    saved = json.loads(plan.to_json(tmp_path / "plan.json"))
    assert saved["version"] == 2 and "source" not in saved
    assert [shot["source"] for shot in saved["shots"]] == ["trip.mp4", "day 2/b.mp4"]


def test_a_source_or_layout_that_all_shots_share_is_the_plans():
    one, other = (Shot(0, 1, [Keyframe(0, 0, 0, 90)], source=name) for name in ("a.mp4", "b.mp4"))
    assert Plan(None, [one, one]).source == Path("a.mp4")
    assert Plan(None, [one, other], layout="eac").layout_of(other) == "eac"


def test_shapes():
    assert (parse_aspect("2.4:1"), parse_size("1280x720")) == (2.4, (1280, 720))
    for parse, text in (parse_aspect, "1:0"), (parse_aspect, "9:1"), (parse_size, "720p"), (parse_size, "99999x2"):
        with pytest.raises(InputError):
            parse(text)


def test_another_aspect_keeps_the_angle_of_the_longer_side():
    assert refit_fov(90, 16 / 9, 1) == 90
    assert refit_fov(90, 16 / 9, 9 / 16) == pytest.approx(np.degrees(2 * np.arctan(9 / 16)))
    assert refit_fov(refit_fov(70, 4 / 3, 9 / 16), 9 / 16, 16 / 9) == pytest.approx(70)
