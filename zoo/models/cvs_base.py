"""CVS on DINOv2-small: position score maps of the whole sphere from one pass of the backbone."""

from __future__ import annotations

import dataclasses

import numpy as np

from pano360.errors import InputError
from pano360.glimpses import PANORAMA_SIZE
from pano360.support.outputs import PathLike
from zoo.models.backbones.dinov2 import PATCH, TAPS, dinov2, flat_features, sphere_features
from zoo.models.base_heads import AROUND, DEMO, FINE, Heads, grey_frame, panorama_size, prior_inputs
from zoo.models.deferred import keras, layers, ops
from zoo.models.loading import load
from zoo.models.presets import Preset, Recipe
from zoo.models.registry import SHIPPED_WEIGHTS, register
from zoo.models.spec import Search, Spec
from zoo.models.streams import Stream, assemble
from zoo.models.sweeps import whole_search
from zoo.models.tasks import RANKING_OPTIONS
from zoo.models.up_head import up_head_of, up_signature

NAME = "cvs_base"
FRAMES = 3
MOTION_ROWS = 72
VIEW_DEGREES = (80, 100)
"""The patches down and across a 90-degree 4:3 view would span this much of the sphere, whose scale its middle has."""
MAP_GRID = (36, 72)
CROWD_GAZE = 3.0
"""About the density of gaze on one face among many."""
USUAL_SCORE = 18.0
"""About the best score of a segment in which one person moves. It becomes 50 in a plan."""


def cell_descriptions(heads: Heads, features: keras.KerasTensor, around: int) -> dict[str, keras.KerasTensor]:
    """What the composer reads of each cell, as `cells`, and the grids of `Heads.subject_grids`.

    The first channel of `cells` is the gaze. The others say what kind of subject is there, where its head lies, how
    large it is and how it looks, each on a scale of about 1.
    """
    grids = heads.subject_grids(features, 360 / around)
    gaze = keras.layers.AveragePooling2D(FINE)(heads.density(features))
    sizes = ops.log(ops.concatenate([grids["head_radius"] / 5, grids["body_size"] / 30], axis=-1))
    extent = ops.concatenate([ops.tanh(grids["offset"] / 30), sizes], axis=-1) * prior_inputs(grids)[..., :1]
    appearance = keras.layers.UnitNormalization()(heads.appearance(features))
    cells = [gaze, grids["person"], grids["other"], grids["head"], extent, appearance]
    return grids | {"cells": ops.concatenate(cells, axis=-1)}


def _composer(channels: int, k: int, width: int) -> keras.Model:
    """Each cell's description -> its gaze, times how well it suits each of the k * k places in a frame."""
    cells = keras.Input((None, None, channels))
    gaze, content = ops.split(cells, [1], axis=-1)
    hidden = keras.layers.Conv2D(width, 1, activation="relu", name="conv1")(content)
    suits = keras.layers.Conv2D(k * k, 1, activation="softplus", kernel_initializer="zeros", name="pos_map")(hidden)
    # The last factor gives a view of average gaze a score of a few margins of the ranking loss, at any k.
    return keras.Model(cells, suits * gaze * (16 / k**2), name="composer")


def _stream(backbone: keras.Model, heads: Heads, around: int) -> Stream:
    """The descriptions of the cells of a clip's middle frame."""
    rows, columns = (round(degrees * around / 360) for degrees in VIEW_DEGREES)
    side = PATCH * columns
    clip = keras.Input((FRAMES, side, side, 3))
    picture = keras.layers.Resizing(PATCH * rows, side)(clip[:, FRAMES // 2])
    cells = cell_descriptions(heads, flat_features(backbone, picture), around)["cells"]
    return Stream.of(keras.Model(clip, cells, name="cells"), FRAMES, side, side, 1.0)


def _moving(frames: keras.KerasTensor, grid: tuple[int, int]) -> keras.KerasTensor:
    """How surely something moves near each cell of the middle frame, from 0 to 1, whatever the camera does."""
    first, middle, last = (grey_frame(frames[:, index], MOTION_ROWS) for index in range(FRAMES))
    rotation, change = layers.CameraRotation.for_rows(MOTION_ROWS), layers.SphericalChange()
    changes = [change(other, middle, rotation(other, middle)) for other in (first, last)]
    # A still head belongs to the body that moves, so the change is spread over about 20 degrees.
    nearby = layers.SphericalResize((12, 24))((changes[0] + changes[1]) / 2)
    return ops.tanh(4 * layers.SphericalResize(grid)(nearby))


def _decided(subjects: keras.KerasTensor) -> keras.KerasTensor:
    """`prior_inputs` with each chance pushed towards 0 or 1, so that a likely subject is not half taken for scenery."""
    chance, rise = ops.split(subjects, 2, axis=-1)
    likely, unlikely = ops.power(chance, 4), ops.power(1 - chance, 4)
    return ops.concatenate([likely / (likely + unlikely), rise], axis=-1)


def cvs_base(
    name: str,
    around: int,
    taps: tuple[int, ...],
    k: int,
    bandwidth: float,
    width: int,
    prominence: float,
    motion_gain: float,
    spread: float,
    subject_spread: float,
    fov_spread: float,
    train_heads: bool,
    saliency_weights: PathLike | None,
    backbone_weights: PathLike | None,
) -> keras.Model:
    """`clip` (batch, frames, H, W, 3) -> `score` (batch, 1) and `score_map` (batch, k, k, k * k).

    A cell scores the gaze that it draws, times what the decoder learns: how well its content suits each place in the
    frame. The search of a sphere also weighs it by its prominence, its movement and the prior for eye level.
    Scores are never negative, and mean the same in every segment.

    The `subjects` signature is that of `zoo.models.base_heads.Heads`, and `up` that of `zoo.models.up_head`.

    Args:
        around: Patches around the equator.
        taps: The blocks of the backbone whose outputs are read.
        k: Cells a side of the score map.
        bandwidth: Of the position pooling, in cells.
        width: Hidden channels of the decoder.
        prominence: The gaze on a person, vehicle or animal counts to the power `1 + prominence`.
        motion_gain: What moves counts up to `1 + motion_gain` times.
        spread: See `layers.SubjectPrior`, as for `subject_spread`.
        fov_spread: See `layers.SphereWindows`.
        train_heads: Let the triplets train the heads for gaze and subjects too, which are otherwise frozen.
        saliency_weights: The trained `spherical_unet_base` whose heads this one takes. None leaves them to be loaded.
        backbone_weights: A folder with DINOv2's weights, in place of the hub.
    """
    if not (k > 0 and width > 0 and bandwidth > 0 and fov_spread > 0 and motion_gain >= 0 and prominence >= 0):
        raise InputError(
            "k, width, bandwidth and fov_spread must be above zero, and motion_gain and prominence zero or more."
        )
    panorama_size(around)
    backbone, heads = dinov2(backbone_weights, taps), Heads.create(around)
    stream = _stream(backbone, heads, around)
    trained = None if saliency_weights is None else load(saliency_weights, backbone_weights)
    if trained is not None:
        heads.take_weights(trained)
    for layer in heads.parts:
        layer.trainable = train_heads
    cells = keras.Input((None, None, stream.network.output_shape[-1]), name=stream.network.name)
    composer = _composer(cells.shape[-1], k, width)
    maps = keras.layers.AveragePooling2D(2)(keras.layers.Resizing(2 * k, 2 * k)(composer(cells)))
    decoder = keras.Model(cells, maps, name="decoder")

    frames = keras.Input((FRAMES, *PANORAMA_SIZE[::-1], 3), dtype="uint8", name="panorama")
    grids = cell_descriptions(heads, sphere_features(backbone, frames[:, FRAMES // 2], around), around)
    prior = layers.SubjectPrior(spread, subject_spread, trainable=False, name="prior")
    subjects = _decided(prior_inputs(grids))
    # A sum favours a crowd, or a face that is merely near. A power of the gaze favours someone who stands out.
    standing_out = ops.power(grids["cells"][..., :1] / CROWD_GAZE + 1e-6, prominence * subjects[..., :1])
    weights = prior(standing_out * (1 + motion_gain * _moving(frames, (around // 2, around))), subjects)
    # A window reads the map once in each of its cells, so the map is first smoothed over about as much.
    coarse = layers.SphericalResize(np.floor_divide(MAP_GRID, 2).tolist())(composer(grids["cells"]) * weights)
    windows = layers.SphereWindows(bandwidth, fov_spread)(layers.SphericalResize(MAP_GRID)(coarse))
    sweep = keras.Model({"panorama": frames}, windows, name="sweep")
    signatures = whole_search(sweep, layers.ViewRefinement(half_score=USUAL_SCORE))

    frame = keras.Input(frames.shape[2:], dtype="uint8", name="panorama")
    signatures["subjects"] = heads.subjects_signature(frame, sphere_features(backbone, frame, around))
    signatures["up"] = up_signature(backbone, None if trained is None else up_head_of(trained))
    return assemble(name, [stream], decoder, layers.GaussianPositionPooling(bandwidth), signatures)


PAPER = Preset(
    Recipe(epochs=8, batch_size=32, learning_rate=3e-3, halve_every=2, l2=1e-4),
    {
        "around": AROUND,
        "taps": TAPS,
        "k": 8,
        "bandwidth": 0.5,
        "width": 16,
        "prominence": 0.5,
        "motion_gain": 2.0,
        "spread": 20.0,
        "subject_spread": 40.0,
        "fov_spread": 18.0,
        "train_heads": False,
        "saliency_weights": "spherical_unet_base",
        "backbone_weights": None,
    },
    RANKING_OPTIONS,
)

register(
    NAME,
    cvs_base,
    "CVS on DINOv2-small, which knows subjects and their heads",
    spec=dataclasses.replace(Spec.view_scoring(FRAMES, Search.WHOLE), subjects=True, up=True),
    presets={
        "paper": PAPER,
        "demo": PAPER.changed({"epochs": 2, "train_heads": True, "saliency_weights": None, **DEMO}),
    },
    weights=SHIPPED_WEIGHTS / f"{NAME}.safetensors",
)
