import dataclasses
import json

import numpy as np
import pytest

import layers
from layers.yaw_gains import yaw_harmonics
from pano360.errors import InputError
from pano360.writing import write_picture, write_video
from zoo.models import base_heads
from zoo.models.registry import MODELS
from zoo.models.shipping import unpack
from zoo.recipes import base, composition, dynamics, head_fitting
from zoo.recipes.gaze_clips import read_clips
from zoo.recipes.head_fitting import PhotoView
from zoo.recipes.photo_features import Crop
from zoo.recipes.steps import claim_folder, kept_features, kept_tables
from zoo.recipes.subject_labels import CELLS, subjects_of, targets
from zoo.recipes.yaw_calibration import levelling

RANDOM = np.random.default_rng(0)
PERSON = np.array([[1, 0.99, 0.25, 2 / 18, 0.5, 1.0]])
FACE = np.array([9.0, 2 + 2 * 1.24]) / CELLS
"""Where people look at a head of radius 2 cells, at the top of that box."""


def test_a_head_is_found_from_the_looks_at_it_and_the_body_points_there():
    elsewhere = np.array([[0.37, 0.8]] * 12 + [[0.9, 0.2]] * 12)
    (person,) = subjects_of(PERSON, np.vstack([FACE + RANDOM.normal(0, 0.003, (8, 2)), elsewhere]))
    np.testing.assert_allclose([*person.centre, person.radius], [9, 4, 2], atol=0.1)
    values, weights = targets([person])
    np.testing.assert_array_equal(values[[4, 10, 10], [9, 9, 20], :3], [(1, 0, 1), (1, 0, 0), (0, 0, 0)])
    np.testing.assert_allclose(np.sinh(values[10, 7, 3:5]), [1.5, 6.5], atol=0.1)
    assert not weights[10, 20, 3:].any()

    mirrored = person.in_crop(Crop((0.25, 0.0), 0.5, mirrored=True))
    np.testing.assert_allclose([*mirrored.centre, mirrored.radius], [18, 8, 4], atol=0.2)


def test_a_head_that_nobody_looked_at_is_unknown_and_not_absent():
    values, weights = targets(subjects_of(PERSON, np.array([[0.9, 0.2]] * 9)))
    assert values[10, 9, 0] == weights[10, 9, 0] == 1
    assert not weights[4, 9, 2:6].any()


def test_the_best_window_has_the_head_above_its_middle_and_a_cut_head_is_worthless():
    looks = np.array([FACE] * 8)
    view = PhotoView(None, looks, None, None, subjects_of(PERSON, looks))
    composed, centred, aside, cut = composition.qualities(view, np.array([(1, -0.5), (1, -2), (6, -0.5), (1, 2.5)]))
    assert composed > centred > aside > cut == 0


def test_a_bias_to_some_yaws_is_found_from_turned_copies():
    bias, profiles = yaw_harmonics(72, 3) @ [0.2, -0.1, 0, 0.05, 0, 0.03], []
    for columns in (27, 18, 36):
        scene = RANDOM.normal(size=72)
        profiles.append((scene + bias, np.roll(scene, columns) + bias, columns / 72))
    gains = layers.YawGains(3)
    gains.build((None, 1, 72, 1))
    gains.set_weights([levelling(profiles, 3)])
    np.testing.assert_allclose(gains(np.exp(bias)[None, None, :, None]), 1, atol=1e-4)


def test_finished_steps_are_kept_and_other_inputs_are_refused(tmp_path):
    claim_folder(tmp_path, ["a"])
    for make in (lambda: iter(np.eye(3)), None):
        np.testing.assert_array_equal(kept_tables(tmp_path / "t.npz", make), np.eye(3))
        np.testing.assert_array_equal(kept_features(tmp_path / "f.npy", 3, make), np.eye(3))
    claim_folder(tmp_path, ["a"])
    with pytest.raises(InputError, match="other photos"):
        claim_folder(tmp_path, ["b"])


def test_missing_clips_are_named_before_any_work(tmp_path):
    with pytest.raises(InputError, match="--clips"):
        base.reproduce("spherical_unet_base", [tmp_path], tmp_path / "out", tmp_path, None)
    (tmp_path / "fixations.csv").write_text("file,time,x,y\na.mp4,0,0.5,0.5\n")
    with pytest.raises(InputError, match="columns file, time, duration"):
        read_clips(tmp_path)
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_the_recipe_runs_from_photos_and_clips_to_weights_that_load(tmp_path, monkeypatch):
    """The detector and the features of photos are stood in for, and the models have their demo's backbone."""
    lines = ["file,x,y"]
    for index in range(6):
        write_picture(tmp_path / "photos" / f"{index}.png", RANDOM.integers(0, 255, (48, 64, 3), np.uint8))
        lines += [f"{index}.png,{FACE[0]},{FACE[1]}"] * 5
    (tmp_path / "photos" / "fixations.csv").write_text("\n".join(lines))
    lines, backdrop = ["file,time,duration,x,y"], RANDOM.integers(0, 255, (12, 20, 3), np.uint8)
    for name, row in {"a.mp4": 2, "b.mp4": 7}.items():
        with write_video(tmp_path / "clips" / name, (320, 192), 5) as video:
            for step in range(4):
                frame = backdrop.repeat(16, 0).repeat(16, 1)
                frame[16 * row : 16 * row + 48, 100 + 30 * step : 148 + 30 * step] = 255
                video.write(frame)
                lines.append(f"{name},{step / 5 - 0.1},0.2,{(124 + 30 * step) / 320},{(16 * row + 24) / 192}")
    (tmp_path / "clips" / "fixations.csv").write_text("\n".join(lines))
    write_picture(tmp_path / "spheres" / "a.png", RANDOM.integers(0, 255, (64, 128, 3), np.uint8), spherical=True)

    monkeypatch.setattr(base, "detect", lambda photos: [PERSON] * len(photos))
    for name in ("whole_features", "close_features"):
        monkeypatch.setattr(base, name, lambda photos: RANDOM.normal(size=(len(photos), 18, 24, 384)))
    monkeypatch.setattr(base, "turned_features", lambda *_: RANDOM.normal(size=(base.TURNS, 2, 4, 384)))
    monkeypatch.setattr(base_heads, "GAZE_MEMBERS", 1)
    monkeypatch.setattr(head_fitting, "EPOCHS", 1)
    monkeypatch.setattr(dynamics, "ITERATIONS", 3)
    for name, clips in {"spherical_unet_base": tmp_path / "clips", "cvs_base": None}.items():
        preset = MODELS[name].presets["paper"].changed(base_heads.DEMO)
        monkeypatch.setitem(MODELS, name, dataclasses.replace(MODELS[name], presets={"paper": preset}))
        file = base.reproduce(name, [tmp_path / "photos"], tmp_path / "out", tmp_path / "spheres", clips)
        model, scores = unpack(MODELS[name], file), json.loads(file.with_suffix(".json").read_text())
        assert "gaze CC" in scores
        if clips:
            assert model.get_layer("dynamics").gains.numpy()[2:].sum() > 0.1
            monkeypatch.setattr(head_fitting, "fit_gaze", None)  # The second model takes the first one's heads.
        else:
            assert model.get_layer("decoder").get_layer("composer").get_layer("pos_map").bias.numpy().any()
