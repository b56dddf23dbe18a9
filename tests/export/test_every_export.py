"""Each registered model, exported and called as it would be in production."""

import functools
import json

import numpy as np
import pytest
from support.commands import run
from support.served import Stubs, pictures
from tensorflow.core.framework.types_pb2 import DT_STRING, DT_UINT8
from tensorflow.python.framework import kernels

import serving
import zoo
from export import export_model
from serving.session import GraphError, Session, read_meta_graph
from zoo.inference.signatures import signatures_of
from zoo.models.registry import MODELS
from zoo.models.tasks import SALIENCY

SMALLER = {"k": 2, "c3d_width": 2}
"""Settings that save time and change no step of a graph."""

DECODING = {"DecodeJpeg", "DecodePaddedRaw", "DecodePng", "ExtractJpegShape", "StringLength", "StringSplitV2", "Substr"}
BYTE_COPIES = {"GatherV2", "TensorListSetItem", "TensorListStack", "Tile"}
"""On uint8 pixels, which start on the host, these run there and leave less to upload."""

LOAD = """
import json, sys
import keras, numpy as np

for folder, case in json.loads(sys.argv[1]).items():
    inputs, expected = (dict(np.load(f"{case}.{part}.npz")) for part in ("in", "out"))
    for key, found in keras.layers.TFSMLayer(folder, call_endpoint="serving_default")(*inputs.values()).items():
        np.testing.assert_allclose(found, expected.pop(key), atol=1e-4, rtol=1e-4, err_msg=folder)
    assert not expected
assert not {"export", "layers", "pano360", "serving", "tfrecords", "zoo"} & set(sys.modules)
"""


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """For a name: its export, the model, and three inputs and their Keras results for each signature."""

    @functools.cache
    def export(name):
        config = MODELS[name].presets["demo"].config
        smaller = {key: SMALLER.get(key, value) for key, value in config.items()}
        model = zoo.load(name) if MODELS[name].weights else zoo.create(name, **smaller)
        cases = {}
        for signature, twin in signatures_of(model).items():
            inputs = {key: three(tensor) for key, tensor in twin.input.items()}
            cases[signature] = inputs, {key: np.asarray(value) for key, value in twin(inputs).items()}
        return export_model(model, tmp_path_factory.mktemp(name)), model, cases

    return export


def three(tensor):
    shape = (3, *tensor.shape[1:])
    return pictures(shape) if tensor.dtype == "uint8" else np.random.default_rng(0).random(shape, "float32")


def assert_agree(found, expected, batch):
    assert found.keys() == expected.keys()
    for key in expected.keys() - {"best_view"}:
        np.testing.assert_allclose(found[key], expected[key][:batch], rtol=0, atol=1e-4, err_msg=key)
    if "best_view" in found:
        # Where views tie, either is right.
        chosen = (found["views"] == found["best_view"][:, None]).all(axis=-1)
        np.testing.assert_allclose(expected["scores"][:batch][chosen], expected["best_score"][:batch, 0], atol=1e-4)


@pytest.mark.parametrize("name", MODELS)
def test_keras_the_cpp_loader_and_grpc_agree(exported, name):
    folder, _, cases = exported(name)
    session = Session(folder)
    with serving.Server(folder.parents[1], port=0) as server, (stubs := Stubs(server.address)).channel:
        for signature, (inputs, expected) in cases.items():
            assert f"{signature}_bytes" in session.signatures
            for batch in (1, 3):
                some = {key: value[:batch] for key, value in inputs.items()}
                assert_agree(session.run(signature, some), expected, batch)
                assert_agree(stubs.predict(some, name=name, signature_name=signature), expected, batch)
            for key, value in inputs.items():
                with pytest.raises(GraphError, match="not compatible with expected shape"):
                    session.run(signature, inputs | {key: value[:, 1:]})
            if len(inputs) > 1:
                with pytest.raises(GraphError, match="same batch size"):
                    session.run(signature, inputs | {key: value[:1]})


@pytest.mark.parametrize("name", MODELS)
def test_all_but_reading_the_input_has_gpu_kernels(exported, name):
    if not has_gpu_kernel("Conv2D", {}):
        pytest.skip("This build of TensorFlow has no GPU kernels to look up.")
    lacking = set()
    for function in read_meta_graph(exported(name)[0]).graph_def.library.function:
        if not function.signature.name.startswith("__inference__traced_"):
            heavy = [node for node in function.node_def if not reads_input(node)]
            lacking |= {(node.op, node.name) for node in heavy if not has_gpu_kernel(node.op, node.attr)}
    assert not lacking
    assert not has_gpu_kernel("ResizeArea", {})


def reads_input(node):
    types = {attribute.type for attribute in node.attr.values()}
    return node.op in DECODING or DT_STRING in types or (node.op in BYTE_COPIES and DT_UINT8 in types)


def has_gpu_kernel(op, attributes):
    return any(
        all(
            rule.name not in attributes or attributes[rule.name].type in rule.allowed_values.list.type for rule in rules
        )
        for rules in gpu_constraints(op)
    )


@functools.cache
def gpu_constraints(op):
    found = kernels.get_registered_kernels_for_op(op).kernel
    return [kernel.constraint for kernel in found if kernel.device_type in ("GPU", "DEFAULT")]


def test_tfsmlayer_runs_every_export_without_our_packages(exported, tmp_path):
    cases = {}
    for name in MODELS:
        folder, _, signatures = exported(name)
        for part, arrays in zip(("in", "out"), signatures["serving_default"], strict=True):
            np.savez(tmp_path / f"{name}.{part}.npz", **{key: value[:1] for key, value in arrays.items()})
        cases[str(folder)] = str(tmp_path / name)
    result = run("-c", LOAD, json.dumps(cases), cwd=tmp_path, PYTHONPATH="")
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("name", [name for name, entry in MODELS.items() if entry.spec.task == SALIENCY])
def test_a_served_saliency_job_gives_the_local_map(exported, name):
    folder, model, _ = exported(name)
    image = pictures((256, 512, 3))
    with serving.Server(folder.parents[1], port=0) as server:
        served = zoo.predict_saliency(image, f"{name}@1", server=server.address)
    np.testing.assert_allclose(served, zoo.predict_saliency(image, model), atol=1e-4)
