"""The shape that the spherical U-Net and its planar baseline share, and their presets."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pano360.errors import InputError
from zoo.models.deferred import keras, layers
from zoo.models.presets import Preset, Recipe
from zoo.models.spec import Spec, with_spec
from zoo.models.tasks import GAZE_OPTIONS

LEVELS = 4
SPEC = Spec.saliency((150, 300), step=0.2)
PAPER = Recipe(epochs=30, batch_size=32, learning_rate=2e-3, momentum=0.9, halve_every=10, micro_batch=4)
DEMO = Recipe(epochs=4, batch_size=4, learning_rate=4e-3, halve_every=2)
Convolution = Callable[..., "keras.layers.Layer"]
"""Makes a convolution from its index (0 to 6), its level (0 to 3), its filters, and a layer's usual keywords."""


def unet(
    name: str,
    size: tuple[int, int],
    widths: Sequence[int],
    step: float | None,
    convolution: Convolution,
    pooling: type[keras.layers.Layer],
) -> keras.Model:
    """Seven convolutions on four grids, from `panorama` (and `previous`, if there is a `step`) to `saliency`."""
    size = layers.shapes.positive_pair(size, "size", "(height, width)")
    if len(widths) != LEVELS or min(widths) < 1:
        raise InputError(f"widths must be {LEVELS} numbers above zero, not {tuple(widths)}.")
    inputs = panorama = keras.Input((*size, 3), name="panorama")
    x = keras.layers.Rescaling(1 / 127.5, offset=-1, name="normalize")(panorama)
    if step is not None:
        previous = keras.Input((*size, 1), name="previous")
        inputs = {"panorama": panorama, "previous": previous}
        x = keras.layers.Concatenate(name="with_previous")([x, layers.PreviousMap(step, name="step")(previous)])

    def block(x: keras.KerasTensor, index: int, level: int, filters: int) -> keras.KerasTensor:
        x = convolution(index, level, filters, name=f"conv{index + 1}")(x)
        x = keras.layers.BatchNormalization(momentum=0.9, name=f"norm{index + 1}")(x)
        return keras.layers.ReLU(name=f"relu{index + 1}")(x)

    skips = []
    for level in range(LEVELS - 1):
        skips.append(block(x, level, level, widths[level]))
        x = pooling(name=f"pool{level + 1}")(skips[-1])
    x = block(x, LEVELS - 1, LEVELS - 1, widths[-1])
    for level in reversed(range(LEVELS - 1)):
        x = layers.SphericalResize(skips[level].shape[1:3], name=f"up{level + 1}")(x)
        x = keras.layers.Concatenate(name=f"skip{level + 1}")([x, skips[level]])
        if level:
            x = block(x, 6 - level, level, widths[level - 1])
    # Most of a true map is zero. Unless the logits start low (sigmoid(-5) is 0.007) and move slowly, the first steps
    # push them all to where the sigmoid is flat, and training never recovers.
    last = convolution(6, 0, 1, name="conv7")
    x = last(x)
    x = keras.layers.Rescaling(4 / math.sqrt(math.prod(last.kernel.shape)), offset=-5, name="logits")(x)
    saliency = keras.layers.Activation("sigmoid", name="saliency")(x)
    return with_spec(keras.Model(inputs, {"saliency": saliency}, name=name), Spec.saliency(size, step))


def unet_presets(paper: Mapping[str, Any], demo: Mapping[str, Any], **options: Any) -> dict[str, Preset]:
    """The presets that both U-Nets share, with each one's own settings for its builder and its objective."""
    config = {"size": SPEC.size, "widths": (64, 128, 256, 256), "previous": True, "step": SPEC.step}
    small = config | {"size": (48, 96), "widths": (8, 16, 16, 16)}
    return {
        "paper": Preset(PAPER, {**config, **paper}, GAZE_OPTIONS | options),
        "demo": Preset(DEMO, {**small, **demo}, GAZE_OPTIONS | options),
    }
