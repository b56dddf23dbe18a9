"""The spherical U-Net of Zhang, Xu, Yu and Gao, "Saliency Detection in 360° Videos", ECCV 2018."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pano360.errors import InputError
from zoo.models.deferred import keras, layers
from zoo.models.registry import register
from zoo.models.unet import LEVELS, SPEC, unet, unet_presets

CROWNS = {"radii": (5.625, 11.25, 45.0, 180.0), "rings": (8, 4, 4, 4, 4, 4, 4), "spherical_pooling": False}


def spherical_unet(
    name: str,
    size: tuple[int, int],
    widths: Sequence[int],
    previous: bool,
    step: float,
    radii: Sequence[float],
    rings: Sequence[int],
    spherical_pooling: bool,
) -> keras.Model:
    """The paper's Table 1.

    Args:
        size: The grid's height and width.
        widths: Channels on each of the four grids.
        previous: Whether the model also takes its map from `step` seconds before.
        radii: The crowns' radius on each of the four grids, in degrees.
        rings: Rings in each of the seven kernels, which have twice as many bearings.
        spherical_pooling: Pool over crowns, not over 2x2 pixels.
    """
    if len(radii) != LEVELS or len(rings) != 7:
        raise InputError(f"The U-Net takes {LEVELS} radii and 7 ring counts, not {tuple(radii)} and {tuple(rings)}.")

    def crown(index: int, level: int, filters: int, **keywords: Any) -> keras.layers.Layer:
        return layers.SphericalCrownConv(filters, radii[level], (rings[index], 2 * rings[index]), **keywords)

    pooling = layers.SphericalMaxPooling if spherical_pooling else layers.GridMaxPooling
    return unet(name, size, widths, step if previous else None, crown, pooling)


register(
    "spherical_unet",
    spherical_unet,
    "A U-Net of spherical crown convolutions",
    spec=SPEC,
    presets=unet_presets(CROWNS, CROWNS | {"rings": (2, 2, 4, 4, 4, 2, 2)}),
)
