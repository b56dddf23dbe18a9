"""Latency and throughput of each model through gRPC, beside an in-process call and an empty call.

python -m benchmarks.serving [NAME...] [--preset demo] [--batch 3]
python -m benchmarks.serving --pictures

The server is `python -m serving`, in its own process. Each model is called through the signature that its job uses.
"""

import argparse
import contextlib
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import grpc
import numpy as np
import tensorflow as tf
from tensorflow_serving.apis import prediction_service_pb2_grpc as stubs
from tensorflow_serving.apis.predict_pb2 import PredictRequest, PredictResponse

import zoo
from export.checks import CHOICES
from export.graph import Graph
from export.pictures import decode_all
from export.samples import sample
from pano360.glimpses import PANORAMA_SIZE
from serving import Client, tensors
from serving.limits import MAX_BATCH
from serving.session import Session
from zoo.inference.predictor import LocalPredictor
from zoo.models.registry import MODELS

JOB_SIGNATURES = ("search", "video", "serving_default")
IN_FLIGHT = 4


def medians(*calls: Callable[[], object], seconds: float, rounds: int = 3) -> list[float]:
    """The median seconds of each call. They take turns, so that a busy moment weighs on all."""
    times: list[list[float]] = [[] for _ in calls]
    end = time.perf_counter() + seconds
    while len(times[0]) < rounds or time.perf_counter() < end:
        for call, taken in zip(calls, times, strict=True):
            start = time.perf_counter()
            call()
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken) for taken in times]


@contextlib.contextmanager
def local_server(models: Path, batch: int = MAX_BATCH) -> Iterator[str]:
    command = [sys.executable, "-m", "serving", "--models", str(models), "--port", "0", "--max-batch", str(batch)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            assert process.stdout
            yield process.stdout.readline().split()[-1]
        finally:
            process.terminate()


@contextlib.contextmanager
def empty_call(inputs: dict[str, np.ndarray], outputs: dict[str, np.ndarray]) -> Iterator[Callable[[], object]]:
    """A call with the same request and reply, to a server that computes nothing."""
    reply = PredictResponse()
    tensors.put(reply.outputs, outputs, reply=True)

    class Empty(stubs.PredictionServiceServicer):
        def Predict(self, request: PredictRequest, context: grpc.ServicerContext) -> PredictResponse:
            return reply

    def call() -> object:
        request = PredictRequest()
        tensors.put(request.inputs, inputs)
        return stub.Predict(request)

    server = grpc.server(ThreadPoolExecutor(1), options=tensors.MESSAGE_OPTIONS)
    stubs.add_PredictionServiceServicer_to_server(Empty(), server)
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    with grpc.insecure_channel(address, (*tensors.MESSAGE_OPTIONS, ("grpc.enable_http_proxy", 0))) as channel:
        stub = stubs.PredictionServiceStub(channel)
        yield call
    server.stop(None)


def row(client: Client, local: LocalPredictor, graph: Graph, batch: int, seconds: float) -> str:
    signature = next(name for name in JOB_SIGNATURES if name in local.signatures)
    inputs = sample(graph.signatures[signature].inputs, batch)
    expected, found = local.predict(signature, **inputs), client.predict(signature, **inputs)
    error = max(np.abs(found[key] - expected[key]).max() for key in expected if key not in CHOICES)
    with empty_call(inputs, expected) as empty:
        here, served, bare = medians(
            lambda: local.predict(signature, **inputs),
            lambda: client.predict(signature, **inputs),
            empty,
            seconds=seconds,
        )
    count, start = max(IN_FLIGHT, round(seconds / 2 / served)), time.perf_counter()
    list(client.predict_each(signature, [inputs] * count))
    rate = count * batch / (time.perf_counter() - start)
    megabytes = sum(array.nbytes for array in inputs.values()) / 1e6
    return (
        f"{signature} | {megabytes:.1f} | {here * 1e3:.1f} | {bare * 1e3:.1f} | {served * 1e3:.1f} | "
        f"{served / (here + bare):.2f} | {rate:.2f} | {error:.0e}"
    )


def models_table(names: list[str], preset: str, batch: int, seconds: float) -> None:
    with tempfile.TemporaryDirectory() as folder:
        prepared = {}
        for name in names:
            entry, path = MODELS[name], Path(folder, name, "1")
            model = zoo.load(name) if entry.weights else zoo.create(name, **entry.presets[preset].config)
            graph = Graph(model)
            graph.save(path)
            start = time.perf_counter()
            Session(path)
            prepared[name] = time.perf_counter() - start, LocalPredictor(model), graph
        print(
            "| Model | Load, s | Signature | Request, MB | In process, ms | Empty call, ms | gRPC, ms "
            f"| gRPC / (in process + empty) | Items/s, {IN_FLIGHT} in flight | Largest difference |\n{'|---' * 10}|"
        )
        with local_server(Path(folder), batch) as address:
            for name, (loading, local, graph) in prepared.items():
                with Client(address, name, in_flight=IN_FLIGHT) as client:
                    print(f"| {name} | {loading:.1f} | {row(client, local, graph, batch, seconds)} |", flush=True)


def pictures_table() -> None:
    """The graph's decoding of one file to a search panorama, beside TensorFlow's own decode and resize."""
    size = PANORAMA_SIZE[::-1]
    ours = tf.function(lambda file: decode_all(file[None], *size))
    usual = tf.function(lambda file: tf.image.resize(tf.io.decode_jpeg(file, 3), size, antialias=True))
    print("| File | Export, ms | decode + resize(antialias=True), ms | Times as fast |\n|---|---|---|---|")
    random = np.random.default_rng(0)
    for suffix, width in ((".jpg", 1024), (".jpg", 3840), (".jpg", 7680), (".jpg", 11904), (".png", 3840)):
        picture = cv2.resize(random.integers(0, 256, (width // 32, width // 16, 3), np.uint8), (width, width // 2))
        file = tf.constant(cv2.imencode(suffix, picture)[1].tobytes())
        mine, theirs = medians(lambda file=file: ours(file), lambda file=file: usual(file), seconds=2, rounds=5)
        print(f"| {width}x{width // 2} {suffix} | {mine * 1e3:.0f} | {theirs * 1e3:.0f} | {theirs / mine:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="by default, every model")
    parser.add_argument("--preset", default="paper", help="of the models without shipped weights")
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=2.0, help="the least time for each model's latencies")
    parser.add_argument("--pictures", action="store_true", help="time the decoding of JPEG and PNG files instead")
    arguments = parser.parse_args()
    if arguments.pictures:
        pictures_table()
    else:
        models_table(arguments.names or list(MODELS), arguments.preset, arguments.batch, arguments.seconds)


if __name__ == "__main__":
    main()
