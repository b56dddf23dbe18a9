"""The anatomy by which view-scoring models are trained and searched.

clip -> for each stream: resampler -> network -> decoder -> position pooling, if it gives a map -> score
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pano360.errors import InputError
from zoo.models.deferred import keras, layers, ops
from zoo.models.spec import Search, Spec, parts_of, spec_of, with_spec
from zoo.models.tasks import VIEW_SCORING

RESAMPLER_SUFFIX = "_clip"


@dataclass(frozen=True)
class Stream:
    """A feature network, which takes any size, and the resampler that feeds it."""

    resampler: layers.ClipResampler
    network: keras.Model

    @classmethod
    def of(cls, network: keras.Model, frames: int, size: int, enlarged_size: int, zoom: float) -> Stream:
        name = network.name + RESAMPLER_SUFFIX
        return cls(layers.ClipResampler(frames, size, enlarged_size, zoom, name=name), network)

    def decoder_input(self) -> keras.KerasTensor:
        """Where a decoder takes this stream's features."""
        return keras.Input(self.network.output_shape[1:], name=self.network.name)

    @property
    def frozen(self) -> bool:
        return not self.network.trainable_weights


@dataclass(frozen=True)
class StreamModel:
    """A view-scoring model taken apart. The parts share its weights."""

    streams: tuple[Stream, ...]
    decoder: keras.Model
    pooling: layers.GaussianPositionPooling | None

    @classmethod
    def of(cls, model: keras.Model) -> StreamModel:
        """The parts that a model's spec names. A model that names none is one stream, with nothing to decode."""
        spec, parts = spec_of(model), parts_of(model)
        if spec.task != VIEW_SCORING:
            raise InputError(f"{model.name} is a {spec.task.name} model, and this needs a {VIEW_SCORING.name} model.")
        if "streams" not in parts:
            stream = _whole_model_stream(model, spec)
            score = stream.decoder_input()
            return cls((stream,), keras.Model(score, keras.layers.Identity()(score)), None)
        streams = tuple(Stream(*map(model.get_layer, names)) for names in parts["streams"])
        return cls(streams, model.get_layer(parts["decoder"]), parts["pooling"] and model.get_layer(parts["pooling"]))

    @property
    def frames(self) -> int:
        """How many frames of a segment the model reads."""
        return max(stream.resampler.frames for stream in self.streams)

    def features(self, clip: Any) -> list[Any]:
        return [stream.network(stream.resampler(clip)) for stream in self.streams]

    def decode(self, features: Sequence[Any]) -> Any:
        return self.decoder(list(features) if len(features) > 1 else features[0])

    def outputs(self, features: Sequence[Any]) -> dict[str, Any]:
        """`score`, and `score_map` if there is one, from each stream's features."""
        decoded = self.decode(features)
        if self.pooling is None:
            return {"score": decoded}
        return {"score": self.pooling(decoded), "score_map": decoded}

    def with_spec(self, model: keras.Model, signatures: Mapping[str, keras.Model] | None) -> keras.Model:
        """`model`, which is made of these parts, with a spec that names them."""
        search = Search.WHOLE if signatures else Search.GLIMPSES if self.pooling is None else Search.WINDOWS
        parts = {
            "streams": [(stream.resampler.name, stream.network.name) for stream in self.streams],
            "decoder": self.decoder.name,
            "pooling": self.pooling and self.pooling.name,
        }
        return with_spec(model, Spec.view_scoring(self.frames, search), signatures, parts)


def assemble(
    name: str,
    streams: Sequence[Stream],
    decoder: keras.Model,
    pooling: layers.GaussianPositionPooling | None,
    signatures: Mapping[str, keras.Model] | None = None,
) -> keras.Model:
    """A view-scoring model with its spec.

    Args:
        decoder: Takes each stream's `decoder_input`, and gives a score or, for `pooling`, position score maps.
        signatures: The model's whole search, if it has its own. See `zoo.models.sweeps.whole_search`.
    """
    parts = StreamModel(tuple(streams), decoder, pooling)
    clip = keras.Input((None, None, None, 3), name="clip")
    return parts.with_spec(keras.Model(clip, parts.outputs(parts.features(clip)), name=name), signatures)


def _whole_model_stream(model: keras.Model, spec: Spec) -> Stream:
    """A stream whose feature is the model's score. Streams take square clips, which this one squeezes to its shape."""
    assert spec.clip_size is not None
    side = max(spec.clip_size)
    square = keras.Input((spec.frames, side, side, 3))
    frames = ops.image.resize(ops.reshape(square, (-1, side, side, 3)), spec.clip_size)
    score = model(ops.reshape(frames, (-1, spec.frames, *spec.clip_size, 3)))["score"]
    return Stream.of(keras.Model(square, score, name="whole"), spec.frames, side, side, 1.0)
