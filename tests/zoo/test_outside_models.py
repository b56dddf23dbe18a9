"""A model from outside the package trains, resumes, evaluates, exports and runs in the jobs."""

import json
import sys

import keras
import numpy as np
import pytest
from support.commands import ROOT, run

import export
import serving
import zoo
from pano360.errors import InputError
from zoo.evaluation.ranking import evaluate_ranking
from zoo.evaluation.saliency import evaluate_saliency
from zoo.models import registry
from zoo.synthetic.dancer_scenes import Scene
from zoo.synthetic.gaze_records import build_records
from zoo.training.job import train

PACKAGE = """
import keras

@keras.saving.register_keras_serializable(package="outside")
class Halved(keras.layers.Layer):
    def call(self, pixels):
        return pixels / 2

def tiny_gaze(width=2):
    panorama = keras.Input((16, 32, 3), name="panorama")
    hidden = keras.layers.Conv2D(width, 1)(Halved()(panorama) / 128)
    return keras.Model(panorama, keras.layers.Conv2D(1, 1, activation="sigmoid")(hidden))
"""
PROJECT = """
[project]
name = "outside"
version = "1"
entry-points."zoo360.models".tiny_gaze = "outside:tiny_gaze"
"""
PANORAMA = next(Scene(0).frames(None, (128, 64), np.zeros(1)))


def scorer(size=(2, 6, 8)):
    clip = keras.Input((*size, 3), name="clip")
    return keras.Model(clip, keras.layers.Dense(1)(keras.layers.GlobalAveragePooling3D()(clip) / 255))


@pytest.fixture(autouse=True)
def own_registry():
    before = dict(registry.MODELS)
    yield
    registry.MODELS.clear()
    registry.MODELS.update(before)


@pytest.fixture(scope="module")
def gaze(tmp_path_factory):
    return build_records(tmp_path_factory.mktemp("gaze") / "records", train=2, validation=1).folder


@pytest.mark.slow
def test_an_installed_package_goes_from_training_to_a_grpc_call(gaze, tmp_path, monkeypatch):
    (tmp_path / "source").mkdir()
    (tmp_path / "source" / "outside.py").write_text(PACKAGE)
    (tmp_path / "source" / "pyproject.toml").write_text(PROJECT)
    site = tmp_path / "site"
    installing = run("-m", "pip", "install", "--no-deps", "--no-build-isolation", "--target", site, tmp_path / "source")
    assert installing.returncode == 0, installing.stderr

    def command(*words):
        result = run("-m", *words, cwd=tmp_path, PYTHONPATH=f"{ROOT}:{site}")
        assert result.returncode == 0, result.stderr
        return result.stdout

    assert "tiny_gaze" in command("zoo")
    command("zoo.train", "--model", "tiny_gaze", "--data", gaze, "--epochs", 1, "--set", "width=3")

    # This process has never imported the package, whose layer the run's file names.
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="needs Halved, which is not imported"):
        zoo.load("runs/tiny_gaze")
    monkeypatch.syspath_prepend(site)
    assert zoo.load("runs/tiny_gaze").count_params() == 16
    train("tiny_gaze", resume=True, epochs=2)
    assert len(json.loads((tmp_path / "runs/tiny_gaze/history.json").read_bytes())) == 2
    assert np.isfinite(evaluate_saliency(["runs/tiny_gaze"], gaze).rows["tiny_gaze"]["cc"].value)
    export.export_model("runs/tiny_gaze")
    with serving.Server("models", port=0) as server:
        served = zoo.predict_saliency(PANORAMA, "tiny_gaze", server.address)
    np.testing.assert_allclose(served, zoo.predict_saliency(PANORAMA, "runs/tiny_gaze"), atol=1e-4)
    assert np.ptp(served) > 0


@pytest.mark.slow
def test_a_builder_is_imported_when_the_user_names_it_and_never_because_a_run_does(
    small_triplets, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "mine", sys.modules[__name__])
    folder = train("mine:scorer", small_triplets, epochs=1)
    assert folder.as_posix() == "runs/scorer"
    assert "accuracy" in evaluate_ranking([folder], small_triplets).rows["scorer"]
    assert zoo.best_view(PANORAMA, folder).fov == 65.5

    (tmp_path / "trap.py").write_text("raise SystemError('imported')")
    settings = folder / "settings.json"
    settings.write_text(settings.read_text().replace("mine:scorer", "trap:scorer"))
    with pytest.raises(InputError, match="has model trap:scorer"):
        train("mine:scorer", resume=True)


@pytest.mark.slow
def test_a_copy_of_a_built_model_trains(gaze, tmp_path):
    panorama, previous = keras.Input((16, 32, 3), name="panorama"), keras.Input((16, 32, 1), name="previous")
    both = keras.layers.Concatenate()([panorama / 255, previous])
    model = keras.Model([panorama, previous], keras.layers.Dense(1, "sigmoid")(both), name="mine")
    before = model.get_weights()[0]
    trained = zoo.load(train(model, gaze, tmp_path / "run", epochs=1))
    assert trained.name == "mine"
    assert not np.allclose(trained.get_weights()[0], before)
    np.testing.assert_array_equal(model.get_weights()[0], before)


def test_a_registered_builder_has_its_arguments_as_settings_and_cannot_take_our_names():
    zoo.register("mine", scorer)
    assert zoo.create("mine", size=(3, 4, 4)).input.shape == (None, 3, 4, 4, 3)
    assert zoo.best_view(PANORAMA, scorer((None, None, None)), fov=70).fov == 70
    with pytest.raises(InputError, match="already a model 'cvs_lite'"):
        zoo.register("cvs_lite", scorer)


def wrong(shape, name, last):
    pixels = keras.Input(shape, name=name)
    return lambda: keras.Model(pixels, last(pixels))


@pytest.mark.parametrize(
    ("builder", "cause"),
    [
        (lambda: None, "not a Keras model"),
        (lambda width: None, "needs a default"),
        (wrong((8, 16, 3), "image", keras.layers.Dense(1)), 'input named "clip"'),
        (wrong((8, 16, 3), "panorama", keras.layers.Dense(2)), r"saliency .* must be \(batch, h, w, 1\)"),
        (wrong((8, 16, 3), "panorama", lambda x: x[..., :1]), "no weights to train"),
        (wrong((8, 16, 3), "panorama", lambda x: keras.layers.Dense(1)(keras.layers.Lambda(lambda y: y)(x))), "Lambda"),
    ],
)
def test_a_model_that_could_not_be_used_is_refused_before_it_trains(builder, cause, gaze, tmp_path):
    zoo.register("mine", builder)
    with pytest.raises(InputError, match=cause):
        train("mine", gaze, tmp_path / "run")
    assert not (tmp_path / "run").exists()
