import numpy as np
import pytest
from support.commands import refusal, run

import zoo
from pano360.errors import InputError
from zoo.models.loading import digest
from zoo.models.registry import MODELS
from zoo.models.spec import spec_of

LOAD = """
import pathlib, sys
import keras, numpy as np
import layers

for file in pathlib.Path(sys.argv[1]).glob("*.keras"):
    model = keras.models.load_model(file)
    inputs = keras.tree.pack_sequence_as(model.input, list(np.load(file.with_suffix(".in.npz")).values()))
    np.savez(file.with_suffix(".out.npz"), *keras.tree.flatten(model(inputs)))
assert not {"zoo", "tfrecords", "av"} & set(sys.modules)
"""


@pytest.mark.slow
def test_every_model_loads_with_only_layers_offline_and_gives_the_same_outputs(tmp_path):
    import keras

    random, expected = np.random.default_rng(0), {}
    for name, entry in MODELS.items():
        # A base model's demo has the same layers, and a small part of the backbone's cost.
        is_quick = entry.weights and not name.endswith("_base")
        model = zoo.load(name) if is_quick else zoo.create(name, **entry.presets["demo"].config)
        assert model.name == name
        assert spec_of(model).task == entry.spec.task
        assert not any(isinstance(layer, keras.layers.Lambda) for layer in model._flatten_layers())
        shapes = [[2, *(size or 48 for size in tensor.shape[1:])] for tensor in model.inputs]
        inputs = [random.uniform(0, 255, shape).astype("float32") for shape in shapes]
        expected[name] = keras.tree.flatten(model(keras.tree.pack_sequence_as(model.input, inputs)))
        np.savez(tmp_path / f"{name}.in.npz", *inputs)
        model.save(tmp_path / f"{name}.keras")
    result = run("-c", LOAD, tmp_path, HF_HUB_OFFLINE="1", HF_HOME=str(tmp_path / "empty"))
    assert result.returncode == 0, result.stderr
    for name, outputs in expected.items():
        for actual, wanted in zip(np.load(tmp_path / f"{name}.out.npz").values(), outputs, strict=True):
            assert np.isfinite(actual).all()
            np.testing.assert_allclose(actual, wanted, rtol=1e-5, atol=1e-5, err_msg=name)


def test_the_list_names_every_model_without_tensorflow():
    result = run("-X", "importtime", "-m", "zoo")
    assert [line.split()[0] for line in result.stdout.splitlines()[1:]] == list(MODELS)
    assert "tensorflow" not in result.stderr


def test_a_models_digest_follows_its_settings_and_survives_saving(tmp_path):
    model, other = (zoo.create("cvs_c3d", widths=(2,) * 4, c3d_width=1, bandwidth=h) for h in (1.0, 3.0))
    other.set_weights(model.get_weights())
    model.save(tmp_path / "model.keras")
    assert digest(zoo.load(tmp_path)) == digest(zoo.load(tmp_path)) != digest(other) != digest(model)


def test_a_name_without_weights_gives_the_training_command():
    with pytest.raises(InputError, match=r"python -m zoo\.train --model cvs_fusion"):
        zoo.load("cvs_fusion")


def test_unknown_names_and_settings_are_refused(tmp_path):
    assert "no model 'cvs'" in refusal("zoo.train", "--model", "cvs", cwd=tmp_path)
    with pytest.raises(InputError, match="no setting 'width'"):
        zoo.create("cvs_fusion", width=3)
    assert not any(tmp_path.iterdir())
