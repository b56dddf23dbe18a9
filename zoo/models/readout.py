"""The decoder that turns MobileNet's features into gaze, on the sphere and on a flat view.

On the equator a crown convolution is an ordinary one. So a decoder trained on the sphere also reads pinhole views.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pano360.errors import InputError
from zoo.models.deferred import keras, layers

NAME = "readout"
WIDTHS = (12, 24, 32)
"""Channels at strides 8, 16 and 32."""
CROWN = (2, 4)
REACHES = (2.3, 1.5, 1.5)
"""The crowns' radius at each stride, in pixels: 21 or 9 pixels on the equator."""
LARGEST_LOGIT = 10.0


def readout(shapes: Sequence[tuple], height: int | None = None) -> keras.Model:
    """Features at three strides -> gaze (batch, h, w, 1) at the finest, and hidden features at the middle one.

    Gaze is a density, whose mean over ordinary photos is 1.

    Args:
        shapes: The features' shapes, finest first.
        height: If the features are a band around a sphere, the rows of the whole sphere at the finest stride.
    """
    features = [keras.Input(shape[1:]) for shape in shapes]

    def lateral(level: int) -> keras.KerasTensor:
        x = keras.layers.Conv2D(WIDTHS[level], 1, use_bias=False, name=f"lateral{level}")(features[level])
        x = keras.layers.ReLU()(keras.layers.BatchNormalization(momentum=0.9, name=f"norm{level}")(x))
        return keras.layers.ZeroPadding2D((((height >> level) - x.shape[1]) // 2, 0))(x) if height else x

    def convolve(x: keras.KerasTensor, level: int, filters: int) -> keras.KerasTensor:
        name, reach = f"crown{level}", REACHES[level]
        if height:
            return layers.SphericalCrownConv(filters, reach * 180 / x.shape[1], CROWN, name=name)(x)
        return keras.layers.Conv2D(filters, 2 * int(reach) + 1, padding="same", name=name)(x)

    def join(coarse: keras.KerasTensor, level: int) -> keras.KerasTensor:
        skip = lateral(level)
        grow = layers.SphericalResize(skip.shape[1:3]) if height else keras.layers.UpSampling2D(2, None, "bilinear")
        return keras.layers.Concatenate()([grow(coarse), skip])

    x = keras.layers.ReLU()(convolve(lateral(2), 2, WIDTHS[1]))
    hidden = keras.layers.ReLU()(convolve(join(x, 1), 1, WIDTHS[0]))
    x = keras.layers.Conv2D(WIDTHS[0], 1, activation="relu", name="mix")(join(hidden, 0))
    gaze = keras.ops.exp(keras.ops.minimum(convolve(x, 0, 1), LARGEST_LOGIT))
    return keras.Model(features, [gaze, hidden], name=NAME)


def flatten_into(flat: keras.Model, saliency: keras.Model) -> None:
    """Give a flat readout the weights of a saliency model's."""
    trained = next((layer for layer in saliency.layers if layer.name == NAME), None)
    if trained is None:
        raise InputError(f"saliency_weights must be a spherical_unet_lite, not a {saliency.name}.")
    for layer in flat.layers:
        if layer.weights:
            source = trained.get_layer(layer.name)
            is_crown = isinstance(source, layers.SphericalCrownConv)
            layer.set_weights(_on_equator(source, layer.kernel_size[0]) if is_crown else source.get_weights())


def _on_equator(crown: layers.SphericalCrownConv, size: int) -> list[np.ndarray]:
    """The ordinary kernel and bias with the same response to a point beside the equator."""
    _, height, width, channels = crown.input.shape
    row, reach, bias = height // 2, size // 2, crown.bias.numpy()
    points = np.zeros((channels, height, width, channels), np.float32)
    points[:, row, reach] = np.eye(channels)
    response = keras.ops.convert_to_numpy(crown(points))[:, row - reach : row + reach + 1, :size] - bias
    return [response[:, ::-1, ::-1].transpose(1, 2, 0, 3), bias]
