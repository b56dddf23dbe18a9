"""The Composition View Score model (Yu et al., AAAI 2018) and its two ablations."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from pano360.errors import InputError
from pano360.support.outputs import PathLike
from zoo.models.backbones import c3d, inception
from zoo.models.deferred import keras, layers
from zoo.models.presets import Preset, Recipe
from zoo.models.registry import register
from zoo.models.spec import Search, Spec
from zoo.models.streams import Stream, assemble
from zoo.models.tasks import RANKING_OPTIONS

PAPER = Recipe(epochs=32, batch_size=16, learning_rate=1e-3, optimizer="sgd", halve_every=8, l2=1e-4)
DEMO = Recipe(epochs=8, batch_size=8, learning_rate=1e-3, optimizer="adam", halve_every=3, l2=1e-4)
KERNELS = (3, 3, 3, 4)
"""Table 2. With no padding, the decoder's map has 9 cells a side fewer than the features."""
CELLS_REMOVED = sum(size - 1 for size in KERNELS)


def decoder(streams: Sequence[Stream], k: int, widths: Sequence[int], slope: float) -> keras.Model:
    """Table 2: the streams' features, each (batch, n, n, channels) -> (batch, n - 9, n - 9, k * k)."""
    if len(widths) != len(KERNELS) or min(k, *widths) < 1:
        raise InputError(f"The decoder needs {len(KERNELS)} widths and a k above zero, not {widths} and {k}.")
    features = [stream.decoder_input() for stream in streams]
    x = keras.layers.Concatenate()(features) if len(features) > 1 else features[0]
    for index, (filters, size) in enumerate(zip(widths, KERNELS, strict=True)):
        x = keras.layers.BatchNormalization(momentum=0.9)(x)
        x = keras.layers.LeakyReLU(slope)(keras.layers.Conv2D(filters, size, name=f"conv{index + 1}")(x))
    x = keras.layers.Conv2D(k * k, 1, name="pos_map")(keras.layers.BatchNormalization(momentum=0.9)(x))
    return keras.Model(features, x, name="decoder")


def appearance_stream(cells: int, backbone_weights: PathLike | None) -> Stream:
    """Inception-v3 on the middle frame."""
    sizes = inception.input_size(cells), inception.input_size(cells + 2)
    return Stream.of(inception.inception(backbone_weights), 1, *sizes, zoom=(cells + 2) / cells)


def motion_stream(cells: int, c3d_weights: PathLike | None, c3d_width: int = 32) -> Stream:
    """The paper's frozen C3D if its weights are given, and a slim one to be trained if not."""
    if c3d_width < 1:
        raise InputError(f"c3d_width must be above zero, not {c3d_width}.")
    network = c3d.slim_c3d(c3d_width) if c3d_weights is None else c3d.c3d(c3d_weights)
    sizes = c3d.input_size(cells), c3d.input_size(cells + 2)
    return Stream.of(network, c3d.FRAMES, *sizes, zoom=(cells + 2) / cells)


def cvs(
    name: str,
    streams: Sequence[str],
    k: int,
    bandwidth: float,
    widths: Sequence[int],
    slope: float,
    backbone_weights: PathLike | None = None,
    c3d_weights: PathLike | None = None,
    c3d_width: int = 32,
) -> keras.Model:
    """`clip` (batch, frames, H, W, 3) -> `score` (batch, 1) and `score_map` (batch, k, k, k * k).

    Args:
        streams: `motion`, `appearance`, or both.
        k: Cells a side of the score map. The streams' input sizes follow from it.
        bandwidth: Of the position pooling, in cells.
        widths: Channels of the decoder's four convolutions.
        slope: Of the leaky ReLU.
        backbone_weights: A folder with Inception's weights, in place of the hub.
        c3d_weights: A C3D checkpoint in mmaction2's layout.
        c3d_width: Channels of the slim C3D's first layer.
    """
    if not streams or not set(streams) <= {"motion", "appearance"}:
        raise InputError(f"streams takes motion, appearance or both, not {streams}.")
    if not (0 < bandwidth < math.inf and 0 <= slope <= 1):
        raise InputError(f"bandwidth must be above zero and slope from 0 to 1, not {bandwidth} and {slope}.")
    cells, chosen = k + CELLS_REMOVED, []
    if "motion" in streams:
        chosen.append(motion_stream(cells, c3d_weights, c3d_width))
    if "appearance" in streams:
        chosen.append(appearance_stream(cells, backbone_weights))
    return assemble(name, chosen, decoder(chosen, k, widths, slope), layers.GaussianPositionPooling(bandwidth))


def _register(name: str, summary: str, *streams: str) -> None:
    def preset(recipe: Recipe, widths: tuple[int, ...], c3d_width: int) -> Preset:
        config: dict[str, Any] = {"streams": streams, "k": 5, "bandwidth": 1.0, "widths": widths, "slope": 0.1}
        if "appearance" in streams:
            config.update(backbone_weights=None)
        if "motion" in streams:
            config.update(c3d_weights=None, c3d_width=c3d_width)
        return Preset(recipe, config, RANKING_OPTIONS)

    presets = {"paper": preset(PAPER, (512, 512, 1024, 2048), 32), "demo": preset(DEMO, (32, 32, 64, 128), 8)}
    spec = Spec.view_scoring(c3d.FRAMES if "motion" in streams else 1, Search.WINDOWS)
    register(name, cvs, summary, spec=spec, presets=presets)


_register("cvs_fusion", "CVS on C3D and Inception-v3 features", "motion", "appearance")
_register("cvs_inception", "CVS on Inception-v3 features alone", "appearance")
_register("cvs_c3d", "CVS on C3D features alone", "motion")
