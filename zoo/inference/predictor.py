"""One way to call a model's signatures, whether it runs here or on a server."""

from __future__ import annotations

import abc
import contextlib
import functools
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pano360.errors import InputError, ModelError
from zoo.inference.signatures import SPEC_SIGNATURE, signatures_of
from zoo.models.deferred import keras
from zoo.models.keras_settings import standard_keras
from zoo.models.loading import ModelLike, digest, load, stored_digest, stored_spec
from zoo.models.migration import spec_of_export
from zoo.models.spec import Spec, spec_of
from zoo.models.tasks import Task

if TYPE_CHECKING:
    from serving import Client

Arrays = Mapping[str, np.ndarray]
Shapes = Mapping[str, Mapping[str, tuple[int, ...]]]


class Predictor(abc.ABC):
    """A model behind its signatures."""

    name: str

    @property
    @abc.abstractmethod
    def spec(self) -> Spec: ...

    @property
    @abc.abstractmethod
    def identity(self) -> str:
        """Text that changes when the model's weights or settings do."""

    @property
    @abc.abstractmethod
    def signatures(self) -> Shapes:
        """For each signature, the shape of each input without the batch. Reading this loads the model."""

    @abc.abstractmethod
    def _run(self, signature: str, batches: Iterable[Arrays]) -> Iterator[dict[str, np.ndarray]]: ...

    def predict(self, signature: str, /, **inputs: np.ndarray) -> dict[str, np.ndarray]:
        """Run a signature on a batch."""
        (outputs,) = self.predict_each(signature, [inputs])
        return outputs

    def predict_each(self, signature: str, batches: Iterable[Arrays], /) -> Iterator[dict[str, np.ndarray]]:
        """Run it on each batch, in order. A server works on several at once."""
        for outputs in self._run(signature, batches):
            for name, values in outputs.items():
                if not np.isfinite(values).all():
                    raise ModelError(
                        f"{self.name} gives values that are not numbers, in its {name}. "
                        "Its training diverged or its weights are damaged: train it again."
                    )
            yield outputs


class LocalPredictor(Predictor):
    """Runs a model in this process. A stored one is loaded when it is first called, so decoding can start before."""

    def __init__(self, model: ModelLike, stored_identity: str | None = None) -> None:
        self.name = _given_name(model)
        self._given, self._stored_identity = model, stored_identity
        self._functions: dict[str, Callable[..., Any]] = {}

    @functools.cached_property
    def spec(self) -> Spec:
        stored = stored_spec(self._given) if isinstance(self._given, str | os.PathLike) else None
        return stored or spec_of(self._model)

    @property
    def identity(self) -> str:
        return self._stored_identity or digest(self._model)

    @functools.cached_property
    def signatures(self) -> Shapes:
        graphs = self._graphs.items()
        return {name: {key: tuple(tensor.shape[1:]) for key, tensor in graph.input.items()} for name, graph in graphs}

    @functools.cached_property
    def _model(self) -> keras.Model:
        try:
            with standard_keras(needs_tensorflow=True):
                return load(self._given)
        except InputError as error:
            raise ModelError(str(error)) from error

    @functools.cached_property
    def _graphs(self) -> dict[str, keras.Model]:
        return signatures_of(self._model)

    def _run(self, signature: str, batches: Iterable[Arrays]) -> Iterator[dict[str, np.ndarray]]:
        if signature not in self._functions:
            self._functions[signature] = _traced(self._graphs[signature])
        for batch in batches:
            yield {name: output.numpy() for name, output in self._functions[signature](dict(batch)).items()}


class ServedPredictor(Predictor):
    """Calls a model on a server."""

    def __init__(self, client: Client) -> None:
        self.name, self._client = str(client), client

    @functools.cached_property
    def spec(self) -> Spec:
        if SPEC_SIGNATURE not in self.signatures:
            return spec_of_export(self.signatures, self._step, self.name)
        (text,) = self._client.predict(SPEC_SIGNATURE, query=[b""])["spec"]
        return Spec.from_data(json.loads(text), self.name)

    @property
    def identity(self) -> str:
        return self._client.identity

    @property
    def signatures(self) -> Shapes:
        return self._client.signatures

    def _run(self, signature: str, batches: Iterable[Arrays]) -> Iterator[dict[str, np.ndarray]]:
        return self._client.predict_each(signature, batches)

    def _step(self) -> float:
        blank = {name: np.zeros((1, *shape), np.uint8) for name, shape in self.signatures["video"].items()}
        # The shortest decimal that gives the float32, whose own error would add up over a long video.
        return float(str(self.predict("video", **blank)["step"][0, 0]))


@contextlib.contextmanager
def open_predictor(model: ModelLike, task: Task | None, server: str | None = None) -> Iterator[Predictor]:
    """A model that must be of `task`, if one is given. With `server` (HOST:PORT), `model` is the served name."""
    with contextlib.ExitStack() as stack:
        predictor: Predictor
        if server is not None:
            from serving import Client

            predictor = ServedPredictor(stack.enter_context(Client(server, _given_name(model))))
        elif isinstance(model, str | os.PathLike):
            predictor = _local(model if isinstance(model, str) else Path(model), stored_digest(model))
        else:
            predictor = _local(model, None)
        if task not in (None, found := predictor.spec.task):
            raise InputError(f"{_given_name(model)} is a {found.name} model, and this job needs a {task.name} model.")
        yield predictor


# Loading and tracing take seconds, which a program that calls a job in a loop should pay once.
_local = functools.lru_cache(maxsize=2)(LocalPredictor)


def _given_name(model: ModelLike) -> str:
    return os.fspath(model) if isinstance(model, str | os.PathLike) else model.name


def _traced(graph: keras.Model) -> Callable[..., Any]:
    """A function that runs the graph on any batch size."""
    import tensorflow as tf

    specs = {key: tf.TensorSpec(tensor.shape, tensor.dtype) for key, tensor in graph.input.items()}
    function = tf.function(lambda inputs: graph(inputs, training=False), input_signature=[specs], autograph=False)
    with standard_keras(needs_tensorflow=True):
        function.get_concrete_function()
    return function
