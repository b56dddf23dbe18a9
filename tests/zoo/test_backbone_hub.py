"""Pins and failed downloads, against a stand-in for the hub and for a proxy on this machine."""

import hashlib
import http.server
import logging
import threading

import huggingface_hub
import numpy as np
import pytest
import safetensors.numpy
from huggingface_hub import constants

from pano360.errors import InputError
from zoo.models.backbones import hub

WEIGHTS = safetensors.numpy.save({"bias": np.arange(64, dtype=np.float32)})
ALTERED = WEIGHTS[:-1] + b"\0"
PIN = hub.Pin("c0" * 20, hashlib.sha256(WEIGHTS).hexdigest())
BACKBONE = hub.Backbone("owner/net")


class Handler(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(200 if self.path == f"/owner/net/resolve/{PIN.revision}/model.safetensors" else 404)
        for name, value in {"X-Repo-Commit": PIN.revision, "ETag": PIN.sha256, "Content-Length": len(WEIGHTS)}.items():
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        if self.path.endswith("safetensors"):
            bodies = self.server.bodies
            self.wfile.write(bodies.pop(0) if len(bodies) > 1 else bodies[0])

    def do_CONNECT(self):
        self.send_error(403)

    def log_message(self, *arguments):
        pass


def point_at(monkeypatch, endpoint):
    monkeypatch.setattr(constants, "ENDPOINT", endpoint)
    template = endpoint + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    huggingface_hub.close_session()


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """Answers downloads with each of its `bodies` in turn, and then keeps to the last. As a proxy, it refuses."""
    monkeypatch.setitem(hub.PINS, BACKBONE.repository, PIN)
    monkeypatch.delenv(hub.FOLDER_VARIABLE, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.bodies = [WEIGHTS]
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        point_at(monkeypatch, f"http://127.0.0.1:{server.server_port}")
        yield server
        server.shutdown()
    huggingface_hub.close_session()


def refusal():
    with pytest.raises(InputError) as caught:
        BACKBONE.weights()
    message = str(caught.value)
    assert "\n" not in message and f"resolve/{PIN.revision}/" in message and "ZOO360_BACKBONES=DIR" in message
    return message


def test_the_pinned_revision_is_downloaded_in_silence_and_hashed_once(capfd, monkeypatch):
    monkeypatch.setenv("TQDM_POSITION", "-1")  # The hub then draws its bar even without a terminal.
    before = hub._sha256.cache_info().misses
    for _ in range(2):
        assert BACKBONE.weights()["bias"][63] == 63
    assert hub._sha256.cache_info().misses == before + 1
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("damaged", [ALTERED, WEIGHTS[:100]], ids=["altered", "cut"])
def test_a_damaged_entry_in_the_cache_is_downloaded_again(damaged, tmp_path, monkeypatch):
    BACKBONE.weights().file.unlink()
    next(tmp_path.glob(f"cache/*/blobs/{PIN.sha256}")).write_bytes(damaged)
    file = BACKBONE.weights().file
    assert file.read_bytes() == WEIGHTS
    file.write_bytes(damaged[:-1])
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert "is damaged in the hub's cache, and HF_HUB_OFFLINE is set" in refusal()


def test_the_same_file_under_another_commit_needs_no_download(tmp_path, monkeypatch):
    repository, commit = tmp_path / "cache" / "models--owner--net", "ab" * 20
    for file, content in {"refs/main": commit.encode(), f"snapshots/{commit}/model.safetensors": WEIGHTS}.items():
        (repository / file).parent.mkdir(parents=True)
        (repository / file).write_bytes(content)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert BACKBONE.weights().file.parent.name == commit


def test_a_dropped_download_is_named_and_leaves_nothing_in_the_way(server, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("huggingface_hub"), "propagate", True)
    server.bodies = [WEIGHTS[:100]]
    assert "the download broke off" in refusal()
    server.bodies = [WEIGHTS[:100], WEIGHTS]
    assert BACKBONE.weights().file.read_bytes() == WEIGHTS
    assert not caplog.records


def test_a_download_that_was_changed_on_its_way_is_refused(server):
    server.bodies = [ALTERED]
    assert "wrong SHA-256" in refusal()


def test_a_refusing_proxy_is_named(server, monkeypatch):
    address = f"127.0.0.1:{server.server_port}"
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("https_proxy", f"http://{address}")
    point_at(monkeypatch, f"https://{address}")
    assert "the proxy refused the connection (403" in refusal()


def test_a_cache_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "cache").write_text("a file")
    assert "Set HF_HUB_CACHE" in refusal()


def test_a_file_in_a_folder_is_checked_too(tmp_path):
    (tmp_path / "model.safetensors").write_bytes(ALTERED)
    with pytest.raises(InputError, match=f"its SHA-256 is not {PIN.sha256}"):
        BACKBONE.weights(tmp_path)
    (tmp_path / "net").mkdir()
    (tmp_path / "net" / "model.safetensors").write_bytes(WEIGHTS)
    assert BACKBONE.weights(tmp_path)["bias"][63] == 63
