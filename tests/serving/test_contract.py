"""What callers may expect of a server. The same tests run against each server that is at hand.

They always run against the local one; against `tensorflow_model_server` if it is on the PATH; and against the
server at ZOO360_TEST_SERVER. That one must hold the models that `support.served` writes, and must not batch.
"""

import contextlib
import os
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
from grpc import StatusCode
from support.served import CLIP, NAME, Stubs, clips, declaring, encoded, pictures, scores, toy, until
from tensorflow_serving.apis.get_model_metadata_pb2 import GetModelMetadataRequest, SignatureDefMap
from tensorflow_serving.apis.get_model_status_pb2 import GetModelStatusRequest, ModelVersionStatus

import serving
from zoo.models.loading import digest

BINARY = shutil.which("tensorflow_model_server")
GIVEN = os.environ.get("ZOO360_TEST_SERVER")
SERVERS = ["local", *["binary", "binary-batching"] * bool(BINARY), *["given"] * bool(GIVEN)]
JPEG = encoded(pictures((480, 640, 3)), ".jpg")
PNG = encoded(pictures((480, 640, 3)))


@contextlib.contextmanager
def binary(models, batching):
    # The binary's TCP port listens on every interface, and a socket file does not.
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--port=0", f"--grpc_socket_path={folder}/grpc", f"--model_config_file={models}/models.config"]
        flags += ["--allow_version_labels_for_unavailable_models=true", "--grpc_max_threads=64"]
        flags += ["--enable_batching=true", f"--batching_parameters_file={models}/batching.config"] * batching
        with subprocess.Popen([BINARY, *flags]) as process:
            try:
                yield f"unix:{folder}/grpc"
            finally:
                process.kill()


@pytest.fixture(scope="module", params=SERVERS)
def address(request):
    if request.param == "local":
        yield request.getfixturevalue("toy_server").address
    elif request.param == "given":
        yield GIVEN
    else:
        with binary(request.getfixturevalue("toy_models"), "batching" in request.param) as address:
            yield address


@pytest.fixture(scope="module")
def stubs(address):
    stubs = Stubs(address)
    with stubs.channel:
        grpc.channel_ready_future(stubs.channel).result(120)
        until(lambda: states(stubs) == dict.fromkeys((1, 2), ModelVersionStatus.AVAILABLE))
        yield stubs


def states(stubs, **spec):
    reply = stubs.model.GetModelStatus(GetModelStatusRequest(model_spec={"name": NAME, **spec}), timeout=30)
    return {each.version: each.state for each in reply.model_version_status}


def metadata(stubs, fields=("signature_def",), **spec):
    request = GetModelMetadataRequest(model_spec={"name": NAME, **spec}, metadata_field=fields)
    return stubs.prediction.GetModelMetadata(request, timeout=30)


def failure(stubs, call, *arguments, **keywords):
    """The error of a call, after which the server must go on."""
    with pytest.raises(grpc.RpcError) as caught:
        call(*arguments, **keywords)
    assert stubs.predict({"clip": clips(1)})["score"].shape == (1, 1)
    return caught.value


@pytest.mark.parametrize(
    ("spec", "version"), [({}, 2), ({"version": {"value": 1}}, 1), ({"version_label": "stable"}, 1)]
)
def test_the_chosen_version_answers_and_says_so(stubs, spec, version):
    reply = stubs.prediction.Predict(stubs.request({"clip": clips(3)}, **spec), timeout=30)
    assert (reply.model_spec.version.value, reply.model_spec.signature_name) == (version, "serving_default")
    np.testing.assert_allclose(reply.outputs["score"].float_val, scores(version, clips(3))[:, 0], atol=1e-4)
    assert metadata(stubs, **spec).model_spec.version.value == version


def test_metadata_gives_fixed_shapes_with_an_open_batch(stubs):
    found = SignatureDefMap()
    assert metadata(stubs).metadata["signature_def"].Unpack(found)
    shapes = {
        name: [dim.size for dim in signature.inputs["clip"].tensor_shape.dim]
        for name, signature in found.signature_def.items()
        if "clip" in signature.inputs
    }
    assert shapes == {
        "serving_default": [-1, *CLIP],
        "serving_default_bytes": [-1],
        "serving_default_frames_bytes": [-1, CLIP[0]],
    }


def test_status_of_one_version(stubs):
    assert states(stubs, version={"value": 1}) == {1: ModelVersionStatus.AVAILABLE}


def test_files_score_as_their_pixels_do(stubs):
    clip = clips(2)
    files = [[encoded(frame) for frame in frames] for frames in clip]
    found = stubs.predict({"clip": files}, signature_name="serving_default_frames_bytes")
    np.testing.assert_allclose(found["score"], scores(2, clip), atol=1e-4)
    found = stubs.predict({"clip": [frames[0] for frames in files]}, signature_name="serving_default_bytes")
    np.testing.assert_allclose(found["score"], scores(2, clip[:, :1]), atol=1e-4)


def test_a_request_over_the_default_message_limit_and_the_execution_batch(stubs):
    assert clips(9).nbytes > 4 * 2**20
    np.testing.assert_allclose(stubs.predict({"clip": clips(9)})["score"], scores(2, clips(9)), atol=1e-4)


@pytest.mark.parametrize(
    "inputs",
    [
        pytest.param({"clip": clips(1).astype("float32")}, id="dtype"),
        pytest.param({"clip": [JPEG]}, id="bytes for pixels"),
        pytest.param({"clip": clips(1)[0]}, id="no batch"),
        pytest.param({"clip": clips(1)[:, :1]}, id="frames"),
        pytest.param({"clip": clips(1).swapaxes(2, 3)}, id="same count, other shape"),
        pytest.param({"video": clips(1)}, id="name"),
        pytest.param({"clip": clips(1), "more": clips(1)}, id="extra input"),
        pytest.param({}, id="no input"),
    ],
)
def test_a_wrong_tensor_is_an_invalid_argument(stubs, inputs):
    assert failure(stubs, stubs.predict, inputs).code() == StatusCode.INVALID_ARGUMENT


def test_an_empty_batch_is_an_invalid_argument(stubs, request):
    if request.node.callspec.params["address"] == "binary-batching":
        pytest.skip("With batching, an empty request waits for another to share its batch, and then succeeds.")
    assert failure(stubs, stubs.predict, {"clip": clips(1)[:0]}).code() == StatusCode.INVALID_ARGUMENT


def test_a_bad_caller_does_not_fail_a_good_one(stubs, request):
    if request.node.callspec.params["address"] == "binary-batching":
        pytest.skip("With batching, a bad request fails the others in its batch. That is why it is off by default.")

    def call(file):
        try:
            stubs.predict({"clip": [file]}, signature_name="serving_default_bytes")
        except grpc.RpcError as error:
            return error.code()
        return StatusCode.OK

    with ThreadPoolExecutor(4) as threads:
        codes = list(threads.map(call, [JPEG, JPEG[: len(JPEG) // 2]] * 10))
    assert codes == [StatusCode.OK, StatusCode.INVALID_ARGUMENT] * 10


def test_content_that_does_not_fill_its_shape_is_an_invalid_argument(stubs):
    request = stubs.request({"clip": clips(1)})
    request.inputs["clip"].tensor_content = b"short"
    assert failure(stubs, stubs.prediction.Predict, request, timeout=30).code() == StatusCode.INVALID_ARGUMENT


@pytest.mark.parametrize(
    ("file", "words"),
    [
        pytest.param(JPEG[: len(JPEG) // 2], "jpeg", id="half a JPEG"),
        pytest.param(JPEG[:3] + b"rubbish", "jpeg", id="corrupt JPEG"),
        pytest.param(PNG[: len(PNG) // 2], "png", id="half a PNG"),
        pytest.param(b"", "not a jpeg or png", id="empty"),
        pytest.param(encoded(pictures((8, 8, 3)), ".bmp"), "not a jpeg or png", id="BMP"),
        pytest.param(declaring(".jpg", 60000, 30000), "too large", id="huge JPEG"),
        pytest.param(declaring(".png", 2**31 - 1, 2**31 - 1), "too large", id="huge PNG"),
        pytest.param(declaring(".jpg", 16000, 8000), "too large", id="large JPEG with no data"),
        pytest.param(declaring(".png", 16000, 8000), "too large", id="large PNG with no data"),
    ],
)
def test_a_bad_file_is_an_invalid_argument(stubs, file, words):
    error = failure(stubs, stubs.predict, {"clip": [JPEG, file]}, signature_name="serving_default_bytes")
    assert error.code() == StatusCode.INVALID_ARGUMENT
    assert words in error.details().partition("\n")[0].lower()


@pytest.mark.parametrize(
    ("spec", "code"),
    [
        ({"name": "absent"}, StatusCode.NOT_FOUND),
        ({"version": {"value": 99}}, StatusCode.NOT_FOUND),
        ({"version_label": "absent"}, StatusCode.INVALID_ARGUMENT),
        ({"name": ""}, StatusCode.INVALID_ARGUMENT),
    ],
)
def test_an_unknown_model_version_or_label(stubs, spec, code):
    assert failure(stubs, stubs.predict, {"clip": clips(1)}, **spec).code() == code
    assert failure(stubs, metadata, stubs, **spec).code() == code


def test_an_unknown_signature_field_or_status(stubs):
    error = failure(stubs, stubs.predict, {"clip": clips(1)}, signature_name="absent")
    assert error.code() == StatusCode.FAILED_PRECONDITION
    assert failure(stubs, metadata, stubs, ["absent"]).code() == StatusCode.INVALID_ARGUMENT
    assert failure(stubs, states, stubs, name="absent").code() == StatusCode.NOT_FOUND
    assert failure(stubs, states, stubs, version={"value": 99}).code() == StatusCode.NOT_FOUND


def test_output_filter(stubs):
    request = stubs.request({"clip": clips(1)})
    request.output_filter.append("score")
    assert list(stubs.prediction.Predict(request, timeout=30).outputs) == ["score"]
    request.output_filter.append("absent")
    assert failure(stubs, stubs.prediction.Predict, request, timeout=30).code() == StatusCode.INVALID_ARGUMENT


def test_eight_clients_each_get_their_own_answers(address, stubs):
    def job(seed):
        with serving.Client(address, f"{NAME}@{1 + seed % 2}") as client:
            results = client.predict_each("serving_default", ({"clip": clip[None]} for clip in clips(6, seed)))
            return client.identity, np.concatenate([result["score"] for result in results])

    with ThreadPoolExecutor(8) as threads:
        answers = list(threads.map(job, range(8)))
    for seed, (identity, found) in enumerate(answers):
        assert identity == digest(toy(1 + seed % 2))
        np.testing.assert_allclose(found, scores(1 + seed % 2, clips(6, seed)), atol=1e-4)
