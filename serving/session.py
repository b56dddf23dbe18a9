"""Runs a SavedModel as TensorFlow Serving does: its graph in a session, with the variables that its saver restores.

`tf.saved_model.load` rebuilds Python objects instead, and so accepts exports that the server cannot run.
"""

import contextlib
import copy
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf.message import DecodeError
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from serving.folder import GRAPH_FILE, VARIABLES_PREFIX

INIT_SIGNATURE = "__saved_model_init_op"
"""Its output, of the same name, is the op that fills a model's lookup tables."""


class GraphError(Exception):
    """A status from TensorFlow, whose codes are numbered as gRPC's are."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


def read_meta_graph(folder: Path) -> Any:
    """The `MetaGraphDef` that a server loads from an export."""
    try:
        saved = SavedModel.FromString((folder / GRAPH_FILE).read_bytes())
        return next(each for each in saved.meta_graphs if list(each.meta_info_def.tags) == [tf.saved_model.SERVING])
    except (OSError, DecodeError, StopIteration) as error:
        raise GraphError(tf.errors.NOT_FOUND, f"{folder} is not a whole SavedModel.") from error


class Session:
    """One version of a model. Any number of threads may run it at once.

    Args:
        gpu: Whether it may use a GPU. It then takes only as much of its memory as it needs.

    Attributes:
        signatures: Each `SignatureDef` by name.
    """

    def __init__(self, folder: str | os.PathLike[str], gpu: bool = True) -> None:
        folder = Path(folder)
        meta_graph = read_meta_graph(folder)
        # Copies, because a part of a message keeps the whole graph in memory.
        self.signatures = {name: copy.deepcopy(each) for name, each in meta_graph.signature_def.items()}
        _forget_input_shapes(meta_graph.graph_def)
        config = tf.compat.v1.ConfigProto(device_count={} if gpu else {"GPU": 0}, gpu_options={"allow_growth": True})
        with _as_graph_error():
            with tf.Graph().as_default() as graph:
                tf.import_graph_def(meta_graph.graph_def, name="")
            self._session = tf.compat.v1.Session(graph=graph, config=config)
            self._restore(meta_graph, folder)

    def run(self, signature: str, inputs: Mapping[str, np.ndarray], only: Sequence[str] = ()) -> dict[str, np.ndarray]:
        """Run a signature, for all its outputs or `only` some. As on the server, only the graph checks shapes."""
        definition = self.signatures[signature]
        feeds = {definition.inputs[name].name: array for name, array in inputs.items()}
        fetches = {name: definition.outputs[name].name for name in only or definition.outputs}
        with _as_graph_error():
            return {name: np.asarray(value) for name, value in self._session.run(fetches, feeds).items()}

    def _restore(self, meta_graph: Any, folder: Path) -> None:
        assets = {each.tensor_info.name: str(folder / "assets" / each.filename) for each in meta_graph.asset_file_def}
        if meta_graph.HasField("saver_def"):
            saver = meta_graph.saver_def
            checkpoint = {saver.filename_tensor_name: str(folder / VARIABLES_PREFIX)}
            self._session.run(saver.restore_op_name, assets | checkpoint)
        if INIT_SIGNATURE in self.signatures:
            self._session.run(self.signatures[INIT_SIGNATURE].outputs[INIT_SIGNATURE].name, assets)


def _forget_input_shapes(graph_def: Any) -> None:
    """Python's session would refuse an input of another shape, which the server passes on to the graph."""
    for node in graph_def.node:
        if node.op == "Placeholder":
            node.attr.pop("shape", None)
            node.attr.pop("_output_shapes", None)


@contextlib.contextmanager
def _as_graph_error() -> Iterator[None]:
    try:
        yield
    except tf.errors.OpError as error:
        # Python wraps the runtime's status in another error, whose message starts with a traceback.
        status = error.__context__ if isinstance(error.__context__, tf.errors.OpError) else error
        raise GraphError(status.error_code, status.message) from error
    except ValueError as error:
        raise GraphError(tf.errors.INVALID_ARGUMENT, str(error)) from error
