"""The shipped base models on generated scenes. Each pass of the backbone takes a second, so passes are shared."""

import math

import av
import numpy as np
import pytest
import safetensors.numpy
from support.commands import run

import zoo
from pano360 import Plan
from pano360.coordinates import angle_between, grid_angles, to_vectors
from pano360.errors import InputError
from pano360.glimpses import ASPECT, PANORAMA_SIZE
from pano360.layouts import Coverage
from pano360.rectilinear import sphere_to_view, view_to_sphere
from pano360.segments import Segment, sample_video
from pano360.source import open_source
from pano360.writing import write_video
from zoo.gaze.mapper import Clock, Mapper
from zoo.highlights.search import view_search
from zoo.inference.predictor import LocalPredictor
from zoo.models.registry import MODELS
from zoo.synthetic.dancer_scenes import Scene
from zoo.training.job import train

pytestmark = pytest.mark.slow
UNET, CVS = "spherical_unet_base", "cvs_base"


def film(scene, times):
    return np.stack(list(scene.frames(None, PANORAMA_SIZE, np.array(times))))


def head_of(scene):
    figure = scene.subject
    return view_to_sphere(np.array(0), np.array(-0.625), figure.yaw, figure.pitch, figure.fov, 1.0)


def peak_of(grid):
    return to_vectors(*grid_angles(*grid.shape)).reshape(-1, 3)[grid.argmax()]


@pytest.fixture(scope="module")
def unet():
    return LocalPredictor(UNET)


@pytest.fixture(scope="module")
def cvs():
    return LocalPredictor(CVS)


@pytest.fixture(scope="module")
def search(cvs):
    return lambda frames: view_search(cvs, Coverage())(Segment(0, 5, False, np.asarray(frames)))


OUTWEIGHED = pytest.mark.xfail(strict=True, reason="The model sees the figure, but the skyline outweighs it.")


@pytest.mark.parametrize(
    ("seed", "yaw", "pitch"), [(5, -180, 5), pytest.param(6, 45, 55, marks=OUTWEIGHED), (7, -110, -60)]
)
def test_the_best_view_holds_the_head_with_room_on_the_seam_and_far_from_the_horizon(search, seed, yaw, pitch):
    scene = Scene(seed, yaw, pitch)
    x, y = sphere_to_view(head_of(scene), *search(film(scene, [0, 0, 0])).best_view, ASPECT)
    assert abs(x) < 0.4
    assert -0.6 < y < 0.2


def test_a_turning_camera_neither_earns_nor_loses_a_segments_score(search):
    lively = film(Scene(8, 60, 5), [0, 0.8, 1.6])  # This figure swings its limbs out and back in 1.6 s.
    frozen = lively[[1, 1, 1]]
    scores = [
        search([np.roll(frame, turn * (index - 1), axis=1) for index, frame in enumerate(frames)]).scores.max()
        for frames in (lively, frozen)
        for turn in (0, 100)
    ]
    assert scores[1] == pytest.approx(scores[0], rel=0.05)
    assert scores[3] == pytest.approx(scores[2], rel=0.05)
    assert scores[0] > 1.2 * scores[2]
    assert search(np.zeros_like(lively)).scores.max() < scores[2] / 3


def test_the_map_on_the_seam_is_the_map_ahead(unet):
    frame = film(Scene(1, 0, 5), [0])
    ahead, behind = (unet.predict("serving_default", panorama=np.roll(frame, n, axis=2)) for n in (0, 512))
    assert np.corrcoef(np.roll(ahead["saliency"], 72, axis=2).ravel(), behind["saliency"].ravel())[0, 1] > 0.95


def test_subjects_point_to_the_head(cvs):
    scene = Scene(2, 178, 0)
    found = {name: grid[0] for name, grid in cvs.predict("subjects", panorama=film(scene, [0])).items()}
    channels = {"offset": 2, "body_size": 2, "appearance": 16}
    assert {name: grid.shape for name, grid in found.items()} == {
        name: (36, 72, channels.get(name, 1)) for name in ("gaze", "person", "other", "head", "head_radius", *channels)
    }
    row, column = np.unravel_index(found["gaze"].argmax(), (36, 72))
    yaws, pitches = grid_angles(36, 72)
    right, up = found["offset"][row, column]
    assert angle_between(to_vectors(yaws[0, column] + right, pitches[row, 0] + up), head_of(scene)) < 6
    np.testing.assert_allclose(np.linalg.norm(found["appearance"], axis=-1), 1, atol=1e-4)


def test_both_models_ship_the_same_heads_and_no_backbone():
    unet, cvs = (safetensors.numpy.load_file(MODELS[name].weights) for name in (UNET, CVS))
    heads = {key.removeprefix("cells/"): array for key, array in cvs.items() if key.startswith("cells/")}
    assert heads
    for key, array in heads.items():
        np.testing.assert_array_equal(unet[key], array)
    assert not [key for key in (*unet, *cvs) if "dinov2" in key]


LOST = pytest.mark.xfail(strict=True, reason="Optical flow loses a head as grey as the sky before a dark, still tree.")


@pytest.mark.parametrize("mover", ["camera", pytest.param("figure", marks=LOST)])
def test_maps_keep_up_at_40_degrees_a_second_while_the_backbone_rests(unet, mover, tmp_path, monkeypatch):
    scenes = [Scene(3, 160 + 8 * step, 0) for step in range(unet.spec.refresh + 1)]
    with write_video(tmp_path / "walk.mp4", PANORAMA_SIZE, 5, spherical=True) as video:
        for step, scene in enumerate(scenes):
            turned = np.roll(film(scenes[0], [0])[0], round(PANORAMA_SIZE[0] * 8 * step / 360), axis=1)
            video.write(turned if mover == "camera" else film(scene, [0])[0])
    called, predict = [], unet.predict
    monkeypatch.setattr(unet, "predict", lambda name, **inputs: called.append(name) or predict(name, **inputs))
    with sample_video(open_source(tmp_path / "walk.mp4"), PANORAMA_SIZE, 5) as samples:
        steps = Mapper(unet).video(samples, Clock(5, 5, len(scenes) / 5), Coverage())
        maps = [item.saliency for _, due in steps for item in due]
    assert called == ["video", *["carry"] * (len(scenes) - 2), "video"]
    for saliency, scene in zip(maps, scenes, strict=True):
        assert angle_between(peak_of(saliency), head_of(scene)) < 6


def test_the_command_makes_a_reel_that_follows_a_walker_with_the_default_model(tmp_path):
    scenes = [Scene(3, 150 + 4 * step, 0) for step in range(24)]
    with write_video(tmp_path / "walk.mp4", PANORAMA_SIZE, 6, spherical=True) as video:
        for scene in scenes:
            video.write(film(scene, [0])[0])
    result = run("-m", "zoo.highlight", "walk.mp4", "--aspect", "9:16", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    (shot,) = Plan.load(tmp_path / "walk.reel.json").shots
    assert shot.end - shot.start >= 2
    for step in range(math.ceil(6 * shot.start), math.floor(6 * shot.end)):
        view = shot.view_at(step / 6)
        assert np.abs(sphere_to_view(head_of(scenes[step]), view.yaw, view.pitch, view.fov, 9 / 16)).max() < 0.8
    with av.open(tmp_path / "walk.reel.mp4") as reel:
        assert len(list(reel.decode(video=0))) == round(6 * (shot.end - shot.start))


def test_fine_tuning_moves_the_composition_and_nothing_else(small_triplets, tmp_path):
    before = zoo.create(CVS, **MODELS[CVS].presets["demo"].config | {"train_heads": False})
    before.save(tmp_path / "start.keras")
    after = zoo.load(train(CVS, small_triplets, tmp_path / "run", start=tmp_path / "start.keras", epochs=1))
    for part, moves in {"cells": False, "decoder": True}.items():
        pairs = zip(*(model.get_layer(part).get_weights() for model in (before, after)), strict=True)
        assert any(not np.array_equal(*pair) for pair in pairs) == moves


def test_settings_that_cannot_work_are_named():
    with pytest.raises(InputError, match="multiple of 8"):
        zoo.create(UNET, around=50)
    with pytest.raises(InputError, match="from 0 to 11"):
        zoo.create(UNET, taps=(12,))
    with pytest.raises(InputError, match="must be a spherical_unet_base"):
        zoo.create(CVS, around=24, taps=(0,), saliency_weights="spherical_unet_lite")
