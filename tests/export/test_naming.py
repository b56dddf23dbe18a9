"""By default, a shipped model and any other never share a served name."""

import dataclasses
import shutil

import pytest
from support.served import toy

from export import export_model, job, naming
from pano360.errors import InputError
from zoo.models.loading import load
from zoo.models.registry import MODELS


@pytest.fixture(autouse=True)
def shipped_toy(tmp_path, monkeypatch):
    """`toy` is a shipped model, and `runs/toy` a fine-tuned one."""

    def load_toy(model):
        return toy(1) if model == "toy" else load(model)

    monkeypatch.chdir(tmp_path)
    shipped = next(entry for entry in MODELS.values() if entry.weights)
    monkeypatch.setitem(MODELS, "toy", dataclasses.replace(shipped, name="toy", weights=tmp_path / "toy.safetensors"))
    for module in (job, naming):
        monkeypatch.setattr(module, "load", load_toy)
    (tmp_path / "runs/toy").mkdir(parents=True)
    toy(2).save("runs/toy/model.keras")


def test_only_the_shipped_model_gets_its_name(tmp_path):
    shutil.copy("runs/toy/model.keras", "toy.keras")
    shutil.copytree("runs/toy", "runs/cvs_fusion")
    cases = [("toy", "toy"), (toy(1), "toy"), ("runs/cvs_fusion", "cvs_fusion")]
    cases += [(model, "toy_tuned") for model in ("runs/toy", tmp_path / "runs/toy", "toy.keras", toy(2))]
    for model, name in cases:
        assert naming.default_name(model, naming.shipped_name(model)) == name


def test_a_fine_tuned_run_does_not_follow_the_shipped_model_unless_it_is_named_so():
    assert export_model("toy").as_posix() == "models/toy/1"
    assert export_model("runs/toy").as_posix() == "models/toy_tuned/1"
    assert export_model("runs/toy", name="toy").as_posix() == "models/toy/2"
    with pytest.raises(InputError, match=r"toy/2 is not the shipped toy.*--name toy"):
        export_model("toy")


def test_an_unmarked_export_of_the_shipped_model_is_known_by_its_weights():
    (export_model("toy") / naming.SHIPPED_FILE).unlink()
    second = export_model("toy")
    with pytest.raises(InputError, match="toy/2 is a shipped model, and this is not"):
        naming.check_succession(toy(2), None, second)
