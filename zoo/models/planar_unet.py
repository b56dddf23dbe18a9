"""The saliency paper's "standard U-Net" baseline."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pano360.errors import InputError
from zoo.models.deferred import keras, layers
from zoo.models.registry import register
from zoo.models.unet import SPEC, unet, unet_presets


def planar_unet(
    name: str, size: tuple[int, int], widths: Sequence[int], previous: bool, step: float, kernel_size: int
) -> keras.Model:
    """`spherical_unet` with ordinary, zero-padded convolutions of `kernel_size` pixels square."""
    if kernel_size < 1:
        raise InputError(f"kernel_size must be above zero, not {kernel_size}.")

    def square(index: int, level: int, filters: int, **keywords: Any) -> keras.layers.Layer:
        return keras.layers.Conv2D(filters, kernel_size, padding="same", data_format="channels_last", **keywords)

    return unet(name, size, widths, step if previous else None, square, layers.GridMaxPooling)


register(
    "planar_unet",
    planar_unet,
    "The same U-Net with ordinary convolutions and loss",
    spec=SPEC,
    presets=unet_presets({"kernel_size": 3}, {"kernel_size": 3}, spherical_loss=False),
)
