"""One way to call a model's signatures, whether it runs here or on a server."""

import contextlib
import functools
import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from pano360.errors import InputError
from zoo.models.loading import ModelLike, load, locate
from zoo.models.tasks import Task, task_of, task_with

if TYPE_CHECKING:
    import keras

DEFAULT_SIGNATURE = "serving_default"
Arrays = Mapping[str, np.ndarray]


class Predictor(Protocol):
    """A model behind its signatures. `serving.Client` is the remote one."""

    @property
    def identity(self) -> str:
        """Text that changes when the weights do."""

    @property
    def signatures(self) -> Mapping[str, Mapping[str, tuple[int, ...]]]:
        """For each signature, the shape of each input without the batch."""

    def predict(self, signature: str, /, **inputs: np.ndarray) -> dict[str, np.ndarray]:
        """Run a signature on a batch."""

    def predict_each(self, signature: str, batches: Iterable[Arrays], /) -> Iterator[dict[str, np.ndarray]]:
        """Run it on each batch, in order. A server works on several at once."""


def signatures_of(model: "keras.Model") -> dict[str, "keras.Model"]:
    """The ways to call a model: twins that share its weights, with dicts of fixed-size inputs and outputs.

    Local jobs call these and exports contain them, so the two cannot disagree.
    """
    return task_of(model).part("signatures:signatures")(model)


def digest(model: "keras.Model") -> str:
    """A hash of a model's weights and settings, without the numbers that Keras gives to names and objects."""
    hashed = hashlib.sha256()
    with contextlib.suppress(NotImplementedError, TypeError):  # A user's own layer may have no settings to give.
        hashed.update(re.sub(r'_\d+(?=")|, "shared_object_id": \d+', "", model.to_json()).encode())
    for weight in model.get_weights():
        hashed.update(weight.tobytes())
    return hashed.hexdigest()


class LocalPredictor:
    """Runs a model in this process. Each signature is traced once, for any batch size."""

    def __init__(self, model: "keras.Model") -> None:
        self._model = model
        twins = signatures_of(model)
        self._functions = {name: _function(twin) for name, twin in twins.items()}
        self.signatures = {
            name: {key: tuple(tensor.shape[1:]) for key, tensor in twin.input.items()} for name, twin in twins.items()
        }

    @property
    def identity(self) -> str:
        return digest(self._model)

    def predict(self, signature: str, /, **inputs: np.ndarray) -> dict[str, np.ndarray]:
        return {name: output.numpy() for name, output in self._functions[signature](inputs).items()}

    def predict_each(self, signature: str, batches: Iterable[Arrays], /) -> Iterator[dict[str, np.ndarray]]:
        return (self.predict(signature, **batch) for batch in batches)


def _function(twin: "keras.Model") -> Callable[..., Any]:
    import tensorflow as tf

    specs = {key: tf.TensorSpec(tensor.shape, tensor.dtype) for key, tensor in twin.input.items()}
    return tf.function(lambda inputs: twin(inputs, training=False), input_signature=[specs], autograph=False)


def stored_identity(model: ModelLike, server: str | None = None) -> str | None:
    """A hash of a local model's file, found without loading it. A served or already loaded model has none."""
    if server is not None or not isinstance(model, str | os.PathLike):
        return None
    with locate(model).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@functools.lru_cache(maxsize=2)
def _local(model: "str | Path | keras.Model", identity: str | None) -> LocalPredictor:
    """Loading and tracing take seconds, which a program that calls a job in a loop should pay once."""
    return LocalPredictor(load(model))


@contextlib.contextmanager
def open_predictor(model: ModelLike, task: Task, server: str | None = None) -> Iterator[Predictor]:
    """A model that must be of `task`. With `server` (HOST:PORT), `model` is the served name."""
    name = os.fspath(model) if isinstance(model, str | os.PathLike) else model.name
    with contextlib.ExitStack() as stack:
        predictor: Predictor
        if server is None:
            predictor = _local(Path(model) if isinstance(model, os.PathLike) else model, stored_identity(model))
        else:
            from serving import Client

            predictor = stack.enter_context(Client(server, name))
        found = task_with(list(predictor.signatures.get(DEFAULT_SIGNATURE, ())), name)
        if found != task:
            raise InputError(f"{name} is a {found.name} model, and this job needs a {task.name} model.")
        yield predictor
