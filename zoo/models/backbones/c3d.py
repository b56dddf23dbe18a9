"""The motion stream: C3D (Tran et al., ICCV 2015) up to `conv4b`, or a slim network of the same shape."""

from __future__ import annotations

import numpy as np

from pano360.errors import InputError
from pano360.support.outputs import PathLike
from zoo.models.backbones.torch_checkpoint import read_arrays
from zoo.models.deferred import keras, layers

FRAMES = 16
CHANNELS = 512
MEAN = (104.0, 117.0, 128.0)
# Name, filters, and the max pooling that follows.
CONVOLUTIONS = (
    ("conv1a", 64, (1, 2, 2)),
    ("conv2a", 128, (2, 2, 2)),
    ("conv3a", 256, None),
    ("conv3b", 256, (2, 2, 2)),
    ("conv4a", 512, None),
    ("conv4b", 512, None),
)


def input_size(cells: int) -> int:
    """The side in pixels that gives `cells` features a side: 112 for 14."""
    return 8 * cells


def c3d(checkpoint: PathLike) -> keras.Model:
    """The paper's frozen stream: (batch, 16, H, W, 3) in 0..255 -> (batch, H / 8, W / 8, 512)."""
    arrays = {key.removeprefix("backbone."): array for key, array in read_arrays(checkpoint).items()}

    def array(key: str, shape: tuple[int, ...]) -> np.ndarray:
        if key not in arrays or arrays[key].shape != shape:
            raise InputError(f"{checkpoint} is not a C3D in mmaction2's layout: it has no {key} of {shape}.")
        return arrays[key]

    clip = keras.Input((FRAMES, None, None, 3))
    x = keras.layers.Rescaling(1.0, offset=[-mean for mean in MEAN])(clip)
    for name, filters, pool in CONVOLUTIONS:
        kernel = array(f"{name}.conv.weight", (filters, x.shape[-1], 3, 3, 3)).transpose(2, 3, 4, 1, 0)
        layer = keras.layers.Conv3D(filters, 3, padding="same", activation="relu", name=name)
        x = layer(x)
        layer.set_weights([kernel, array(f"{name}.conv.bias", (filters,))])
        if pool:
            x = keras.layers.MaxPooling3D(pool)(x)
    model = keras.Model(clip, layers.FrameMean()(x), name="c3d")
    model.trainable = False
    return model


def slim_c3d(width: int) -> keras.Model:
    """A stream with C3D's input and output shapes, small enough to be trained with the decoder."""
    clip = keras.Input((FRAMES, None, None, 3))
    x = keras.layers.Rescaling(2 / 255, offset=-1)(clip)
    for filters, strides in ((width, (2, 2, 2)), (2 * width, (2, 2, 2)), (4 * width, (1, 2, 2))):
        x = keras.layers.Conv3D(filters, 3, strides, "same", activation="relu", kernel_initializer="he_normal")(x)
    x = keras.layers.Conv2D(CHANNELS, 1, activation="relu", kernel_initializer="he_normal")(layers.FrameMean()(x))
    return keras.Model(clip, x, name="slim_c3d")
