"""Gives a spec to the `.keras` files and exports of releases 0.1.0 and 0.2.0, which have none.

Only here is a model known by its layers or by the names of its signatures.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping

from pano360.errors import InputError
from zoo.models.default_spec import default_spec
from zoo.models.deferred import keras, layers
from zoo.models.motion_blend import with_motion_blend
from zoo.models.spec import Search, Spec, has_spec, with_spec
from zoo.models.streams import RESAMPLER_SUFFIX, Stream, StreamModel
from zoo.models.sweeps import two_sweep_signatures
from zoo.models.tasks import SALIENCY, task_with

REFROZEN_SINCE_0_1 = ("cvs_lite",)
"""The models whose frozen weights are not those of release 0.1.0, whose run folders keep no hash of them."""


def migrated(model: keras.Model, name: str | None = None) -> keras.Model:
    """The model itself if it has a spec, and otherwise one on the same layers that has, perhaps under a new name."""
    if has_spec(model):
        return model
    spec = default_spec(model)
    named = {layer.name: layer for layer in model.layers}
    if spec.task == SALIENCY:
        if isinstance(named.get("blend"), layers.MapBlend) and {"mobilenet", "prior"} <= named.keys():
            return with_motion_blend(model, spec, named["blend"], {"encoder": "mobilenet", "prior": "prior"})
        return with_spec(model, spec, name=name)

    streams = [tensor.name for tensor in getattr(named.get("decoder"), "inputs", ())]
    if not streams or not all(stream in named and stream + RESAMPLER_SUFFIX in named for stream in streams):
        return with_spec(model, spec, name=name)
    pooling = _first(model, layers.GaussianPositionPooling)
    parts = StreamModel(
        tuple(Stream(named[s + RESAMPLER_SUFFIX], named[s]) for s in streams), named["decoder"], pooling
    )
    prior = _first(parts.decoder, layers.ViewPrior)
    return parts.with_spec(model, None if prior is None else two_sweep_signatures(parts, prior))


def spec_of_export(
    signatures: Mapping[str, Mapping[str, tuple[int, ...]]], step: Callable[[], float], model_name: str
) -> Spec:
    """The spec of a served export that has none, from the shapes of its inputs. `step` asks a video model for it."""
    inputs = signatures.get("serving_default", {})
    if task_with(inputs, model_name) == SALIENCY:
        height, width, _ = inputs["panorama"]
        return Spec.saliency((height, width), step() if "video" in signatures else None)
    if "aimed" in signatures:
        raise InputError(
            f"{model_name} was exported by zoo360 0.2.0 or earlier, and lacks the model's whole search. "
            "Export it again, to the same folder."
        )
    frames, height, width, _ = inputs["clip"]
    return Spec.view_scoring(frames, Search.WINDOWS if "search" in signatures else Search.GLIMPSES, (height, width))


def _first(model: keras.Model, kind: type) -> keras.layers.Layer | None:
    return next((layer for layer in model.layers if isinstance(layer, kind)), None)
