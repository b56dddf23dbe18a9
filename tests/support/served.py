"""Tiny models to export and serve, and calls that use only the official stubs.

`PYTHONPATH=tests python -m support.served DIR` writes the models that the contract tests expect of a server.
"""

import struct
import sys
import time
import zlib

import cv2
import grpc
import keras
import numpy as np
import tensorflow as tf
from google.protobuf import text_format
from tensorflow_serving.apis import model_service_pb2_grpc, predict_pb2, prediction_service_pb2_grpc
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

from export import export_model
from pano360.glimpses import CLIP_SIZE
from zoo.models.streams import Stream, assemble

NAME = "contract"
CLIP = (2, *CLIP_SIZE[::-1], 3)


def toy(seed=0, frames=CLIP[0], extra=None):
    """A view-scoring model whose weights depend only on `seed`. `extra` is a last layer."""
    clip = keras.Input((frames, 8, 8, 3))
    network = keras.Model(clip, keras.layers.Flatten()(keras.layers.Rescaling(1 / 255)(clip)), name="pixels")
    stream = Stream.of(network, frames, 8, 8, 1.0)
    features = stream.decoder_input()
    score = keras.layers.Dense(1)(features)
    model = assemble("toy", [stream], keras.Model(features, extra(score) if extra else score, name="decoder"), None)
    random = np.random.default_rng(seed)
    model.set_weights([random.normal(size=weight.shape) for weight in model.get_weights()])
    return model


def write_models(folder):
    """Version 1, labelled stable, and version 2. Each version's number is its seed."""
    export_model(toy(1), folder, NAME, "stable")
    export_model(toy(2), folder, NAME)
    return folder


def entries(file):
    """The models that a settings file names."""
    config = text_format.Parse(file.read_text(encoding="utf-8"), ModelServerConfig())
    return {entry.name: entry for entry in config.model_config_list.config}


def contents(folder):
    """Every file and folder below, to show that nothing has changed."""
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*") if path.name != ".lock"}


def pictures(shape, seed=0):
    """Smooth random pictures (..., H, W, 3), each unlike the others."""
    coarse = np.random.default_rng(seed).integers(0, 256, (np.prod(shape[:-3], dtype=int), 6, 8, 3), np.uint8)
    return np.stack([cv2.resize(each, (shape[-2], shape[-3])) for each in coarse]).reshape(shape)


def clips(batch, seed=0):
    return pictures((batch, *CLIP), seed)


def scores(version, clip):
    return np.asarray(toy(version)(clip.astype("float32"))["score"])


def encoded(picture, suffix=".png"):
    return cv2.imencode(suffix, np.ascontiguousarray(picture[..., ::-1]))[1].tobytes()


def declaring(suffix, width, height):
    """A file of a few hundred bytes whose header gives this size."""
    file = encoded(np.zeros((8, 8, 3), np.uint8), suffix)
    if suffix == ".png":
        header = b"IHDR" + struct.pack(">II", width, height) + file[24:29]
        return file[:12] + header + struct.pack(">I", zlib.crc32(header)) + file[33:]
    place = file.index(b"\xff\xc0") + 5
    return file[:place] + struct.pack(">HH", height, width) + file[place + 4 :]


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.05)


class Stubs:
    """A connection with none of the project's client in it."""

    def __init__(self, address):
        options = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]
        self.channel = grpc.insecure_channel(address, options)
        self.prediction = prediction_service_pb2_grpc.PredictionServiceStub(self.channel)
        self.model = model_service_pb2_grpc.ModelServiceStub(self.channel)

    def request(self, inputs, **spec):
        protos = {key: tf.make_tensor_proto(value) for key, value in inputs.items()}
        return predict_pb2.PredictRequest(model_spec={"name": NAME, **spec}, inputs=protos)

    def predict(self, inputs, **spec):
        reply = self.prediction.Predict(self.request(inputs, **spec), timeout=120)
        return {key: tf.make_ndarray(proto) for key, proto in reply.outputs.items()}


if __name__ == "__main__":
    write_models(sys.argv[1])
