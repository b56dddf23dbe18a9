"""Graphs that search a whole sphere: the CVS paper's sweep, and the whole search that shipped models build on one."""

from __future__ import annotations

import numpy as np

from pano360.coordinates import wrap_yaw
from pano360.glimpses import CLIP_SIZE, GLIMPSES, PANORAMA_SIZE, WINDOWS
from zoo.models.deferred import keras, layers, ops
from zoo.models.streams import StreamModel

SECOND_TURN = 40
"""Degrees by which a second sweep is turned: whole steps of the window, and about half a glimpse."""


def glimpse_sweep(parts: StreamModel, window: layers.SlidingWindow) -> keras.Model:
    """The paper's inference: `panorama` frames -> 12 enlarged glimpses -> their score maps -> `window`'s outputs."""
    panorama = keras.Input((parts.frames, *PANORAMA_SIZE[::-1], 3), dtype="uint8", name="panorama")
    features = []
    for stream in parts.streams:
        resampler, last = stream.resampler, stream.network.layers[-1]
        size = resampler.enlarged_size or resampler.size
        glimpses = layers.Glimpses(resampler.frames, size, resampler.enlarged_zoom)(panorama)
        if isinstance(last, layers.Liveliness):
            # Whether the camera moves is far clearer from the whole sphere than from one crowded view.
            features.append(last(glimpses, together=len(GLIMPSES)))
        else:
            features.append(stream.network(glimpses))
    return keras.Model({"panorama": panorama}, window(parts.decode(features)), name="sweep")


def whole_search(sweep: keras.Model, refinement: layers.ViewRefinement) -> dict[str, keras.Model]:
    """The signatures of a model whose spec has `Search.WHOLE`.

    `search` adds the best view to the sweep's outputs. `candidates` is the same search for a job, which can leave
    windows out and propose one more view. Its scores are scaled to compare between segments.

    Args:
        sweep: `panorama` frames -> `views`, `scores`, `sphere_map` and `pooled_map`, as from `layers.SlidingWindow`.
            If it also returns `final_scores`, those choose the view.
    """
    panorama = keras.Input(sweep.input["panorama"].shape[1:], dtype="uint8", name="panorama")
    swept = dict(sweep({"panorama": panorama}))
    scores = swept.pop("final_scores", swept["scores"])
    free = refinement(scores)
    search = swept | {"best_view": free["best_view"], "best_score": free["best_score"]}

    allowed = keras.Input((len(WINDOWS),), name="allowed")
    previous = keras.Input((3,), name="previous")
    bound = refinement(scores, allowed, previous)
    candidates = {
        "best_view": bound["best_view"],
        "candidate_views": bound["candidate_views"],
        "candidate_scores": bound["candidate_scores"] * bound["scale"],
        "scores": scores * bound["scale"],
        "pooled_map": swept["pooled_map"],
    }
    inputs = {"panorama": panorama, "allowed": allowed, "previous": previous}
    return {
        "search": keras.Model({"panorama": panorama}, search, name="search"),
        "candidates": keras.Model(inputs, candidates, name="candidates"),
    }


def two_sweep_signatures(parts: StreamModel, prior: layers.ViewPrior) -> dict[str, keras.Model]:
    """The whole search of a model whose score map is faithful, except where two glimpses meet, and its `aimed`."""
    assert parts.pooling is not None
    sweep = glimpse_sweep(parts, layers.SlidingWindow(parts.pooling.bandwidth, (prior.spread, prior.fov_spread)))
    return whole_search(_with_mirrored_sweep(sweep), layers.ViewRefinement()) | {"aimed": _aimed(parts, prior)}


def _with_mirrored_sweep(sweep: keras.Model) -> keras.Model:
    """Test-time augmentation: `final_scores` is the mean with a sweep of the panorama turned and mirrored."""
    panorama = keras.Input(sweep.input["panorama"].shape[1:], dtype="uint8", name="panorama")
    columns = round(SECOND_TURN / 360 * panorama.shape[3])
    turned = ops.concatenate([panorama[:, :, :, -columns:], panorama[:, :, :, :-columns]], axis=3)
    mirrored_scores = sweep({"panorama": ops.flip(turned, axis=3)})["scores"]

    numbers = {tuple(view): number for number, view in enumerate(WINDOWS)}
    moved = np.column_stack([wrap_yaw(-WINDOWS[:, 0] - SECOND_TURN), WINDOWS[:, 1:]])
    counterparts = np.array([numbers[tuple(view)] for view in moved], np.int32)

    outputs = dict(sweep({"panorama": panorama}))
    outputs["final_scores"] = (outputs["scores"] + ops.take(mirrored_scores, counterparts, axis=1)) / 2
    return keras.Model({"panorama": panorama}, outputs, name="two_sweeps")


def _aimed(parts: StreamModel, prior: layers.ViewPrior) -> keras.Model:
    """The `score` of a `clip`, weighed by the prior at the `view` where it was cut."""
    assert parts.pooling is not None
    clip = keras.Input((parts.frames, *CLIP_SIZE[::-1], 3), dtype="uint8", name="clip")
    view = keras.Input((3,), name="view")
    score = parts.pooling(prior(parts.decode(parts.features(clip)), views=view))
    return keras.Model({"clip": clip, "view": view}, {"score": score}, name="aimed")
