"""The saliency paper's "standard U-Net" baseline."""

from collections.abc import Sequence
from typing import Any

import keras

import layers
from pano360.errors import InputError
from zoo.models.unet import unet


def planar_unet(
    name: str, size: tuple[int, int], widths: Sequence[int], previous: bool, step: float, kernel_size: int
) -> keras.Model:
    """`spherical_unet` with ordinary, zero-padded convolutions of `kernel_size` pixels square."""
    if kernel_size < 1:
        raise InputError(f"kernel_size must be above zero, not {kernel_size}.")

    def square(index: int, level: int, filters: int, **keywords: Any) -> keras.layers.Layer:
        return keras.layers.Conv2D(filters, kernel_size, padding="same", data_format="channels_last", **keywords)

    return unet(name, size, widths, step if previous else None, square, layers.GridMaxPooling)
