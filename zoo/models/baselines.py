"""The CVS paper's learned baselines. Each pools its features over the view, so it has no score map."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pano360.errors import InputError
from pano360.support.outputs import PathLike
from zoo.models.backbones import c3d
from zoo.models.cvs import DEMO, appearance_stream, motion_stream
from zoo.models.deferred import keras
from zoo.models.presets import Preset, Recipe
from zoo.models.registry import Builder, register
from zoo.models.spec import Search, Spec
from zoo.models.streams import assemble
from zoo.models.tasks import RANKING_OPTIONS

CELLS = 14
RECIPE = Recipe(epochs=32, batch_size=16, learning_rate=1e-3, optimizer="adam", halve_every=8, l2=1e-4)


def pooled(
    name: str, widths: Sequence[int] = (), backbone_weights: PathLike | None = None, c3d_weights: PathLike | None = None
) -> keras.Model:
    """One head on frozen features: C3D's if its weights are given, and Inception's if not.

    With no hidden `widths` it is AutoCam's logistic regression (Su et al., ACCV 2016), and with two it is RankNet
    (Gygli et al., CVPR 2016).
    """
    stream = appearance_stream(CELLS, backbone_weights) if c3d_weights is None else motion_stream(CELLS, c3d_weights)
    features = stream.decoder_input()
    return assemble(name, [stream], keras.Model(features, _head(features, widths), name="decoder"), None)


def two_stream(
    name: str,
    widths: Sequence[int],
    motion_share: float,
    backbone_weights: PathLike | None,
    c3d_weights: PathLike | None,
    c3d_width: int,
) -> keras.Model:
    """TS-DCNN (Yao et al., CVPR 2016): a head on each stream, and a weighted sum of their scores."""
    if not 0 <= motion_share <= 1:
        raise InputError(f"motion_share must be from 0 to 1, not {motion_share}.")
    streams = [motion_stream(CELLS, c3d_weights, c3d_width), appearance_stream(CELLS, backbone_weights)]
    features = [stream.decoder_input() for stream in streams]
    shares = zip(features, (motion_share, 1 - motion_share), strict=True)
    score = keras.layers.Add()([keras.layers.Rescaling(share)(_head(x, widths)) for x, share in shares])
    return assemble(name, streams, keras.Model(features, score, name="decoder"), None)


def _head(features: keras.KerasTensor, widths: Sequence[int]) -> keras.KerasTensor:
    x = keras.layers.BatchNormalization(momentum=0.9)(keras.layers.GlobalAveragePooling2D()(features))
    for width in widths:
        x = keras.layers.Dense(width, activation="relu")(x)
    return keras.layers.Dense(1)(x)


def _register(name: str, builder: Builder, summary: str, frames: int, loss: str, **config: Any) -> None:
    config.update(backbone_weights=None, c3d_weights=None)
    narrow = config | {"c3d_width": 8} if "c3d_width" in config else config
    options = RANKING_OPTIONS | {"loss": loss}
    presets = {"paper": Preset(RECIPE, config, options), "demo": Preset(DEMO, narrow, options)}
    register(name, builder, summary, spec=Spec.view_scoring(frames, Search.GLIMPSES), presets=presets)


_register("ranknet", pooled, "Baseline: a ranking head on pooled features", 1, "huber", widths=(512, 128))
_register(
    "ts_dcnn",
    two_stream,
    "Baseline: a ranking head on each stream, fused late",
    c3d.FRAMES,
    "pairwise",
    widths=(512, 128),
    motion_share=0.3,
    c3d_width=32,
)
_register("autocam", pooled, "Baseline: logistic regression on pooled features", 1, "logistic")
