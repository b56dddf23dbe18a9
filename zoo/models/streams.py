"""The anatomy that all view-scoring models share, by which they are trained and searched.

clip -> for each stream: resampler -> network -> decoder -> position pooling, if it gives a map -> score
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import keras

import layers
from pano360.errors import InputError

RESAMPLER_SUFFIX = "_clip"


@dataclass(frozen=True)
class Stream:
    """A feature network, which takes any size, and the resampler that feeds it."""

    resampler: layers.ClipResampler
    network: keras.Model

    @classmethod
    def of(cls, network: keras.Model, frames: int, size: int, enlarged_size: int, zoom: float) -> "Stream":
        name = network.name + RESAMPLER_SUFFIX
        return cls(layers.ClipResampler(frames, size, enlarged_size, zoom, name=name), network)

    def decoder_input(self) -> keras.KerasTensor:
        """Where a decoder takes this stream's features. Its name is what ties the two in a saved model."""
        return keras.Input(self.network.output_shape[1:], name=self.network.name)

    @property
    def frozen(self) -> bool:
        return not self.network.trainable_weights


@dataclass(frozen=True)
class StreamModel:
    """A model taken apart. The parts share its weights."""

    streams: tuple[Stream, ...]
    decoder: keras.Model
    pooling: layers.GaussianPositionPooling | None

    @classmethod
    def of(cls, model: keras.Model) -> "StreamModel":
        named = {layer.name: layer for layer in model.layers}
        names = [tensor.name for tensor in named["decoder"].inputs] if "decoder" in named else []
        if not names or not all(name in named and name + RESAMPLER_SUFFIX in named for name in names):
            raise InputError(f"{model.name} is not a zoo360 view-scoring model: it has no streams and decoder.")
        streams = tuple(Stream(named[name + RESAMPLER_SUFFIX], named[name]) for name in names)
        pooling = next((x for x in model.layers if isinstance(x, layers.GaussianPositionPooling)), None)
        return cls(streams, named["decoder"], pooling)

    @property
    def frames(self) -> int:
        """How many frames of a segment the model reads."""
        return max(stream.resampler.frames for stream in self.streams)

    def outputs(self, features: Sequence[Any]) -> dict[str, Any]:
        """`score`, and `score_map` if there is one, from each stream's features."""
        decoded = self.decode(features)
        if self.pooling is None:
            return {"score": decoded}
        return {"score": self.pooling(decoded), "score_map": decoded}

    def decode(self, features: Sequence[Any]) -> Any:
        return self.decoder(list(features) if len(features) > 1 else features[0])


def assemble(
    name: str, streams: Sequence[Stream], decoder: keras.Model, pooling: layers.GaussianPositionPooling | None
) -> keras.Model:
    """The model that is saved. `decoder` is named so, and takes each stream's `decoder_input`."""
    clip = keras.Input((None, None, None, 3), name="clip")
    features = [stream.network(stream.resampler(clip)) for stream in streams]
    return keras.Model(clip, StreamModel(tuple(streams), decoder, pooling).outputs(features), name=name)
