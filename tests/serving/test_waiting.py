"""What the client waits out, and what it gives up on at once."""

import contextlib
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from grpc import StatusCode
from support.served import NAME, clips, scores, until

from export import move_label
from serving import Client, Server, ServingError, catalog, client
from serving.service import Service
from serving.statuses import Cause

GPU_OUT_OF_MEMORY = """2 root error(s) found.
  (0) RESOURCE_EXHAUSTED: OOM when allocating tensor with shape[48,64,292,292] and type float
\t [[{{node conv}}]]"""


@pytest.fixture
def causes(monkeypatch):
    """The cause of each failed attempt of any client."""
    seen, cause_of = [], client.cause_of
    monkeypatch.setattr(client, "cause_of", lambda error: seen.append(cause_of(error)) or seen[-1])
    return seen


@pytest.fixture
def slow_loading(toy_models, tmp_path, monkeypatch):
    """A server with version 1, a function that gives it version 2, and an event that lets that one finish loading."""
    monkeypatch.setattr("serving.server.POLL_SECONDS", 0.05)
    shutil.copytree(toy_models / NAME / "1", tmp_path / NAME / "1")
    started, finish, load = threading.Event(), threading.Event(), catalog._load

    def add_version(label):
        # Under the lock, the server reads the folder only once both the version and its label are there.
        with polling:
            shutil.copytree(toy_models / NAME / "2", tmp_path / NAME / "2")
            move_label(f"{NAME}@2", label, tmp_path)
        assert started.wait(30)

    def refresh_in_turn(self):
        with polling:
            refresh(self)

    polling, refresh = threading.Lock(), catalog.Catalog.refresh
    monkeypatch.setattr(catalog.Catalog, "refresh", refresh_in_turn)
    with Server(tmp_path, port=0) as server, contextlib.ExitStack() as stack:
        stack.callback(finish.set)
        monkeypatch.setattr(catalog, "_load", lambda path: (started.set(), finish.wait(60), load(path))[-1])
        yield server, add_version, finish


def test_eight_jobs_share_a_server_that_takes_two_calls_at_once(toy_models, causes):
    def job(seed):
        with Client(server.address, NAME) as each:
            results = each.predict_each("serving_default", ({"clip": clip[None]} for clip in clips(4, seed)))
            return np.concatenate([result["score"] for result in results])

    with Server(toy_models, port=0, max_calls=2) as server, ThreadPoolExecutor(8) as threads:
        answers = list(threads.map(job, range(8)))
    assert set(causes) == {Cause.BUSY}
    for seed, found in enumerate(answers):
        np.testing.assert_allclose(found, scores(2, clips(4, seed)), atol=1e-4)


@pytest.mark.parametrize("details", ["", "Server Threadpool Exhausted"])
def test_a_server_that_stays_busy_is_given_up_on(intercepted, causes, details):
    server, hooks = intercepted
    hooks.append(lambda context: context.abort(StatusCode.RESOURCE_EXHAUSTED, details))
    refused = pytest.raises(ServingError, match=r"busy for 0\.3 s.*--grpc_max_threads")
    with Client(server.address, NAME, patience=0.3) as each, refused as caught:
        each.predict("serving_default", clip=clips(1))
    assert caught.value.code == StatusCode.RESOURCE_EXHAUSTED
    assert len(causes) > 1


def test_a_server_that_is_busy_at_first_contact_is_not_taken_for_a_wrong_address(toy_models, monkeypatch):
    def busy_at_first(self, request, context):
        if refusals:
            context.abort(refusals.pop(), "")
        return metadata(self, request, context)

    refusals, metadata = [StatusCode.RESOURCE_EXHAUSTED] * 2, Service.GetModelMetadata
    monkeypatch.setattr(Service, "GetModelMetadata", busy_at_first)
    with Server(toy_models, port=0) as server, Client(server.address, NAME, connect_patience=0) as each:
        assert (each.version, refusals) == (2, [])


def test_a_gpu_out_of_memory_fails_at_once(intercepted, causes):
    server, hooks = intercepted
    hooks.append(lambda context: context.abort(StatusCode.RESOURCE_EXHAUSTED, GPU_OUT_OF_MEMORY))
    with Client(server.address, NAME) as each, pytest.raises(ServingError, match=r"out of memory.*shape\[48,64"):
        each.predict("serving_default", clip=clips(1))
    assert len(causes) == 1


def test_an_oversized_message_fails_at_once(toy_models, causes, monkeypatch):
    monkeypatch.setattr("serving.server.MESSAGE_OPTIONS", (("grpc.max_receive_message_length", 10_000),))
    refused = pytest.raises(ServingError, match=r"too large.*smaller batches")
    with Server(toy_models, port=0) as server, Client(server.address, NAME) as each, refused:
        each.predict("serving_default", clip=clips(1))
    assert len(causes) == 1


def test_a_new_label_is_waited_for_until_it_is_read_and_until_its_version_loads(slow_loading, causes):
    server, add_version, finish = slow_loading
    with ThreadPoolExecutor(1) as thread:
        waiting = thread.submit(Client, server.address, f"{NAME}@canary")
        until(lambda: Cause.UNKNOWN_LABEL in causes)
        add_version("canary")
        until(lambda: Cause.NOT_LOADED in causes)
        finish.set()
        with waiting.result() as each:
            assert each.version == 2


@pytest.mark.parametrize("choice", ["canary", "2"])
def test_a_version_that_is_loading_gets_the_full_patience(slow_loading, causes, choice):
    server, add_version, finish = slow_loading
    add_version("canary")
    with ThreadPoolExecutor(1) as thread:
        waiting = thread.submit(Client, server.address, f"{NAME}@{choice}", label_patience=0, connect_patience=0)
        until(lambda: len(causes) > 2 or waiting.done())
        finish.set()
        with waiting.result() as each:
            assert each.version == 2


def test_a_mistyped_label_is_given_up_on_soon_and_a_mistyped_name_at_once(toy_server):
    start = time.monotonic()
    with pytest.raises(ServingError, match=r"no such model or label .*: stabel"):
        Client(toy_server.address, f"{NAME}@stabel", label_patience=0.2)
    for model in ("absent", f"{NAME}@9"):
        with pytest.raises(ServingError, match="no such model or version"):
            Client(toy_server.address, model)
    assert time.monotonic() - start < 10
