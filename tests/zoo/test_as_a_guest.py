"""Library calls inside a host program: its Keras settings, its random numbers, its terminal and its disk."""

import dataclasses
import random
import threading

import keras
import numpy as np
import pytest
import tensorflow as tf

import zoo
from pano360.errors import InputError
from zoo.gaze.job import Request, write_saliency
from zoo.inference import predictor
from zoo.models.loading import stored_digest
from zoo.models.registry import MODELS
from zoo.synthetic.dancer_scenes import Scene
from zoo.synthetic.gaze_records import build_records
from zoo.training.job import train

pytestmark = pytest.mark.slow

PANORAMA = next(Scene(0).frames(None, (256, 128), np.zeros(1)))
TINY = {"size": (16, 32), "widths": (2, 2, 2, 2)}


def scorer(bias=0.0):
    clip = keras.Input((1, 6, 8, 3), name="clip")
    score = keras.layers.Dense(1, bias_initializer=keras.initializers.Constant(bias))
    return keras.Model(clip, score(keras.layers.Flatten()(clip)), name="scorer")


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("guest") / "trip.mp4"
    Scene(0).film(path, None, (256, 128), seconds=10, rate=2)
    return path


def test_a_hosts_precision_policy_changes_no_result_and_is_left_as_it_was():
    def results():
        predictor._local.cache_clear()
        return zoo.predict_saliency(PANORAMA, "spherical_unet_lite"), zoo.best_view(PANORAMA, "cvs_lite")

    saliency, view = results()
    keras.config.set_dtype_policy("mixed_float16")
    try:
        mixed_saliency, mixed_view = results()
        assert keras.config.dtype_policy().name == "mixed_float16"
    finally:
        keras.config.set_dtype_policy("float32")
    np.testing.assert_array_equal(mixed_saliency, saliency)
    assert mixed_view == view


@pytest.mark.parametrize(
    ("module", "setting", "value"),
    [(keras.backend, "backend", "jax"), (keras.config, "image_data_format", "channels_first")],
)
def test_a_keras_setting_that_cannot_be_used_is_named(module, setting, value, monkeypatch, tmp_path):
    model = scorer()
    monkeypatch.setattr(module, setting, lambda: value)
    for call in (lambda: zoo.best_view(PANORAMA, model), lambda: train("planar_unet", out=tmp_path / "run")):
        with pytest.raises(InputError, match=value):
            call()


def test_training_prints_nothing_and_leaves_the_hosts_generators_alone(tmp_path, capsys):
    def draws(between):
        keras.utils.set_random_seed(7)
        between()
        return random.random(), np.random.random(), float(tf.random.uniform(()))

    records, stages = build_records(tmp_path / "records", train=1, validation=1).folder, set()

    def work():
        settings = {"epochs": 1, "progress": lambda stage, done, total: stages.add(stage), **TINY}
        zoo.load(train("planar_unet", records, tmp_path / "run", **settings))

    assert draws(work) == draws(lambda: None)
    assert stages == {"Epoch 1/1"}
    assert capsys.readouterr() == ("", "")


def test_a_job_reports_its_progress_and_can_run_with_no_cache(video, score_cache, capsys):
    calls = []
    zoo.find_highlights(video, scorer(), cache=False, progress=lambda *call: calls.append(call))
    assert calls == [("Scoring", 0, 10), ("Scoring", 5, 10), ("Scoring", 10, 10)]
    assert not any(score_cache.iterdir())
    assert capsys.readouterr() == ("", "")


def test_a_callback_cancels_a_job_which_leaves_no_file_and_no_thread(video, tmp_path):
    def cancel(stage, done, total):
        if done:
            raise InterruptedError

    threads, request = threading.active_count(), Request(zoo.create("planar_unet", **TINY))
    with pytest.raises(InterruptedError):
        write_saliency([video], tmp_path, request, progress=cancel)
    with pytest.raises(InterruptedError):
        zoo.find_highlights(video, scorer(), progress=cancel)
    assert not any(tmp_path.iterdir())
    assert threading.active_count() == threads


def test_scores_that_are_not_numbers_are_named_and_not_cached(video, score_cache):
    with pytest.raises(InputError, match="scorer gives values that are not numbers"):
        zoo.find_highlights(video, scorer(np.nan))
    assert not list(score_cache.rglob("*.npz"))


@pytest.mark.parametrize("damage", ["a bit of the map", "other arrays", "cut short"])
def test_a_damaged_cache_entry_is_computed_again(video, score_cache, damage):
    model = zoo.create("cvs_c3d", widths=(2,) * 4, c3d_width=1) if damage == "a bit of the map" else scorer()
    shots = zoo.find_highlights(video, model, end=5, aspect="9:16").shots
    (file,) = score_cache.rglob("0.npz")
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    if damage == "other arrays":
        np.savez(file, start=0)
    else:
        file.write_bytes(content[:-30] if damage == "cut short" else content)
    assert zoo.find_highlights(video, model, end=5, aspect="9:16").shots == shots


def test_the_cache_tells_a_shipped_model_from_the_same_weights_with_other_settings(monkeypatch):
    before, entry = stored_digest("cvs_lite"), MODELS["cvs_lite"]
    changed = {"paper": entry.presets["paper"].changed({"motion_gain": 0.0})}
    monkeypatch.setitem(MODELS, "cvs_lite", dataclasses.replace(entry, presets=changed))
    assert stored_digest("cvs_lite") != before


@pytest.mark.parametrize("call", [zoo.best_view, zoo.predict_saliency])
def test_a_call_for_one_panorama_refuses_a_video(video, call):
    with pytest.raises(InputError, match=r"trip\.mp4 is a video"):
        call(video)
