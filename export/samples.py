"""Made-up requests, which warm a server up and check an export."""

from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from export.graph import Graph, Signature, Specs, is_picture
from pano360.coordinates import grid_angles, to_vectors
from serving import tensors
from serving.folder import WARMUP_FILE

BLOCKS = 8


def sample(specs: Specs, batch: int) -> dict[str, np.ndarray]:
    """Different inputs for each item of a batch. The first item is a still, and is the same in any batch."""
    return {key: np.stack([_item(spec, index) for index in range(batch)]) for key, spec in specs.items()}


def first_item(graph: Graph, signature: Signature) -> dict[str, np.ndarray]:
    """The first item of the source signature's `sample`, as this signature takes it."""
    if signature.source is None:
        return {key: np.array([b""], object) for key in signature.inputs}
    inputs = sample(graph.signatures[signature.source].inputs, 1)
    for key, spec in signature.inputs.items():
        if spec.dtype == tf.string:
            still = inputs[key].reshape(-1, *inputs[key].shape[-3:])[0]
            inputs[key] = np.empty((1, *spec.shape[1:]), object)
            inputs[key].fill(tf.io.encode_png(still).numpy())
    return inputs


def write_warmup(graph: Graph, folder: Path, name: str) -> None:
    """One request for each signature, which TensorFlow Serving runs before it offers the version."""
    file = folder / WARMUP_FILE
    file.parent.mkdir()
    with tf.io.TFRecordWriter(str(file)) as writer:
        for signature_name, signature in graph.signatures.items():
            record = PredictionLog()
            request = record.predict_log.request
            request.model_spec.name, request.model_spec.signature_name = name, signature_name
            tensors.put(request.inputs, first_item(graph, signature))
            writer.write(record.SerializeToString())


def _item(spec: tf.TensorSpec, index: int) -> np.ndarray:
    random, shape = np.random.default_rng(index), spec.shape.as_list()[1:]
    if not is_picture(spec):
        values = _smooth_grid(shape, random) if len(shape) == 3 else random.random(shape)
        return values.astype(spec.dtype.as_numpy_dtype)
    blocks = random.integers(0, 256, (*(shape[:-3] if index else ()), BLOCKS, BLOCKS, 3), np.uint8)
    for axis in (-3, -2):
        blocks = blocks.take(np.arange(shape[axis]) * BLOCKS // shape[axis], axis)
    return np.broadcast_to(blocks, shape)


def _smooth_grid(shape: list[int], random: np.random.Generator) -> np.ndarray:
    """A map (h, w, channels) from 0 to 1. A real one is smooth too, and warping noise would magnify any rounding."""
    leanings = random.uniform(-1, 1, (3, shape[2])) / np.sqrt(3)
    return (1 + to_vectors(*grid_angles(*shape[:2])) @ leanings) / 2
