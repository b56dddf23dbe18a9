"""Lets a second graph be saved beside a model, on the model's own weights.

Keras cannot load a file in which two Functional graphs hold the same layer. So a second graph is saved as a config in
which each layer that has weights is replaced by its path in the model.
"""

import contextvars
from collections.abc import Iterator, Sequence
from typing import Any

import keras

Path = tuple[str, ...]
"""The names of a layer's enclosing models, outermost first, and then its own."""

_layers_by_path: contextvars.ContextVar[dict[Path, keras.layers.Layer]] = contextvars.ContextVar("layers_by_path")


@keras.saving.register_keras_serializable(package="zoo360")
class SharedLayer(keras.layers.Layer):
    """Calls a layer that belongs to another model, and is saved as that layer's `place` there."""

    def __init__(self, layer: keras.layers.Layer, place: Sequence[str], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.layer = layer
        self.place = tuple(place)
        self.autocast = False
        self.built = True

    def call(self, *args: Any, **kwargs: Any) -> Any:
        return self.layer(*args, **kwargs)

    def compute_output_spec(self, *args: Any, **kwargs: Any) -> Any:
        return self.layer.compute_output_spec(*args, **kwargs)

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, "place": list(self.place)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> SharedLayer:
        return cls(_layers_by_path.get()[tuple(config["place"])], **config)


def walk(layers: Sequence[keras.layers.Layer], within: Path = ()) -> Iterator[tuple[Path, keras.layers.Layer]]:
    """These layers, and those of every model among them, each with its path."""
    for layer in layers:
        yield (*within, layer.name), layer
        if isinstance(layer, keras.Model):
            yield from walk(layer.layers, (*within, layer.name))


def serialize_graph(graph: keras.Model, model: keras.Model, extra: list[keras.layers.Layer]) -> dict[str, Any]:
    """A graph's config, which refers to the layers of `model`. Other layers with weights are added to `extra`."""

    def stand_in(operation: Any) -> Any:
        if not getattr(operation, "weights", None):
            return operation
        paths = {id(layer): path for path, layer in walk([*model.layers, *extra])}
        if id(operation) in paths:
            return SharedLayer(operation, paths[id(operation)], name=operation.name)
        if any(id(layer) in paths and layer.weights for _, layer in walk([operation])):
            return keras.models.clone_model(operation, clone_function=stand_in)
        if any(layer.name == operation.name for layer in (*model.layers, *extra)):
            raise ValueError(f"Two layers of {model.name} and its signatures are named {operation.name}.")
        extra.append(operation)
        return stand_in(operation)

    return keras.saving.serialize_keras_object(keras.models.clone_model(graph, clone_function=stand_in))


def deserialize_graph(config: dict[str, Any], layers: Sequence[keras.layers.Layer]) -> keras.Model:
    """The inverse of `serialize_graph`, on the model's layers and the extra ones."""
    token = _layers_by_path.set(dict(walk(layers)))
    try:
        return keras.saving.deserialize_keras_object(config)
    finally:
        _layers_by_path.reset(token)
