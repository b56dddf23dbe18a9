"""What an export must pass before it is published."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from export.graph import Graph
from export.samples import first_item, sample
from pano360.errors import InputError
from serving import tensors
from serving.session import GraphError, Session, read_meta_graph
from zoo.models.keras_settings import seeded_initializers, standard_keras

BATCH = 2
TOLERANCE = 1e-4
"""Of an output's largest value, or of 1 if that is more."""
CHOICES = ("best_view", "candidate_views")
"""Outputs picked by argmax, where rounding may settle a tie either way. The scores behind them are compared."""
PYTHON_OPS = ("PyFunc", "PyFuncStateless", "EagerPyFunc")


def check_signatures(graph: Graph, last: Path) -> None:
    """Refuse a model that callers of the last version could not call in the same way. New signatures break nobody."""
    try:
        definitions = read_meta_graph(last).signature_def
    except GraphError as error:
        raise InputError(f"{error} Remove it with `python -m export.remove`, or give another --name.") from error
    old = {
        name: (_describe(definition.inputs), _describe(definition.outputs))
        for name, definition in definitions.items()
        if definition.inputs
    }
    new = {
        name: (_describe(signature.inputs), _describe(signature.function.structured_outputs))
        for name, signature in graph.signatures.items()
    }
    for name in sorted(old):
        if old[name] != new.get(name):
            was = " -> ".join(old[name])
            now = " -> ".join(new.get(name, ["absent"]))
            raise InputError(
                f"The signatures differ from those of {last}, which would break its callers: "
                f"{name} was {was}, and would be {now}. Give another --name."
            )


def check_graph(folder: Path) -> None:
    """Refuse Python callbacks, XLA and fixed devices, which tie a graph to the process that made it."""
    graph = read_meta_graph(folder).graph_def
    for function in graph.library.function:
        if function.signature.name.startswith("__inference__traced_"):
            continue  # TensorFlow's own functions that save and restore, which it places on the CPU.
        for node in function.node_def:
            if need := _special_need(node):
                raise InputError(f"The model cannot be served: its step {node.name} needs {need}.")


def _special_need(node: Any) -> str | None:
    if node.op.startswith("Xla") or ("_XlaMustCompile" in node.attr and node.attr["_XlaMustCompile"].b):
        return "XLA"
    if node.op in PYTHON_OPS:
        return "Python"
    return f"the device {node.device}" if node.device else None


def check_results(graph: Graph, folder: Path) -> None:
    """Run the model's signatures as the server would, and refuse results that are not the Keras model's.

    A variant that takes files differs from its source only in decoding them. So each way to decode is run once.
    """
    decodings = set()
    try:
        # On a GPU, TensorFloat-32 alone would exceed the tolerance.
        session = Session(folder, gpu=False)
        for source, keras_signature in graph.keras_signatures.items():
            inputs = sample(graph.signatures[source].inputs, BATCH)
            expected = _results(keras_signature, inputs)
            _compare(source, session.run(source, inputs), expected, BATCH)
            for name, signature in graph.signatures.items():
                if signature.source != source:
                    continue
                files = {key: spec for key, spec in signature.inputs.items() if spec.dtype == tf.string}
                decoding = tuple((spec.shape.rank, inputs[key].shape) for key, spec in files.items())
                if decoding and decoding not in decodings:
                    decodings.add(decoding)
                    _compare(name, session.run(name, first_item(graph, signature)), expected, 1)
    except GraphError as error:
        raise InputError(f"The export fails in a session: {str(error).splitlines()[0]}") from error


def check_keras_file(model: keras.Model, file: Path, size: tuple[int, int]) -> None:
    """Load a file as an app would, and refuse results that are not those of `model`, on a panorama of `size`."""
    try:
        with seeded_initializers(0), standard_keras():
            loaded = keras.models.load_model(file)
    except (TypeError, ValueError) as error:
        raise InputError(f"Keras cannot load the export again: {str(error).splitlines()[0][:300]}") from error
    (panorama,) = sample({"panorama": tf.TensorSpec((None, *size, 3), tf.uint8)}, 1).values()
    _compare("the Keras file", _results(loaded, panorama), _results(model, panorama), 1)


def _results(model: keras.Model, inputs: Any) -> dict[str, np.ndarray]:
    with tf.device("CPU"):
        return {key: np.asarray(value) for key, value in model(inputs, training=False).items()}


def _compare(name: str, found: Mapping[str, np.ndarray], expected: Mapping[str, np.ndarray], batch: int) -> None:
    for key, whole in expected.items():
        wanted = whole[:batch] if whole.ndim else whole
        if found[key].shape != wanted.shape or wanted.shape[:1] != (batch,):
            raise InputError(f"The model cannot be served: the first axis of {key} in {name} is not the batch.")
        if not np.isfinite(wanted).all():
            raise InputError(f"The model's {key} is not finite. Its training may have diverged.")
        error = np.abs(found[key] - wanted).max()
        if key not in CHOICES and not error <= TOLERANCE * max(1, np.abs(wanted).max()):
            raise InputError(f"The export's {key} in {name} differs from the Keras model's by {error:.2g}.")


def _describe(named: Mapping[str, Any]) -> str:
    """Names, dtypes and shapes of tensors, specs or `TensorInfo`s."""
    parts = []
    for name, tensor in sorted(named.items()):
        shape = tensors.shape_of(tensor) if hasattr(tensor, "tensor_shape") else [n or -1 for n in tensor.shape]
        parts.append(f"{name} {tf.as_dtype(tensor.dtype).name}{list(shape)}")
    return ", ".join(parts)
