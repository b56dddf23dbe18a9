"""The following camera, its steering and trips, on generated walkers."""

import contextlib
import itertools
import re
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from support.commands import refusal
from support.walkers import RATE, ColourModel, Walker, film, frames, standing

import zoo
from pano360 import Keyframe, Plan, Shot, View
from pano360.errors import InputError
from pano360.shapes import parse_aspect
from zoo.evaluation.framing import evaluate_framing, framing_scores, holds
from zoo.highlights import planner
from zoo.highlights.following.smoothing import Goal, smooth
from zoo.highlights.following.timing import Stretch, time_shots
from zoo.highlights.job import make_each_reel, make_reel
from zoo.highlights.request import ReelRequest
from zoo.highlights.settings import DEFAULTS

RED, GREEN, BLUE = range(3)


@pytest.fixture(autouse=True)
def model(monkeypatch, tmp_path):
    model = ColourModel()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(planner, "open_predictor", lambda *_: contextlib.nullcontext(model))
    return model


def reframed(walkers, seconds=5, turn=0.0, **options):
    return zoo.find_highlights(film("clip.mp4", frames(walkers, seconds, turn)), everything=True, **options)


def scores(plan, walker):
    return framing_scores(plan, walker.discs(plan.shots[-1].end))


@pytest.mark.parametrize("aspect", ["16:9", "9:16"])
def test_a_walker_is_kept_across_the_seam_at_60_degrees_a_second_with_no_cut(aspect):
    walker = Walker(RED, lambda time: 60 + 60 * time)
    figures = scores(reframed([standing(BLUE, -40), walker], aspect=aspect), walker)
    assert (figures["in_frame"], figures["cuts"]) == (1, 0)


def test_the_camera_holds_for_a_subject_that_sways_and_does_not_jump_between_two_equals():
    swaying = Walker(RED, lambda time: 30 + 3 * np.sin(3 * time))
    plan = reframed([swaying, Walker(GREEN, lambda time: -60 + 3 * np.sin(3 * time))], aspect="9:16")
    assert scores(plan, swaying) == {"in_frame": 1, "speed": 0, "acceleration": 0, "still": 1, "cuts": 0}


def test_a_standing_subject_is_kept_while_the_camera_turns():
    walker = Walker(RED, lambda time: 25 * time)
    figures = scores(reframed([walker], turn=25, aspect="9:16"), walker)
    assert (figures["in_frame"], figures["cuts"]) == (1, 0)
    assert figures["acceleration"] < 10


def test_a_near_subject_is_framed_wider_than_a_far_one_with_room_above_its_head():
    near, far = standing(RED, 0, radius=11, pitch=20), standing(RED, 0, radius=3)
    wide, tight = (reframed([walker], 2).shots[0].view_at(1) for walker in (near, far))
    assert wide.fov > tight.fov + 15
    assert holds(wide, 16 / 9, 0, near.pitch, near.radius + 4)


def test_the_owner_gives_way_to_anyone_else_but_not_to_nothing():
    owner, other = standing(RED, 0, radius=10), standing(BLUE, 130)
    assert scores(reframed([owner, other]), other)["in_frame"] == 1
    assert scores(reframed([owner]), owner)["in_frame"] == 1


@pytest.mark.parametrize("chosen", [0, 1])
def test_follow_keeps_either_of_two_walkers_who_cross(chosen):
    walkers = [Walker(BLUE, lambda time: -60 + 20 * time), Walker(GREEN, lambda time: 60 - 20 * time)]
    body = (0.5, walkers[chosen].yaw(0.5), -5)
    plan = reframed([standing(RED, 170), *walkers], 6, aspect="9:16", follow=body)
    assert (scores(plan, walkers[chosen])["in_frame"], len(plan.shots)) == (1, 1)


def test_follow_stays_with_a_place_while_the_camera_turns():
    plan = reframed([Walker(RED, lambda time: 15 * time)], turn=15, aspect="9:16", follow=("0:01", -105, 20))
    assert scores(plan, Walker(0, lambda time: -120 + 15 * time, pitch=20))["in_frame"] == 1


@pytest.mark.parametrize("avoid", [[(30, 0)], [(0, -15)], [(-35, 5), (100, 0), (0, -90)]])
def test_an_avoided_direction_is_never_in_frame(avoid):
    plan = reframed([Walker(RED, lambda time: -50 + 20 * time)], avoid=avoid)
    for shot, direction in itertools.product(plan.shots, avoid):
        assert not any(holds(shot.view_at(t), 16 / 9, *direction, 0) for t in np.linspace(shot.start, shot.end, 150))


def test_the_frame_stays_inside_a_partial_panorama():
    plan = reframed([Walker(RED, lambda time: 100 + 15 * time)], 4, layout="180")
    assert max(abs(key.yaw) + key.fov / 2 for shot in plan.shots for key in shot.path) <= 90.01


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"follow": (0.5, 0, 0), "avoid": [(2, 0)]}, "cannot be shown without"),
        ({"avoid": [(y, p) for y in range(-180, 180, 30) for p in (-75, -45, -15, 15, 45, 75)], "fov": 90}, "No view"),
        ({"include": [9]}, "lasts 2.00 s"),
        ({"include": ["other.mp4@1"]}, "not among the inputs"),
        ({"include": [1.5], "end": 1}, "outside --start and --end"),
        ({"follow": (1, 200, 0)}, "yaw from -180 to 180"),
        ({"follow": (1, 0, 0), "paper": True}, "no --paper"),
    ],
)
def test_steering_that_cannot_be_met_says_why(options, cause):
    with pytest.raises(InputError, match=cause):
        reframed([standing(RED, 0)], 2, **options)


def test_only_chosen_stretches_get_the_closer_look_and_include_is_in_the_reel(model):
    video = film("long.mp4", itertools.chain(frames([], 30), frames([standing(RED, 50)], 5), frames([], 5)))
    (best,) = zoo.find_highlights(video, count=1).shots
    assert 29 <= best.start < best.end <= 36
    assert model.looks <= 12
    looked = model.looks
    assert zoo.find_highlights(video, count=1, aspect="9:16").shots[0].start == best.start
    assert model.looks == looked

    plan = zoo.find_highlights(video, duration=6, include=[10.2], fov=50)
    assert plan.duration == pytest.approx(6)
    assert any(shot.start <= 10.2 < shot.end for shot in plan.shots)
    assert {key.fov for shot in plan.shots for key in shot.path} == {50}
    assert min(shot.end - shot.start for shot in plan.shots) >= 2 - 1e-6


def test_a_fade_loses_to_a_duller_moment():
    lively = enumerate(frames([standing(RED, 0)], 5))
    pulsing = ((frame * (1 - 0.7 * abs(n / RATE % 2 - 1))).astype(np.uint8) for n, frame in lively)
    files = [film("a.mp4", pulsing), film("b.mp4", frames([standing(BLUE, 0), standing(GREEN, 180)], 5))]
    assert zoo.find_highlights(files, count=1).source.name == "b.mp4"


def test_two_shots_in_a_row_of_one_subject_differ_in_width():
    video = film("talk.mp4", frames([standing(RED, 0)], 15))
    first, second = zoo.find_highlights(video, count=2, include=[2, 12]).shots
    assert abs(np.log(first.path[0].fov / second.path[0].fov)) > 0.3


def stretch(start, action, pauses=()):
    times = start - 1 + np.arange(71) / 10
    is_pause = np.isin(times.round(1), pauses)
    return Stretch(start, start + 5, start - 1, start + 6, (), times, action(times) * np.ones(71), is_pause)


def test_a_shot_starts_and_ends_with_the_action_or_in_a_pause():
    (action,) = time_shots([stretch(10, lambda t: 1 + 3 * ((t > 11.5) & (t < 15.8)))], None, Fraction(30), DEFAULTS)
    assert action == pytest.approx((11.5, 15.8), abs=0.15)
    assert time_shots([stretch(10, lambda t: 1, (9.6, 15.3))], None, Fraction(30), DEFAULTS) == [(9.6, 15.3)]


@pytest.mark.parametrize("duration", [6.5, 12, 14.9])
def test_shots_add_up_to_the_duration_in_whole_frames(duration):
    stretches = [stretch(start, lambda t: 2 + np.sin(t), (start + 0.7,)) for start in (10, 30, 50)]
    lengths = np.diff(time_shots(stretches, duration, Fraction(25), DEFAULTS)).ravel() * 25
    np.testing.assert_allclose(lengths, lengths.round(), atol=1e-3)
    assert (round(lengths.sum()), lengths.min() > 49.9) == (int(duration * 25), True)


def test_a_long_path_has_no_kink_where_its_windows_meet():
    ideal = 60 * np.sin(np.arange(1300) / 40)
    ranges = [ideal[:, None] + np.array([-width, width]) for width in (5, 15, np.inf)]
    path = smooth(Goal(ideal, *ranges), 1 / 6, DEFAULTS)
    assert np.abs(path - ideal).max() < 15
    assert np.abs(np.diff(path, 2)).max() * 36 < 6


@pytest.fixture
def trip():
    Path("trip/day 2").mkdir(parents=True)
    film("trip/VID_20260102_120000.mp4", frames([standing(RED, 0, radius=10)], 10, seed=1))
    film("trip/day 2/VID_20260101_120000.mp4", frames([standing(GREEN, 90), standing(BLUE, -90)], 10, seed=2))
    Path("trip/damaged.mp4").write_bytes(b"not a video")
    return Path("trip")


def test_a_folder_makes_one_reel_in_order_of_recording_with_a_report_to_steer_by(trip):
    plan = make_reel(trip, ReelRequest(duration=8, include=["VID_20260102_120000.mp4@2"]), size=(64, 36))
    assert [source.stem for source in plan.sources] == ["VID_20260101_120000", "VID_20260102_120000"]
    with av.open("trip.reel.mp4") as reel:
        assert sum(1 for _ in reel.decode(video=0)) == 8 * RATE
    page = Path("trip.reel.html").read_text("utf-8")
    assert '<video src="./trip.reel.mp4"' in page
    assert "damaged.mp4" in page
    assert "--include " in page

    name, time, yaw, pitch = re.search(r"--follow &#39;(.*?)@(.*?)&#39; (\S+) (\S+?)<", page).groups()
    steered = zoo.find_highlights(trip, duration=4, follow=(name, time, yaw, pitch))
    assert holds(steered.shots[0].view_at(float(time)), parse_aspect(steered.aspect), -90, 5, 4)


def test_the_owner_gets_at_most_a_third_of_a_reel_that_has_anything_else(trip):
    plan = zoo.find_highlights(trip, duration=10)
    assert plan.source.stem == "VID_20260101_120000"


def test_each_goes_on_past_a_bad_file_and_skips_those_that_are_done(trip):
    def run():
        with pytest.raises(InputError, match=r"1 of the files failed.*damaged"):
            make_each_reel(trip, ReelRequest(duration=2), "reels", (64, 36))
        return {file.name: file.stat().st_mtime_ns for file in Path("reels").rglob("*.mp4")}

    first = run()
    assert len(first) == 2
    next(Path("reels/day 2").glob("*.mp4")).unlink()
    assert sorted(first[name] == time for name, time in run().items()) == [False, True]


def test_bad_steering_gets_one_line_before_any_model_loads(trip):
    assert "needs FILE@TIME" in refusal("zoo.highlight", trip / "day 2", *trip.glob("VID*"), "--follow", 1, -90, 0)


def test_a_disc_is_in_frame_only_if_all_of_it_is():
    assert holds(View(170, 0, 90), 1, -150, 0, 4.9)
    assert not holds(View(170, 0, 90), 1, -150, 0, 5.1)
    assert not holds(View(0, 0, 90), 1, 180, 0, 1)


def test_framing_is_measured_from_a_table_and_a_folder_of_plans():
    Path("tracks.csv").write_text("File;Time;Yaw;Pitch;Radius\na.mp4;0,5;0;0;5\na.mp4;1,5;0;0;5\na.mp4;9;0;0;5\n")
    Plan(Path("a.mp4"), [Shot(0, 2, (Keyframe(0, 0, 0, 60), Keyframe(2, 40, 0, 60)))]).save("plans/a.json")
    row = evaluate_framing("tracks.csv", predictions=["plans"]).rows["plans"]
    figures = {name: estimate.value for name, estimate in row.items()}
    assert figures == pytest.approx({"in_frame": 0.5, "speed": 20, "acceleration": 0, "still": 0, "cuts": 0}, abs=1e-3)
