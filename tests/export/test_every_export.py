"""Each registered model, exported and called as it would be in production."""

import contextlib
import functools
import json
from dataclasses import dataclass
from pathlib import Path

import grpc
import keras
import numpy as np
import pytest
import tensorflow as tf
from support.commands import run
from support.served import Stubs, encoded, pictures
from tensorflow.core.framework.types_pb2 import DT_STRING, DT_UINT8
from tensorflow.python.framework import kernels

import serving
import zoo
from export import checks, export_keras, export_model
from export.graph import Graph
from export.samples import sample
from pano360.coordinates import to_vectors
from serving.session import Session, read_meta_graph
from zoo.models.registry import MODELS
from zoo.models.spec import spec_of
from zoo.models.tasks import SALIENCY
from zoo.synthetic.dancer_scenes import Scene

pytestmark = pytest.mark.slow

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


@dataclass
class Export:
    """A model and its export, on a running server.

    Attributes:
        cases: For each of the model's signatures, a batch of inputs and its Keras results.
    """

    model: keras.Model
    folder: Path
    address: str
    cases: dict


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """A function from a model's name to its `Export`."""

    @functools.cache
    def export(name):
        config = MODELS[name].presets["demo"].config
        smaller = {key: SMALLER.get(key, value) for key, value in config.items()}
        # A base model's demo has the same graphs, and a small part of the backbone's cost.
        is_quick = MODELS[name].weights and not name.endswith("_base")
        keras.utils.set_random_seed(0)
        model = zoo.load(name) if is_quick else zoo.create(name, **smaller)
        graphs, sessions, keras_results = [], [], []
        with pytest.MonkeyPatch.context() as patch:
            # The export's own check has already run Keras and optimised the graphs, which takes most of the time.
            patch.setattr("export.graph.Graph", kept(Graph, graphs))
            patch.setattr("export.checks.Session", kept(Session, sessions))
            patch.setattr("export.checks._results", kept(checks._results, keras_results))
            patch.setattr("serving.catalog._load", lambda folder: sessions[0])
            folder = export_model(model, tmp_path_factory.mktemp(name), name)
            server = servers.enter_context(serving.Server(folder.parents[1], port=0))
        cases = {
            signature: (sample(graphs[0].signatures[signature].inputs, checks.BATCH), expected)
            for signature, expected in zip(graphs[0].keras_signatures, keras_results, strict=True)
        }
        return Export(model, folder, server.address, cases)

    with contextlib.ExitStack() as servers:
        yield export


def kept(make, made):
    """`make`, which now also appends each of its results to `made`."""
    return lambda *arguments, **keywords: made.append(make(*arguments, **keywords)) or made[-1]


def assert_agree(found, expected, batch):
    assert found.keys() == expected.keys()
    for key in expected.keys() - {"best_view"}:
        # Sizes in degrees reach the hundreds, where float32's own rounding is near 1e-4.
        np.testing.assert_allclose(found[key], expected[key][:batch], rtol=1e-5, atol=1e-4, err_msg=key)
    for item, view in enumerate(found.get("best_view", ())):
        if not np.array_equal(view, expected["best_view"][item]):
            # Where windows tie, either is right.
            chosen = (found["views"][item] == view).all(axis=-1)
            np.testing.assert_allclose(expected["scores"][item][chosen], expected["best_score"][item], atol=1e-4)


@pytest.mark.parametrize("name", MODELS)
def test_keras_and_grpc_agree(exported, name):
    export, stubs = exported(name), Stubs(exported(name).address)
    with stubs.channel, serving.Client(export.address, name) as client:
        for signature, (inputs, expected) in export.cases.items():
            call = functools.partial(stubs.predict, name=name, signature_name=signature)
            assert f"{signature}_bytes" in client.signatures
            for batch in (1, checks.BATCH):
                assert_agree(call({key: value[:batch] for key, value in inputs.items()}), expected, batch)
            for key, value in inputs.items():
                with pytest.raises(grpc.RpcError, match="not compatible with expected shape"):
                    call(inputs | {key: value[:, 1:]})
            if len(inputs) > 1:
                with pytest.raises(grpc.RpcError, match="same batch size"):
                    call(inputs | {key: value[:1]})


@pytest.mark.parametrize("name", MODELS)
def test_all_but_reading_the_input_has_gpu_kernels(exported, name):
    if not has_gpu_kernel("Conv2D", {}):
        pytest.skip("This build of TensorFlow has no GPU kernels to look up.")
    lacking = set()
    for function in read_meta_graph(exported(name).folder).graph_def.library.function:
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
        export = exported(name)
        for part, arrays in zip(("in", "out"), export.cases["serving_default"], strict=True):
            np.savez(tmp_path / f"{name}.{part}.npz", **{key: value[:1] for key, value in arrays.items()})
        cases[str(export.folder)] = str(tmp_path / name)
    result = run("-c", LOAD, json.dumps(cases), cwd=tmp_path, PYTHONPATH="")
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("name", [name for name, entry in MODELS.items() if entry.spec.task == SALIENCY])
def test_a_served_saliency_job_gives_the_local_map(exported, name):
    export, image = exported(name), pictures((256, 512, 3))
    served = zoo.predict_saliency(image, f"{name}@1", server=export.address)
    np.testing.assert_allclose(served, zoo.predict_saliency(image, export.model), atol=1e-4)


def test_a_served_reel_that_follows_has_the_local_plan(exported, tmp_path):
    export = exported("cvs_base")
    Scene(0).film(tmp_path / "a.mp4", None, (512, 256), seconds=3)
    served = zoo.find_highlights(tmp_path / "a.mp4", "cvs_base", server=export.address, cache=False)
    local = zoo.find_highlights(tmp_path / "a.mp4", export.model, cache=False)
    assert [(shot.start, shot.end) for shot in served.shots] == [(shot.start, shot.end) for shot in local.shots]
    for ours, theirs in zip(served.shots, local.shots, strict=True):
        for time in np.linspace(ours.start, ours.end, 5):
            view = ours.view_at(time)
            assert_same_view((view.yaw, view.pitch, view.fov), theirs.view_at(time))


def scene(seed, size):
    """A generated panorama of this height and width."""
    return next(Scene(seed).frames(None, size[::-1], np.zeros(1)))


def assert_same_view(found, view):
    cosine = to_vectors(found[0], found[1]) @ to_vectors(view.yaw, view.pitch)
    assert cosine >= np.cos(np.radians(1))
    assert abs(found[2] - view.fov) <= 1


@pytest.mark.parametrize("name", [name for name, entry in MODELS.items() if entry.weights])
def test_python_grpc_and_a_keras_file_agree_on_ten_scenes(exported, name, tmp_path, monkeypatch):
    export, spec = exported(name), spec_of(exported(name).model)
    monkeypatch.setattr("export.checks.check_keras_file", lambda *arguments: None)  # This test does more.
    reloaded = keras.models.load_model(export_keras(export.model, tmp_path / "app.keras"))
    call_file = tf.function(reloaded, input_signature=[tf.TensorSpec((1, None, None, 3), tf.uint8)], autograph=False)
    assert reloaded.output.keys() == ({"saliency"} if spec.task == SALIENCY else {"best_view", "best_score"})
    signature = "serving_default_bytes" if spec.task == SALIENCY else "search_bytes"
    answers = []
    with serving.Client(export.address, name) as client:
        for seed in range(10):
            panorama = scene(seed, spec.size)
            others = client.predict(signature, panorama=[encoded(panorama)]), call_file(panorama[None])
            if spec.task == SALIENCY:
                answers.append(zoo.predict_saliency(panorama, export.model))
                for outputs in others:
                    np.testing.assert_allclose(outputs["saliency"][0, ..., 0], answers[-1], rtol=0, atol=1e-4)
            else:
                view = zoo.best_view(panorama, export.model)
                answers.append(np.array([view.yaw, view.pitch]))
                for outputs in others:
                    assert_same_view(np.asarray(outputs["best_view"][0]), view)
    assert len({answer.tobytes() for answer in answers}) > 5


def test_the_view_signature_is_the_search_without_its_maps(exported):
    export = exported("cvs_c3d")
    files = [encoded(scene(0, MODELS["cvs_c3d"].spec.size))]
    with serving.Client(export.address, "cvs_c3d") as client:
        whole, abridged = (client.predict(signature, panorama=files) for signature in ("search_bytes", "view_bytes"))
        assert {"view", "view_frames_bytes"} <= client.signatures.keys()
    assert abridged.keys() == {"best_view", "best_score"}
    for key, found in abridged.items():
        np.testing.assert_allclose(found, whole[key], atol=1e-6)
