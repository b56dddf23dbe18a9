"""Every model says what it is, in its file, in its export and in the registry."""

import json
import zipfile
from pathlib import Path

import keras
import numpy as np
import pytest
from support import released_lite
from support.commands import ROOT

import layers
import zoo
from pano360.errors import InputError
from zoo.inference.predictor import LocalPredictor, ServedPredictor
from zoo.models.registry import MODELS
from zoo.models.spec import Search, Spec, read_spec, spec_of, with_spec

RELEASED = ROOT / "tests" / "released" / "lite-0.2.0"


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_the_registry_has_the_spec_that_the_model_has(name):
    narrow = {"widths": (1,) * len(MODELS[name].config["widths"])} if "widths" in MODELS[name].config else {}
    assert spec_of(zoo.create(name, **narrow)) == MODELS[name].spec


def two_headed():
    """A saliency model with a signature that uses one of its inner layers, and a layer of its own."""
    inner = keras.Sequential([keras.Input((4, 8, 3)), keras.layers.Dense(2, name="hidden"), keras.layers.Dense(1)])
    panorama, other = (keras.Input((4, 8, 3), name="panorama") for _ in range(2))
    heat = keras.layers.Dense(1, name="own")(inner.get_layer("hidden")(other)) + inner(other)
    signatures = {"heat": keras.Model({"panorama": other}, {"heat": heat})}
    return with_spec(keras.Model(panorama, inner(panorama)), Spec.saliency((4, 8), None), signatures)


def test_a_saved_signature_shares_the_weights_of_the_loaded_model(tmp_path):
    model, batch = two_headed(), {"panorama": np.ones((1, 4, 8, 3))}
    expected = layers.saved_signatures(model)["heat"](batch)["heat"]
    model.save(tmp_path / "once.keras")
    keras.models.load_model(tmp_path / "once.keras").save(tmp_path / "twice.keras")
    loaded = keras.models.load_model(tmp_path / "twice.keras")
    signature = layers.saved_signatures(loaded)["heat"]
    np.testing.assert_allclose(signature(batch)["heat"], expected, rtol=1e-6)
    assert len(loaded.weights) == 6
    assert {id(weight) for weight in signature.weights} == {id(weight) for weight in loaded.weights}
    assert read_spec(tmp_path / "twice.keras") == Spec.saliency((4, 8), None)


def test_a_spec_of_a_later_version_is_refused():
    with pytest.raises(InputError, match="version is 2"):
        Spec.from_data(Spec.saliency((4, 8), None).to_data() | {"version": 2}, "model")


@pytest.mark.slow
def test_the_shipped_models_of_release_0_2_0_keep_their_results(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in released_lite.NAMES:
        with zipfile.ZipFile(RELEASED / "configs.zip") as archive:
            old = keras.saving.deserialize_keras_object(json.loads(archive.read(f"{name}.json")))
        old.set_weights(zoo.load(name).get_weights())
        old.save(f"{name}.keras")
        assert read_spec(Path(f"{name}.keras")) is None
        assert LocalPredictor(f"{name}.keras").spec == MODELS[name].spec
    found = released_lite.results(*(f"{name}.keras" for name in released_lite.NAMES))
    with np.load(RELEASED / "expected.npz") as expected:
        np.testing.assert_array_equal(found["views"], expected["views"])
        np.testing.assert_allclose(found["maps"], expected["maps"], atol=2e-3)


class OldExport:
    """A client of an export that has no spec."""

    def __init__(self, **signatures):
        self.signatures = signatures

    def predict_each(self, signature, batches):
        return ({"step": np.float32([[0.4]])} for _ in batches)


def test_an_export_with_no_spec_is_known_by_its_signatures_unless_it_lacks_its_search():
    clip, still = {"clip": (16, 264, 352, 3)}, {"panorama": (8, 16, 3)}
    assert ServedPredictor(OldExport(serving_default=clip, search={})).spec == Spec.view_scoring(16, Search.WINDOWS)
    assert ServedPredictor(OldExport(serving_default=still, video=still)).spec == Spec.saliency((8, 16), 0.4)
    with pytest.raises(InputError, match="Export it again"):
        _ = ServedPredictor(OldExport(serving_default=clip, search={}, aimed={})).spec


@pytest.mark.parametrize(
    "layer",
    [
        layers.FrameChange(1.0, 2.0),
        layers.Liveliness(4, 1.0, 2.0, 0.1, 0.3, 0.5, noise=1.0, certain=9.0),
        layers.Sharpness(4, True, 1.0, 2.0, 0.5),
        layers.MapBlend(0.5, 1.0, 0.3, 2.0),
        layers.ViewRefinement(2, 30.0, 4.0, 50.0, 2, 10.0),
    ],
    ids=lambda layer: type(layer).__name__,
)
def test_a_layers_thresholds_are_saved_with_it(layer):
    def numbers(each):
        return {name: value for name, value in vars(each).items() if isinstance(value, int | float)}

    assert numbers(type(layer).from_config(layer.get_config())) == numbers(layer)


def test_no_generic_module_names_a_layer_of_a_shipped_model():
    own = ("EquatorPrior", "FrameChange", "InvertedResidual", "Liveliness", "MapBlend", "Sharpness", "ViewPrior")
    files = [file for package in ("zoo", "export", "serving") for file in (ROOT / package).rglob("*.py")]
    generic = [file for file in files if not file.is_relative_to(ROOT / "zoo" / "models")]
    assert len(generic) > 50
    assert [(file.name, name) for file in generic for name in own if name in file.read_text("utf-8")] == []
