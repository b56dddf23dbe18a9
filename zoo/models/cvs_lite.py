"""CVS on a small pretrained backbone, with a narrow decoder whose stride is one cell."""

from __future__ import annotations

import numpy as np

from pano360.errors import InputError
from pano360.rectilinear import cell_centres
from pano360.support.outputs import PathLike
from zoo.models.backbones.mobilenet import STRIDE, mobilenet
from zoo.models.deferred import keras, layers, ops
from zoo.models.loading import load
from zoo.models.presets import Preset, Recipe
from zoo.models.readout import flatten_into, readout
from zoo.models.registry import SHIPPED_WEIGHTS, register
from zoo.models.spec import Search, Spec
from zoo.models.streams import Stream, StreamModel, assemble
from zoo.models.sweeps import two_sweep_signatures
from zoo.models.tasks import RANKING_OPTIONS

MOTION_FRAMES = 3
MOTION_CELL = 8
"""Pixels across a cell of the motion stream."""
CENTRING = 0.5
"""The deviation of a Gaussian around the frame's centre, in half-frames."""
FOCUS_CELLS = 5
"""A cell is also in focus if half of the square around it is. Water, fur and faces are often smooth themselves."""
GAZE_EXPONENT = 0.7
"""Gaze spreads more evenly on a sphere than in a photo."""


def gaze_stream(k: int, backbone_weights: PathLike | None, saliency_weights: PathLike | None) -> Stream:
    """For each cell of the middle frame: its sharpness, the gaze that it draws, and the readout's hidden features."""
    encoder = mobilenet(backbone_weights)
    flat = readout(encoder.output_shape)
    if saliency_weights is not None:
        saliency = load(saliency_weights, backbone_weights)
        flatten_into(flat, saliency)
        encoder.set_weights(saliency.get_layer(encoder.name).get_weights())
    clip = keras.Input((1, None, None, 3))
    image = layers.FrameMean()(clip)
    gaze, hidden = flat(encoder(image))
    gaze = ops.power(gaze, GAZE_EXPONENT)
    cells = [keras.layers.AveragePooling2D(STRIDE // stride)(x) for x, stride in ((gaze, 8), (hidden, 16))]
    own = layers.Sharpness(STRIDE, both_ways=True)(image)
    around = keras.layers.AveragePooling2D(FOCUS_CELLS, 1, "same")(own)
    focus = ops.maximum(own, ops.square(ops.minimum(2 * around, 1.0)))
    network = keras.Model(clip, keras.layers.Concatenate()([focus, *cells]), name="gaze")
    network.trainable = False
    return Stream.of(network, 1, k * STRIDE, (k + 2) * STRIDE, (k + 2) / k)


def motion_stream(k: int) -> Stream:
    """How much moves in each cell during the segment."""
    clip = keras.Input((MOTION_FRAMES, None, None, 3))
    network = keras.Model(clip, layers.Liveliness(MOTION_CELL)(clip), name="liveliness")
    return Stream.of(network, MOTION_FRAMES, k * MOTION_CELL, (k + 2) * MOTION_CELL, (k + 2) / k)


def _centring(k: int) -> np.ndarray:
    """For each place in the frame, how well it suits something that moves. Photos cannot teach that."""
    places = cell_centres(k)
    return np.exp(-(places**2 + places[:, None] ** 2) / (2 * CENTRING**2)).ravel()


def cvs_lite(
    name: str,
    k: int,
    bandwidth: float,
    width: int,
    motion_gain: float,
    spread: float,
    fov_spread: float,
    saliency_weights: PathLike | None,
    backbone_weights: PathLike | None,
) -> keras.Model:
    """`clip` (batch, frames, H, W, 3) -> `score` (batch, 1) and `score_map` (batch, k, k, k * k).

    A cell's interest is the gaze that it draws plus its motion, if it is in focus. That is multiplied by what
    the decoder learns: how well its content suits each place in the frame. Scores are never negative, and mean the
    same in every segment.

    Args:
        k: Cells a side of the score map. Each is 32 pixels.
        bandwidth: Of the position pooling, in cells.
        width: Hidden channels of the decoder.
        motion_gain: The weight of `layers.Liveliness`.
        spread: See `layers.ViewPrior`, as for `fov_spread`.
        saliency_weights: The trained `spherical_unet_lite` whose decoder predicts the gaze. None leaves that
            part to be loaded.
        backbone_weights: A folder with MobileNet's weights, in place of the hub.
    """
    if not (k > 0 and width > 0 and bandwidth > 0 and motion_gain >= 0):
        raise InputError("k, width and bandwidth must be above zero, and motion_gain zero or more.")
    streams = gaze_stream(k, backbone_weights, saliency_weights), motion_stream(k)
    cells, liveliness = (stream.decoder_input() for stream in streams)
    sharpness, gaze, hidden = ops.split(cells, [1, 2], axis=-1)
    x = keras.layers.Conv2D(width, 1, activation="relu", name="conv1")(hidden)
    suits = keras.layers.Conv2D(k * k, 1, activation="softplus", kernel_initializer="zeros", name="pos_map")(x)
    # Motion spans a hundredfold, so it takes sharpness twice to keep a wild, blurred scene below a calm one.
    moving = sharpness * (gaze + 1) * liveliness * (motion_gain * _centring(k)).astype(np.float32)
    # The last factor gives a view of average gaze a score of a few margins of the ranking loss, at any k.
    interest = sharpness * (gaze + moving) * (32 / k**2)
    prior = layers.ViewPrior(spread, fov_spread, name="prior")
    decoder = keras.Model([cells, liveliness], prior(suits * interest), name="decoder")
    pooling = layers.GaussianPositionPooling(bandwidth)
    signatures = two_sweep_signatures(StreamModel(streams, decoder, pooling), prior)
    return assemble(name, streams, decoder, pooling, signatures)


PRESET = Preset(
    Recipe(epochs=8, batch_size=32, learning_rate=1e-2, halve_every=2, l2=1e-2),
    {
        "k": 8,
        "bandwidth": 1.0,
        "width": 8,
        "motion_gain": 12.0,
        "spread": 20.0,
        "fov_spread": 18.0,
        "saliency_weights": "spherical_unet_lite",
        "backbone_weights": None,
    },
    RANKING_OPTIONS,
)

register(
    "cvs_lite",
    cvs_lite,
    "CVS on MobileNetV3, with cues of gaze and motion",
    spec=Spec.view_scoring(MOTION_FRAMES, Search.WHOLE),
    presets={"paper": PRESET, "demo": PRESET},
    weights=SHIPPED_WEIGHTS / "cvs_lite.safetensors",
)
