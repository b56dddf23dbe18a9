"""Levelling, with a stand-in for the model that takes a white patch for the zenith."""

import contextlib
import dataclasses

import numpy as np
import pytest
from support.sound import ambix, noise
from support.videos import make_video, read_sound
from support.walkers import HEIGHT, PITCH, RATE, WIDTH, YAW, ColourModel, film, frames, standing

import zoo
from pano360 import Keyframe, Plan, Shot, open_source, render, rotate
from pano360.coordinates import angle_between, cell_areas, grid_angles, rotation, to_angles, to_vectors
from pano360.plan.unlevelling import unlevelled_shot
from pano360.rectilinear import sphere_to_view
from pano360.source.sound_profile import SoundProfile
from pano360.source.tilt import LEVEL, UP, Tilt, level_frame
from pano360.writing import write_picture
from zoo.gaze import job as gaze_job
from zoo.highlights import planner
from zoo.highlights.job import make_reel
from zoo.highlights.levelling import levelled_sound
from zoo.highlights.request import ReelRequest
from zoo.inference.levelling import lines, looking
from zoo.inference.levelling.estimate import Estimate, pooled
from zoo.inference.levelling.search import find_tilt
from zoo.inference.levelling.settings import DEFAULTS
from zoo.inference.levelling.votes import count_votes

RED, GREEN = range(2)
WALKERS = [standing(RED, 40), standing(GREEN, -100)]
UPSIDE_DOWN = (0, 15, 170)
FRAMES = rotation(*grid_angles(16, 32))
SIGNATURES = {name: {"panorama": (HEIGHT, WIDTH, 3)} for name in ("up", "serving_default")}


class ZenithModel(ColourModel):
    """It counts its passes for the up direction, and has no opinion where it finds no white."""

    spec = dataclasses.replace(ColourModel.spec, up=True)
    signatures = SIGNATURES
    passes = 0

    def _run(self, signature, batches):
        if signature != "up":
            yield from super()._run(signature, batches)
            return
        for batch in batches:
            self.passes += 1
            white = batch["panorama"][0].min(axis=2) > 235
            up = cell_areas(HEIGHT, WIDTH)[white] @ to_vectors(YAW[white], PITCH[white])
            votes = up / (np.linalg.norm(up) or 1) @ FRAMES
            yield {"votes": votes[None], "weights": np.full((1, *votes.shape), 100.0)}


@pytest.fixture(autouse=True)
def model(monkeypatch, tmp_path):
    model = ZenithModel()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(looking, "sharpened", lambda estimate, *_: estimate)  # It is slow, and tested alone.
    for module in planner, gaze_job:
        monkeypatch.setattr(module, "open_predictor", lambda *_: contextlib.nullcontext(model))
    return model


def taken(pose, seconds=1, seed=0):
    """Frames from a camera whose yaw, pitch and roll are `pose`, or a function of time that gives them."""
    for index, frame in enumerate(frames(WALKERS, seconds, seed=seed)):
        frame = np.where(PITCH[..., None] > 70, 255, frame.clip(0, 220)).astype(np.uint8)
        yield rotate(frame, *(pose(index / RATE) if callable(pose) else pose))


def in_world(shot, time, pose):
    """The camera's matrix in the level world."""
    view = shot.view_at(time)
    return rotation(*pose) @ rotation(view.yaw, view.pitch, view.roll)


def miss(tilt, time, pose):
    return angle_between(tilt.at(time) @ UP, UP @ rotation(*pose))


def test_level_footage_is_planned_as_without_levelling_for_five_passes(model):
    clip = film("clip.mp4", taken((0, 2, -2)))
    assert zoo.find_highlights(clip) == zoo.find_highlights(clip, level=False)
    assert model.passes == DEFAULTS.probes + 1


def test_nothing_is_levelled_without_evidence_a_whole_sphere_or_a_head_for_it(model):
    assert find_tilt(open_source(film("plain.mp4", (frame // 2 for frame in frames(WALKERS, 1)))), model) is LEVEL
    clip = film("clip.mp4", taken(UPSIDE_DOWN))
    assert find_tilt(open_source(clip, "180"), model) is LEVEL
    assert find_tilt(open_source(clip), ColourModel()) is LEVEL
    assert not Estimate(to_vectors(0, 70), 9).is_tilted(DEFAULTS)
    assert not Estimate(-UP, 40).is_tilted(DEFAULTS)


@pytest.mark.parametrize("pose", [(0, 20, -15), UPSIDE_DOWN, (0, 90, 0)])
def test_a_tilted_tripod_gives_a_level_view_of_the_subject(pose):
    (shot,) = zoo.find_highlights(film("clip.mp4", taken(pose)), everything=True).shots
    right, up, forward = in_world(shot, 0.5, pose).T
    assert abs(right[1]) < 0.02
    assert up[1] > 0.9
    assert angle_between(forward, to_vectors(40, 0)) < 15
    assert len(shot.path) == 2


def test_a_ceiling_that_passes_for_a_floor_is_found_out(model, monkeypatch):
    honest = model.predict

    def fooled(signature, **inputs):
        outputs = honest(signature, **inputs)
        is_upside_down = outputs["votes"][0, 8, :, 1].mean() < 0
        return {"votes": -outputs["votes"], "weights": outputs["weights"] / 4} if is_upside_down else outputs

    monkeypatch.setattr(model, "predict", fooled)
    assert find_tilt(open_source(film("level.mp4", taken((0, 0, 0), 0.5))), model) is LEVEL
    assert miss(find_tilt(open_source(film("over.mp4", taken(UPSIDE_DOWN, 0.5))), model), 0, UPSIDE_DOWN) < 1


def test_the_tilt_is_cached_and_the_options_keep_it(model, tmp_path):
    clip = film("clip.mp4", taken(UPSIDE_DOWN))
    plan, passes = make_reel(clip, ReelRequest(), size=(64, 36)), model.passes
    assert (tmp_path / "clip.reel.html").exists()
    assert zoo.find_highlights(clip).shots == plan.shots
    for option in {"level": False}, {"paper": True}:
        assert zoo.find_highlights(clip, **option).shots[0].path[0].roll == 0
    assert model.passes == passes


def test_a_swaying_camera_is_followed_and_a_level_shot_after_a_cut_is_left_alone(model):
    def pose(time):
        return 10 * time, 20 * np.sin(time), 25 - 10 * time

    level = (np.where(frame < 235, frame // 3, frame) for frame in taken((0, 0, 0), 2, seed=1))
    tilt = find_tilt(open_source(film("clip.mp4", [*taken(pose, 3), *level])), model)
    assert max(miss(tilt, time, pose(time)) for time in np.arange(18) / RATE) < 2
    for time in 3, 4.5:
        np.testing.assert_array_equal(tilt.at(time), np.eye(3))


def test_shake_is_left_to_the_stabiliser(model):
    def pose(index):
        return 0, 20 + index / 4, 2 * np.sin(index)

    (still,) = taken((0, 0, 0), 1 / RATE)
    clip = make_video("clip.mp4", [rotate(still, *pose(index)) for index in range(36)], 24)
    tilt = find_tilt(open_source(clip, "equirectangular"), model)
    assert max(miss(tilt, index / 24, (*pose(index)[:2], 0)) for index in range(36)) < 0.8


def test_steering_takes_directions_in_the_sphere_as_it_is_read():
    clip = film("clip.mp4", taken(UPSIDE_DOWN))
    red, green = (tuple(map(float, to_angles(to_vectors(yaw, 3) @ rotation(*UPSIDE_DOWN)))) for yaw in (40, -100))
    for options in {"follow": (0.5, *green)}, {"avoid": [red]}:
        view = zoo.find_highlights(clip, **options).shots[0].view_at(0.5)
        assert np.abs(sphere_to_view(to_vectors(*green), view.yaw, view.pitch, view.fov, 16 / 9, view.roll)).max() < 1


def test_ambisonic_sound_turns_with_the_levelled_camera():
    tilt, left = Tilt.fixed(-UP), to_vectors(-60, 10)
    as_recorded = tilt.at(0) @ left
    sound = ambix(noise(0.5), *to_angles(as_recorded))
    clip = make_video("clip.mov", taken((0, 0, 180), 0.5), RATE, sound=sound, sound_codec="pcm_s16le")
    shot = unlevelled_shot(Shot(0, 0.5, (Keyframe(0, 0, 0, 90),)), tilt)
    heard = read_sound(render(Plan(clip, (shot,), layout="equirectangular"), "reel.mp4", size=(64, 36))).std(axis=1)
    assert heard[0] > 2 * heard[1]
    profile = SoundProfile(np.zeros(1), np.zeros(1), np.zeros(1), as_recorded[None], np.ones(1))
    np.testing.assert_allclose(levelled_sound(profile, tilt).intensity[0], left, atol=1e-9)


def test_saliency_maps_of_a_tilted_source_lie_on_that_source(model, tmp_path):
    pictures = list(taken(UPSIDE_DOWN, 0.5))
    write_picture(tmp_path / "still.png", pictures[0], spherical=True)
    inputs = [tmp_path / "still.png", film("clip.mp4", pictures)]
    head = to_vectors(40, 5) @ rotation(*UPSIDE_DOWN)
    # The stand-in takes the top of a walker for the head, so it finds the feet of one who is upside down.
    for level in True, False:
        for file in gaze_job.write_saliency(inputs, f"maps-{level}", gaze_job.Request(overlay=False, level=level)):
            saliency = np.load(file)["maps"][-1]
            peak = to_vectors(*grid_angles(*saliency.shape)).reshape(-1, 3)[saliency.argmax()]
            assert (angle_between(peak, head) < 6) == level
            assert saliency.max() == pytest.approx(1) or not level


def test_a_path_keeps_its_views_through_a_pole_and_up_to_a_cut():
    before = level_frame(to_vectors(1, 0))
    tilt = Tilt(np.array([0.0, 2, 2]), np.array([before, before @ rotation(0, 0, 10), np.eye(3)]))
    shot = Shot(0, 2, (Keyframe(0, -30, 80, 60), Keyframe(1, 0, 0, 70), Keyframe(2, 30, 0, 70)))
    result = unlevelled_shot(shot, tilt)
    for time in np.arange(0, 2, 0.05):
        view = result.view_at(time)
        expected = tilt.at(time) @ in_world(shot, time, (0, 0, 0))
        np.testing.assert_allclose(rotation(view.yaw, view.pitch, view.roll), expected, atol=0.003)
        assert view.fov == pytest.approx(shot.view_at(time).fov, abs=0.1)
    later = dataclasses.replace(shot, start=2, end=3)
    assert unlevelled_shot(later, tilt) is later


def test_vertical_lines_sharpen_an_estimate_and_a_scene_with_none_leaves_it():
    poles = np.full((*lines.SIZE[::-1], 3), 200, np.uint8)
    for column in range(20, lines.SIZE[0], 70):
        poles[180:330, column : column + 9] = 30
    pose = 0, 12, 20
    truth, rough = UP @ rotation(*pose), Estimate(UP @ rotation(0, 15, 22), 4.0)
    sharp = lines.sharpened(rough, rotate(poles, *pose), DEFAULTS)
    assert angle_between(sharp.up, truth) < 0.5
    assert sharp.error < rough.error / 2
    same = lines.sharpened(rough, np.zeros_like(poles), DEFAULTS)
    np.testing.assert_allclose([*same.up, same.error], [*rough.up, rough.error], atol=1e-6)


def test_unsure_votes_and_mistaken_looks_count_for_little():
    up = to_vectors(30, 60)
    votes, weights = up @ FRAMES, np.full((16, 32, 3), 100.0)
    votes[:, :6], weights[:, :6] = -UP @ FRAMES[:, :6], 1
    assert angle_between(count_votes(votes, weights, DEFAULTS).up, up) < 1
    assert angle_between(pooled([Estimate(up, 2)] * 3 + [Estimate(-UP, 2)])[0].up, up) < 0.5
