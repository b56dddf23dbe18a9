"""The signatures of an export: the model's own, their variants that take picture files, its identity and its spec."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from export.pictures import decode_all
from serving.names import IDENTITY_SIGNATURE
from zoo.inference.signatures import SPEC_SIGNATURE, signatures_of
from zoo.models.keras_settings import standard_keras
from zoo.models.loading import digest
from zoo.models.spec import spec_of

Specs = Mapping[str, tf.TensorSpec]

VIEW_OUTPUTS = ("best_view", "best_score")
"""What the signature `view` keeps of `search`, whose whole reply is megabytes long."""


@dataclass(frozen=True)
class Signature:
    """One way to call an export. `source` names the model's own signature whose results it gives, or some of them."""

    inputs: Specs
    function: Any
    source: str | None


class Graph:
    """A model traced for export.

    Attributes:
        keras_signatures: The model's own signatures, as Keras models.
        signatures: Everything that is exported.
    """

    @standard_keras(needs_tensorflow=True)
    def __init__(self, model: keras.Model) -> None:
        self.keras_signatures = signatures_of(model)
        self.signatures = {
            IDENTITY_SIGNATURE: _constant("weights_sha256", digest(model)),
            SPEC_SIGNATURE: _constant("spec", json.dumps(spec_of(model).to_data())),
        }
        for name, keras_signature in self.keras_signatures.items():
            self.signatures |= _variants(name, keras_signature)
        for name, signature in list(self.signatures.items()):
            if signature.source == "search":
                self.signatures.setdefault(name.replace("search", "view"), _abridged(signature, VIEW_OUTPUTS))

    def save(self, folder: Path) -> None:
        # Saving Keras objects stores their variables twice, and the server then restores the copies that the graph
        # does not read. So only the TensorFlow variables inside them are tracked.
        module = tf.Module()
        variables = {id(variable): variable for each in self.keras_signatures.values() for variable in each.variables}
        module.weights = [variable.value for variable in variables.values()]
        functions = {name: signature.function for name, signature in self.signatures.items()}
        options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        tf.saved_model.save(module, str(folder), functions, options)


def is_picture(spec: tf.TensorSpec) -> bool:
    """Whether an input is (batch, H, W, 3) or (batch, frames, H, W, 3) pixels."""
    return spec.dtype == tf.uint8 and spec.shape.rank in (4, 5) and spec.shape[-1] == 3


def _variants(name: str, model: keras.Model) -> dict[str, Signature]:
    """A signature as it is, with one picture file for each item, and with a file for each frame of a clip."""
    specs = {key: tf.TensorSpec(tensor.shape, tensor.dtype, key) for key, tensor in model.input.items()}
    # Traced once, so that the file holds one copy for all variants.
    network = tf.function(lambda inputs: model(inputs, training=False), input_signature=[specs], autograph=False)
    pictures = {key: spec for key, spec in specs.items() if is_picture(spec)}

    def from_files(inputs: dict[str, tf.Tensor]) -> Any:
        return network(inputs | {key: _pixels(inputs[key], spec) for key, spec in pictures.items()})

    stills = {key: tf.TensorSpec([None], tf.string, key) for key in pictures}
    clips = {
        key: tf.TensorSpec(spec.shape[:2], tf.string, key)
        for key, spec in pictures.items()
        if spec.shape.rank == 5 and spec.shape[1] > 1
    }
    variants = {name: _signature(network, specs, name)}
    if stills:
        variants[f"{name}_bytes"] = _signature(from_files, specs | stills, name)
    if clips:
        variants[f"{name}_frames_bytes"] = _signature(from_files, specs | stills | clips, name)
    return variants


def _pixels(files: tf.Tensor, spec: tf.TensorSpec) -> tf.Tensor:
    """Decode files (batch,) or (batch, frames) to `spec`. A still stands for every frame of a clip."""
    shape = spec.shape.as_list()[1:]
    pixels = decode_all(tf.reshape(files, [-1]), *shape[-3:-1])
    if len(shape) == 4 and files.shape.rank == 1:
        pixels = tf.tile(pixels[:, None], [1, shape[0], 1, 1, 1])
    return tf.reshape(pixels, [-1, *shape])


def _abridged(whole: Signature, outputs: tuple[str, ...]) -> Signature:
    """A signature that calls `whole`, and returns only these outputs."""

    def some(**inputs: tf.Tensor) -> dict[str, tf.Tensor]:
        results = whole.function(**inputs)
        return {name: results[name] for name in outputs}

    function = tf.function(some, autograph=False).get_concrete_function(**whole.inputs)
    return Signature(whole.inputs, function, whole.source)


def _constant(name: str, text: str) -> Signature:
    """A signature that returns this text under `name`."""
    # A server that batches needs an input and an output with a batch axis.
    specs = {"query": tf.TensorSpec([None], tf.string, "query")}
    return _signature(lambda inputs: {name: tf.fill(tf.shape(inputs["query"]), text)}, specs, None)


def _signature(body: Callable[..., Any], specs: Specs, source: str | None) -> Signature:
    def guarded(**inputs: tf.Tensor) -> Any:
        # The server does not compare a request with the signature, and a reshape would hide the mistake.
        shaped = {key: tf.ensure_shape(inputs[key], spec.shape, name=key) for key, spec in specs.items()}
        sizes = tf.stack([tf.shape(tensor)[0] for tensor in shaped.values()])
        message = ["All inputs must have the same batch size, above zero, not", sizes]
        agreed = tf.raw_ops.Assert(condition=tf.reduce_all((sizes == sizes[0]) & (sizes > 0)), data=message)
        with tf.control_dependencies([agreed]):
            return body({key: tf.identity(tensor) for key, tensor in shaped.items()})

    return Signature(specs, tf.function(guarded, autograph=False).get_concrete_function(**specs), source)
