"""What an export must pass before it is published."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from export.graph import Graph
from export.samples import first_item, sample
from pano360.errors import InputError
from serving import tensors
from serving.session import GraphError, Session, read_meta_graph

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
            compiled = node.op.startswith("Xla") or ("_XlaMustCompile" in node.attr and node.attr["_XlaMustCompile"].b)
            if node.op in PYTHON_OPS or compiled or node.device:
                need = "XLA" if compiled else "Python" if node.op in PYTHON_OPS else f"the device {node.device}"
                raise InputError(f"The model cannot be served: its step {node.name} needs {need}.")


def check_results(graph: Graph, folder: Path) -> None:
    """Run each signature as the server would, and refuse results that are not the Keras model's."""
    # On a GPU, TensorFloat-32 alone would exceed the tolerance.
    try:
        session = Session(folder, gpu=False)
        for source, twin in graph.twins.items():
            inputs = sample(graph.signatures[source].inputs, 2)
            with tf.device("CPU"):
                expected = {key: np.asarray(value) for key, value in twin(inputs, training=False).items()}
            _compare(source, session.run(source, inputs), expected, 2)
            for name, signature in graph.signatures.items():
                if signature.source == source != name:
                    _compare(name, session.run(name, first_item(graph, signature)), expected, 1)
    except GraphError as error:
        raise InputError(f"The export fails in a session: {str(error).splitlines()[0]}") from error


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
