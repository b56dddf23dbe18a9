"""`python -m export --format keras`. That its results are the model's is tested with every export."""

import sys
from pathlib import Path

import keras
import pytest
from support.commands import refusal, run
from support.served import contents, toy

import zoo
from export import export_keras
from export.__main__ import main
from pano360.errors import InputError, OutputError
from zoo.models.registry import MODELS

pytestmark = pytest.mark.slow

LOAD = """
import sys
import keras, numpy as np
import layers

model = keras.models.load_model("gaze.keras")
for shape in ((2, 50, 100, 3), (1, 300, 600, 3)):
    saliency = model.predict(np.full(shape, 99, np.uint8), verbose=0)["saliency"]
    assert (len(saliency), round(float(saliency.max()), 3)) == (shape[0], 1)
assert not {"export", "serving", "tfrecords", "zoo"} & set(sys.modules)
"""


def small_model():
    return zoo.create("planar_unet", **MODELS["planar_unet"].presets["demo"].config)


@pytest.fixture(autouse=True)
def run_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("runs/gaze").mkdir(parents=True)
    small_model().save("runs/gaze/model.keras")


def test_the_commands_file_takes_any_size_with_only_layers_imported(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["export", "runs/gaze", "--format", "keras"])
    for variable in ("CUDA_VISIBLE_DEVICES", "KERAS_BACKEND"):
        monkeypatch.setenv(variable, "")  # The command sets them, and this restores them.
    main()
    assert capsys.readouterr().out == "Wrote gaze.keras\n"
    result = run("-c", LOAD, cwd=tmp_path)
    assert result.returncode == 0, result.stderr


def test_only_an_export_of_the_same_model_is_replaced(tmp_path):
    assert export_keras("runs/gaze") == export_keras("runs/gaze")
    keras.models.load_model("gaze.keras").save("saved-again.keras")
    Path("text.keras").write_text("mine")
    before = contents(tmp_path)
    for model, out, cause in (
        (small_model(), "gaze.keras", "another source"),
        ("runs/gaze", "saved-again.keras", "--overwrite"),
        ("runs/gaze", "text.keras", "--overwrite"),
    ):
        with pytest.raises(OutputError, match=cause):
            export_keras(model, out)
    with pytest.raises(OutputError, match="also an input"):
        export_keras("runs/gaze", "runs/gaze/model.keras", overwrite=True)
    assert contents(tmp_path) == before
    assert export_keras("runs/gaze", "text.keras", overwrite=True).stat().st_size > 1000


def test_mistakes_are_answered_at_once(tmp_path):
    before = contents(tmp_path)
    assert "only for --format savedmodel" in refusal("export", "runs/gaze", "--format", "keras", "--label", "stable")
    with pytest.raises(InputError, match=r"end in \.keras"):
        export_keras("runs/gaze", "gaze.h5")
    with pytest.raises(InputError, match="only scores single views"):
        export_keras(toy())
    assert contents(tmp_path) == before
