"""What a model says of itself, saved with it."""

import json
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import keras

from layers.constants import Tensor
from layers.shared_layer import deserialize_graph, serialize_graph


@keras.saving.register_keras_serializable(package="zoo360")
class ModelSpec(keras.layers.Layer):
    """Passes a model's output on unchanged, and keeps the model's description in its `.keras` file.

    Args:
        spec: The model's task, its input sizes and what it can do, as JSON data.
        parts: The names of the layers that training treats apart, such as a frozen encoder, by their role.
        signatures: The configs of further graphs on the model's weights, by name. See `saved_signatures`.
        extra_layers: The layers with weights that only those graphs use.
    """

    def __init__(
        self,
        spec: Mapping[str, Any],
        parts: Mapping[str, Any],
        signatures: Mapping[str, Any],
        extra_layers: Sequence[keras.layers.Layer] = (),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.autocast = False
        self.extra_layers = list(extra_layers)
        # Keras looks for weights in every dict and list that a layer holds, and not in text or a namespace.
        self._description = json.dumps({"spec": spec, "parts": parts})
        self._signatures = SimpleNamespace(configs=dict(signatures), graphs=None)

    @classmethod
    def describing(
        cls,
        model: keras.Model,
        spec: Mapping[str, Any],
        parts: Mapping[str, Any],
        signatures: Mapping[str, keras.Model],
    ) -> ModelSpec:
        """The layer for a model whose `signatures` are Functional graphs that share its layers."""
        extra_layers: list[keras.layers.Layer] = []
        configs = {name: serialize_graph(graph, model, extra_layers) for name, graph in signatures.items()}
        layer = cls(spec, parts, configs, extra_layers, name="spec")
        layer._signatures.graphs = dict(signatures)
        return layer

    @property
    def spec(self) -> dict[str, Any]:
        return json.loads(self._description)["spec"]

    @property
    def parts(self) -> dict[str, Any]:
        return json.loads(self._description)["parts"]

    def build(self, input_shape: tuple) -> None:
        """The extra layers are already built, and this one has no weights of its own."""

    def call(self, inputs: Tensor) -> Tensor:
        return inputs

    def compute_output_spec(self, inputs: keras.KerasTensor) -> keras.KerasTensor:
        return keras.KerasTensor(inputs.shape, inputs.dtype)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "spec": self.spec,
            "parts": self.parts,
            "signatures": self._signatures.configs,
            "extra_layers": [keras.saving.serialize_keras_object(layer) for layer in self.extra_layers],
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> ModelSpec:
        extra_layers = [keras.saving.deserialize_keras_object(layer) for layer in config["extra_layers"]]
        config = config | {"extra_layers": extra_layers}
        return cls(**config)


def saved_signatures(model: keras.Model) -> dict[str, keras.Model]:
    """The graphs that a model brings beside its own, such as its whole search of a sphere. They share its weights.

    Example:
        search = layers.saved_signatures(keras.models.load_model("model.keras"))["search"]
        yaw, pitch, fov = search({"panorama": frames})["best_view"][0]
    """
    carrier = model.get_layer("spec")
    saved = carrier._signatures
    if saved.graphs is None:
        shared = [*model.layers, *carrier.extra_layers]
        saved.graphs = {name: deserialize_graph(config, shared) for name, config in saved.configs.items()}
    return dict(saved.graphs)
