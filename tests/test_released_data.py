"""What any release wrote opens whole, and gives the results that it gave then."""

import json
import shutil
from pathlib import Path

import keras
import numpy as np
import pytest
from support import released

import layers
import zoo
from pano360 import Plan
from pano360.plan import check_replaceable
from zoo.inference.signatures import signatures_of
from zoo.training.job import train

ARCHIVES = sorted(Path(__file__).with_name("released").glob("*.zip"))
CORRECTED = {"0.1.0": {"window_prior"}}
"""Results that a later release changed on purpose, as the changelog says. Their layers must still load whole."""


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.stem, autouse=True)
def release(request, tmp_path, monkeypatch):
    shutil.unpack_archive(request.param, tmp_path)
    monkeypatch.chdir(tmp_path)
    return request.param.stem


def assert_as_released(name, found, corrected=()):
    with np.load(f"{name}.expected.npz") as expected:
        for key, wanted in expected.items():
            if key in corrected:
                assert found[key].shape == wanted.shape
            elif wanted.dtype.kind == "f":
                tolerance = 1e-3 * np.nanmax(np.abs(wanted))
                np.testing.assert_allclose(found[key], wanted, atol=tolerance, err_msg=key)
            else:
                np.testing.assert_array_equal(found[key], wanted, err_msg=key)


def test_records():
    assert_as_released("triplets", released.read_triplets("triplets"))
    assert_as_released("gaze", released.read_gaze("gaze"))


def test_every_custom_layer_loss_and_metric(release):
    model = keras.models.load_model("layers.keras")
    assert_as_released("layers", released.outputs(model), CORRECTED.get(release, ()))
    windows = [layer for layer in model.layers if isinstance(layer, layers.SlidingWindow)]
    assert {tuple(window.prior or ()) for window in windows} == {(), (20, 18)}
    assert next(layer for layer in model.layers if isinstance(layer, layers.PreviousMap)).step == 0.4


@pytest.mark.parametrize("name", released.RUNS)
def test_a_run_loads_and_its_checkpoints_hold_the_same_model(name):
    model = zoo.load(name)
    assert_as_released(name, released.outputs(model))
    assert len(signatures_of(model)) == 2
    history = json.loads(Path(name, "history.json").read_text())
    for file in ("model.keras", "history.json"):
        Path(name, file).unlink()
    train(name, released.RUNS[name][0], name, resume=True)
    assert_as_released(name, released.outputs(zoo.load(name)))
    assert json.loads(Path(name, "history.json").read_text()) == history


def test_a_plan_loads_and_counts_as_unedited():
    assert Plan.load("reel.json") == Plan(Path("trip.mp4").resolve(), (released.SHOT,), "9:16", "equirectangular")
    check_replaceable("reel.json")
