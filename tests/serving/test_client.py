import contextlib
import shutil
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
import trustme
from grpc import StatusCode
from support.served import CLIP, NAME, clips, encoded, pictures, scores, toy, until

from export import export_model
from pano360.errors import InputError
from serving import Client, Server, ServingError
from serving.inputs import fit


def port_of(server):
    return int(server.address.rpartition(":")[2])


@contextlib.contextmanager
def held(port=0):
    """A port of ours on which nothing listens."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", port))
        yield f"127.0.0.1:{holder.getsockname()[1]}"


@pytest.fixture
def client(toy_server):
    with Client(toy_server.address, NAME) as client:
        yield client


@pytest.mark.parametrize(("model", "version"), [(NAME, 2), (f"{NAME}@1", 1), (f"{NAME}@stable", 1)])
def test_a_version_or_label_follows_the_name(toy_server, model, version):
    with Client(f"grpc://{toy_server.address}", model) as client:
        assert client.version == version
        assert client.signatures["serving_default"] == {"clip": CLIP}
        found = client.predict("serving_default", clip=clips(2))["score"]
    np.testing.assert_allclose(found, scores(version, clips(2)), atol=1e-4)


def test_frames_of_any_size_and_number_are_fitted(client):
    clip = clips(1)
    large = clip.repeat(3, 1).repeat(2, 2).repeat(2, 3)
    files = [[encoded(frame) for frame in large[0, 1::3]]]
    expected = client.predict("serving_default_frames_bytes", clip=files)["score"]
    np.testing.assert_allclose(client.predict("serving_default", clip=large)["score"], expected, atol=1e-4)
    still = client.predict("serving_default", clip=clip[:, :1])["score"]
    np.testing.assert_allclose(still, scores(2, clip[:, :1]), atol=1e-4)


def test_whole_numbers_do_for_a_float_input():
    view = fit("view", [[170, 0, 90]], (3,), np.dtype("float32"))
    assert (view.dtype, view.tolist()) == (np.float32, [[170, 0, 90]])


def test_files_keep_their_trailing_zeros(client):
    still = pictures(CLIP[1:])
    found = client.predict("serving_default_bytes", clip=[encoded(still) + b"\0"])["score"]
    np.testing.assert_allclose(found, scores(2, still[None, None]), atol=1e-4)
    assert client._request("serving_default_bytes", {"clip": [b"a\0"]}).inputs["clip"].string_val == [b"a\0"]


@pytest.mark.parametrize(
    ("signature", "inputs", "words"),
    [
        ("absent", {}, "no signature 'absent'. It has: identity, serving_default"),
        ("serving_default", {"video": clips(1)}, "takes ['clip'], not ['video']"),
        ("serving_default", {"clip": clips(1) / 255}, "takes uint8, not float64"),
        ("serving_default", {"clip": clips(1)[0]}, f"takes shape (batch, {str(CLIP)[1:]}"),
        ("serving_default", {"clip": clips(1)[:0]}, "empty batch"),
        ("serving_default_bytes", {"clip": ["photo.jpg"]}, "list of bytes"),
        ("serving_default_bytes", {"clip": b"photo"}, "takes shape (batch)"),
    ],
)
def test_a_wrong_input_is_named_with_the_server_and_model(toy_server, client, signature, inputs, words):
    with pytest.raises(InputError) as caught:
        client.predict(signature, **inputs)
    assert words in str(caught.value)
    assert f"{NAME}@2 at {toy_server.address}" in str(caught.value)


def test_a_servers_refusal_is_one_line_with_its_status(toy_server, client):
    with pytest.raises(ServingError, match=rf"^{NAME}@2 at {toy_server.address}: .*not a JPEG or PNG.*\Z") as caught:
        client.predict("serving_default_bytes", clip=[b"text"])
    assert caught.value.code == StatusCode.INVALID_ARGUMENT
    with pytest.raises(ServingError, match=f"absent at {toy_server.address}: the server has no such model"):
        Client(toy_server.address, "absent")


@pytest.mark.parametrize("server", ["", "localhost", "8500", "http://localhost:8501", "localhost:0", "localhost:99999"])
def test_a_bad_address_is_refused(server):
    with pytest.raises(InputError, match="not a gRPC address"):
        Client(server, NAME)


def test_requests_overlap_and_the_source_is_read_lazily(intercepted):
    server, hooks = intercepted
    together, taken = threading.Barrier(3, timeout=30), []
    hooks.append(lambda context: together.wait())

    def batches():
        for clip in clips(6):
            taken.append(clip)
            yield {"clip": clip[None]}

    with Client(server.address, NAME, in_flight=3) as client:
        results = client.predict_each("serving_default", batches())
        first = next(results)
        assert len(taken) == 3
        found = np.concatenate([result["score"] for result in (first, *results)])
    np.testing.assert_allclose(found, scores(2, clips(6)), atol=1e-4)


def test_a_call_past_its_deadline_fails_and_is_not_repeated(intercepted):
    server, hooks = intercepted
    calls = []
    hooks.append(lambda context: (calls.append(1), until(lambda: not context.is_active())))
    with Client(server.address, NAME, timeout=1) as client, pytest.raises(ServingError, match="within 1 s") as caught:
        client.predict("serving_default", clip=clips(1))
    assert (caught.value.code, len(calls)) == (StatusCode.DEADLINE_EXCEEDED, 1)


def test_a_full_queue_and_a_version_still_loading_are_waited_out(intercepted):
    server, hooks = intercepted
    codes = [StatusCode.NOT_FOUND, StatusCode.UNAVAILABLE]
    hooks.append(lambda context: codes and context.abort(codes.pop(), "not yet"))
    with Client(server.address, NAME) as client:
        found = client.predict("serving_default", clip=clips(1))["score"]
    assert not codes
    np.testing.assert_allclose(found, scores(2, clips(1)), atol=1e-4)


def test_a_restart_in_the_middle_of_a_job_loses_nothing(toy_models):
    found, servers = [], [Server(toy_models, port=0)]
    restart = threading.Timer(0.3, lambda: servers.append(Server(toy_models, port_of(servers[0]))))
    try:
        with Client(servers[0].address, NAME) as client:
            for result in client.predict_each("serving_default", ({"clip": clip[None]} for clip in clips(12))):
                found.append(result["score"][0])
                if len(found) == 2:
                    servers[0].close()
                    restart.start()
        restart.join()
    finally:
        servers[-1].close()
    np.testing.assert_allclose(found, scores(2, clips(12)), atol=1e-4)


def test_a_server_that_stays_down_is_named(toy_models):
    with Server(toy_models, port=0) as server:
        client = Client(server.address, NAME, patience=0.5)
    with client, held(port_of(server)), pytest.raises(ServingError) as caught:
        client.predict("serving_default", clip=clips(1))
    assert str(caught.value).startswith(f"{NAME}@2 at {server.address}: the server was unavailable for 0.5 s")
    with held() as address, pytest.raises(ServingError, match=f"{NAME} at {address}: the server was unavailable"):
        Client(address, NAME, connect_patience=0)


def test_other_weights_under_the_same_version_are_noticed_after_an_outage(intercepted, toy_models, tmp_path):
    shutil.copytree(toy_models / NAME / "1", tmp_path / NAME / "2")
    server, hooks = intercepted
    with contextlib.ExitStack() as stack, Client(server.address, NAME) as client, ThreadPoolExecutor(1) as thread:
        arrived = threading.Event()
        hooks.append(lambda context: (hooks.clear(), arrived.set(), until(lambda: not context.is_active())))
        call = thread.submit(client.predict, "serving_default", clip=clips(1))
        assert arrived.wait(30)
        server.close()
        stack.enter_context(Server(tmp_path, port_of(server)))
        with pytest.raises(ServingError, match="other weights"):
            call.result()


def test_a_job_keeps_its_version_when_a_new_one_takes_the_label(toy_models, tmp_path):
    models = shutil.copytree(toy_models, tmp_path / "models")

    def labelled():
        with Client(server.address, f"{NAME}@stable") as later:
            return later.version, later.identity

    with Server(models, port=0) as server, Client(server.address, f"{NAME}@stable") as client:
        export_model(toy(3), models, NAME, "stable")
        until(lambda: labelled()[0] == 3)
        assert labelled()[1] != client.identity
        found = client.predict("serving_default", clip=clips(1))["score"]
    np.testing.assert_allclose(found, scores(1, clips(1)), atol=1e-4)


def test_tls_needs_a_trusted_certificate(toy_models):
    authority = trustme.CA()
    issued = authority.issue_cert("127.0.0.1")
    pair = issued.private_key_pem.bytes(), issued.cert_chain_pems[0].bytes()
    with Server(toy_models, port=0, credentials=grpc.ssl_server_credentials([pair])) as server:
        trusting = grpc.ssl_channel_credentials(authority.cert_pem.bytes())
        with Client(f"grpcs://{server.address}", NAME, credentials=trusting) as client:
            assert client.predict("serving_default", clip=clips(1))["score"].shape == (1, 1)
        with pytest.raises(ServingError, match="CERTIFICATE_VERIFY_FAILED"):
            Client(f"grpcs://{server.address}", NAME, connect_patience=0)
        with pytest.raises(ServingError, match="whether it needs grpcs://"):
            Client(server.address, NAME, connect_patience=0)


def test_local_calls_ignore_the_environments_proxy(toy_server, monkeypatch):
    with held() as proxy:
        monkeypatch.setenv("grpc_proxy", f"http://{proxy}")
        for name in ("no_grpc_proxy", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        with Client(toy_server.address, NAME) as client:
            assert client.version == 2
