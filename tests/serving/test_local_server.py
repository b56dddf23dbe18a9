import logging
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait

import grpc
import pytest
import tensorflow as tf
from support.commands import environment, refusal, run
from support.served import NAME, Stubs, clips, encoded, pictures, until
from tensorflow_serving.apis.get_model_status_pb2 import GetModelStatusRequest, ModelVersionStatus

from pano360.errors import InputError
from serving import Client, Server, ServingError
from serving.catalog import Catalog


@pytest.mark.slow
@pytest.mark.slow
def test_the_command_prints_its_loopback_address_and_stops_on_sigterm(toy_models):
    command = [sys.executable, "-m", "serving", "--models", toy_models, "--port", "0", "--max-batch", "2"]
    with subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().split()[-1]
            assert address.startswith("127.0.0.1:")
            with Client(address, NAME) as client:
                assert client.predict("serving_default", clip=clips(1))["score"].shape == (1, 1)
                with pytest.raises(ServingError, match="at most 2"):
                    client.predict("serving_default", clip=clips(3))
            process.terminate()
            assert process.wait(30) == 128 + signal.SIGTERM
        finally:
            process.kill()


def test_help_and_mistakes_are_answered_without_tensorflow(toy_models, toy_server, tmp_path):
    result = run("-X", "importtime", "-m", "serving", "--help")
    assert "--models" in result.stdout
    assert " tensorflow\n" not in result.stderr
    assert "no folder models" in refusal("serving", "--port", 0, cwd=tmp_path)
    assert "holds no NAME/VERSION" in refusal("serving", "--models", toy_models / NAME, "--port", 0)
    assert "not a port" in refusal("serving", "--port", 70000)
    assert "in use" in refusal("serving", "--models", toy_models, "--port", toy_server.address.split(":")[1])


def test_two_servers_never_share_a_port(toy_models, toy_server):
    with pytest.raises(InputError, match="Cannot listen"):
        Server(toy_models, int(toy_server.address.split(":")[1]))


def test_a_client_that_comes_while_the_models_load_is_answered(toy_models, tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (tmp_path / "broken/1").mkdir(parents=True)
    with pytest.raises(InputError, match="No model"):
        Server(tmp_path, port)
    clients, load = [], Catalog.load

    def slowly(catalog):
        clients.append(threads.submit(Client, f"127.0.0.1:{port}", NAME, connect_patience=0))
        wait(clients, timeout=0.3)
        load(catalog)

    monkeypatch.setattr(Catalog, "load", slowly)
    with ThreadPoolExecutor(1) as threads, Server(toy_models, port), clients[0].result() as client:
        assert client.version == 2


def test_a_broken_version_is_reported_and_loaded_once_it_is_whole(toy_models, tmp_path, monkeypatch):
    monkeypatch.setattr("serving.server.POLL_SECONDS", 0.05)
    (tmp_path / NAME / "2").mkdir(parents=True)
    with pytest.raises(InputError, match="No model in"):
        Server(tmp_path, port=0)
    shutil.copytree(toy_models / NAME / "1", tmp_path / NAME / "1")

    def states():
        reply = stubs.model.GetModelStatus(GetModelStatusRequest(model_spec={"name": NAME}), timeout=30)
        return {each.version: (each.state, bool(each.status.error_message)) for each in reply.model_version_status}

    ready = (ModelVersionStatus.AVAILABLE, False)
    with Server(tmp_path, port=0) as server, (stubs := Stubs(server.address)).channel:
        assert states() == {1: ready, 2: (ModelVersionStatus.END, True)}
        assert stubs.predict({"clip": clips(1)})["score"].shape == (1, 1)
        shutil.copytree(toy_models / NAME / "2", tmp_path / NAME / "2", dirs_exist_ok=True)
        shutil.rmtree(tmp_path / NAME / "1")
        until(lambda: states() == {2: ready})


def test_a_small_message_that_declares_a_huge_tensor_is_refused(toy_server):
    stubs = Stubs(toy_server.address)
    request = stubs.request({"clip": clips(1)})
    request.inputs["clip"].tensor_content = b""
    request.inputs["clip"].tensor_shape.dim[0].size = 10**9
    with stubs.channel, pytest.raises(grpc.RpcError) as caught:
        stubs.prediction.Predict(request, timeout=30)
    assert caught.value.code() == grpc.StatusCode.INVALID_ARGUMENT


def test_a_batch_past_the_limit_is_refused_however_small_its_files_are(toy_server):
    files = [encoded(pictures((8, 8, 3)))] * 17
    with Client(toy_server.address, NAME) as client:
        assert len(client.predict("serving_default_bytes", clip=files[:16])["score"]) == 16
        with pytest.raises(ServingError, match=r"batch of 17, .* at most 16\. .* --max-batch") as caught:
            client.predict("serving_default_bytes", clip=files)
    assert caught.value.code == grpc.StatusCode.INVALID_ARGUMENT


def test_settings_that_would_hang_tensorflow_serving_are_reported(toy_models, tmp_path, caplog):
    shutil.copytree(toy_models / NAME / "1", tmp_path / NAME / "1")
    (tmp_path / "models.config").write_text(
        f'model_config_list {{ config {{ name: "gone" base_path: "{tmp_path}/gone" }} }}'
    )
    with caplog.at_level(logging.WARNING, "zoo360"), Server(tmp_path, port=0):
        assert "would not start with these settings: gone has no version" in caplog.text


def test_the_server_takes_gpu_memory_only_as_it_needs_it(toy_models, monkeypatch):
    configs, session = [], tf.compat.v1.Session
    monkeypatch.setattr(tf.compat.v1, "Session", lambda **given: configs.append(given["config"]) or session(**given))
    with Server(toy_models, port=0):
        assert [config.gpu_options.allow_growth for config in configs] == [True, True]
