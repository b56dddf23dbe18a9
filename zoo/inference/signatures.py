"""The ways to call a model: graphs on its weights, with dicts of fixed-size inputs and outputs.

Local jobs call these and exports contain them, so the two cannot disagree.
"""

from __future__ import annotations

from zoo.models.deferred import keras, layers, ops
from zoo.models.keras_settings import seeded_initializers, standard_keras
from zoo.models.saliency_network import SaliencyNetwork
from zoo.models.spec import Search, Spec, spec_of
from zoo.models.streams import StreamModel
from zoo.models.sweeps import glimpse_sweep
from zoo.models.tasks import VIEW_SCORING

DEFAULT_SIGNATURE = "serving_default"
SPEC_SIGNATURE = "spec"
"""In an export only. It takes `query`, any (batch,) strings, and returns `spec`, as JSON, for each."""


def signatures_of(model: keras.Model) -> dict[str, keras.Model]:
    """The signatures of a model's task, and those that the model brings of its own, which take their place."""
    spec = spec_of(model)
    with seeded_initializers(0), standard_keras():
        if spec.task == VIEW_SCORING:
            usual = {DEFAULT_SIGNATURE: _score_clip(model, spec)}
            if spec.search == Search.WINDOWS:
                usual["search"] = _slide_window(StreamModel.of(model))
        else:
            network = SaliencyNetwork.of(model)
            usual = {DEFAULT_SIGNATURE: _map_still(network)}
            if network.step is not None:
                usual["video"] = _map_frame(network)
        return usual | layers.saved_signatures(model)


def _score_clip(model: keras.Model, spec: Spec) -> keras.Model:
    assert spec.clip_size is not None
    clip = keras.Input((spec.frames, *spec.clip_size, 3), dtype="uint8", name="clip")
    return keras.Model({"clip": clip}, model(ops.cast(clip, "float32")))


def _slide_window(parts: StreamModel) -> keras.Model:
    assert parts.pooling is not None
    return glimpse_sweep(parts, layers.SlidingWindow(parts.pooling.bandwidth))


def _map_still(network: SaliencyNetwork) -> keras.Model:
    """A `panorama`'s map, with its peak at 1. A uniform previous map marks a first frame."""
    panorama = keras.Input((*network.size, 3), dtype="uint8", name="panorama")
    one = ops.ones_like(panorama[:, :1, :1, :1], dtype="float32")
    saliency = network(panorama, ops.tile(one, (1, *network.grid, 1)))
    return keras.Model({"panorama": panorama}, {"saliency": layers.PeakNormalization()(saliency)})


def _map_frame(network: SaliencyNetwork) -> keras.Model:
    """A frame's map from the `previous` one, and the `step`: how many seconds old that should be."""
    panorama = keras.Input((*network.size, 3), dtype="uint8", name="panorama")
    previous = keras.Input((*network.grid, 1), name="previous")
    saliency = layers.PeakNormalization()(network(panorama, previous))
    step = ops.ones_like(previous[:, 0, 0]) * network.step
    return keras.Model({"panorama": panorama, "previous": previous}, {"saliency": saliency, "step": step})
