"""Inception-v3 (Szegedy et al., CVPR 2016) up to `mixed_6c`, frozen, with ImageNet weights."""

from __future__ import annotations

from pano360.support.outputs import PathLike
from zoo.models.backbones.hub import Backbone, Weights
from zoo.models.deferred import keras, layers

BACKBONE = Backbone("timm/inception_v3.tv_in1k")
NORM_EPSILON = 1e-3


def input_size(cells: int) -> int:
    """The side in pixels that gives `cells` features a side: 260 for 14."""
    return 16 * cells + 36


def inception(folder: PathLike | None = None) -> keras.Model:
    """(batch, 1, H, W, 3) in 0..255 -> (batch, h, w, 768). Batch norms are folded into the convolutions."""
    build = _Blocks(BACKBONE.weights(folder))
    clip = keras.Input((1, None, None, 3))
    x = keras.layers.Rescaling(2 / 255, offset=-1)(layers.FrameMean()(clip))
    x = build.conv(x, "Conv2d_1a_3x3", strides=2, padding="valid")
    x = build.conv(build.conv(x, "Conv2d_2a_3x3", padding="valid"), "Conv2d_2b_3x3")
    x = build.conv(keras.layers.MaxPooling2D(3, 2)(x), "Conv2d_3b_1x1")
    x = keras.layers.MaxPooling2D(3, 2)(build.conv(x, "Conv2d_4a_3x3", padding="valid"))
    for name in ("Mixed_5b", "Mixed_5c", "Mixed_5d"):
        x = build.mixed(x, name, {"branch5x5": 2, "branch3x3dbl": 3})
    x = build.reduction(x, "Mixed_6a")
    for name in ("Mixed_6b", "Mixed_6c"):
        x = build.mixed(x, name, {"branch7x7": 3, "branch7x7dbl": 5})
    model = keras.Model(clip, x, name="inception")
    model.trainable = False
    return model


class _Blocks:
    """Makes each layer in the shape of its pretrained weights, which go by timm's names."""

    def __init__(self, weights: Weights) -> None:
        self._weights = weights

    def conv(self, x: keras.KerasTensor, name: str, strides: int = 1, padding: str = "same") -> keras.KerasTensor:
        kernel, bias = self._weights.folded(f"{name}.conv", f"{name}.bn", NORM_EPSILON)
        layer = keras.layers.Conv2D(
            len(bias), kernel.shape[:2], strides, padding, activation="relu", kernel_initializer="zeros", name=name
        )
        x = layer(x)
        layer.set_weights([kernel, bias])
        return x

    def chain(self, x: keras.KerasTensor, name: str, length: int) -> keras.KerasTensor:
        for index in range(length):
            x = self.conv(x, f"{name}_{index + 1}")
        return x

    def mixed(self, x: keras.KerasTensor, name: str, chains: dict[str, int]) -> keras.KerasTensor:
        # PyTorch counts the padding in the average, and Keras's "same" pooling does not.
        pooled = keras.layers.AveragePooling2D(3, 1)(keras.layers.ZeroPadding2D(1)(x))
        branches = [self.chain(x, f"{name}.{branch}", length) for branch, length in chains.items()]
        branches = [self.conv(x, f"{name}.branch1x1"), *branches, self.conv(pooled, f"{name}.branch_pool")]
        return keras.layers.Concatenate(name=name)(branches)

    def reduction(self, x: keras.KerasTensor, name: str) -> keras.KerasTensor:
        single = self.conv(x, f"{name}.branch3x3", 2, "valid")
        double = self.conv(self.chain(x, f"{name}.branch3x3dbl", 2), f"{name}.branch3x3dbl_3", 2, "valid")
        return keras.layers.Concatenate(name=name)([single, double, keras.layers.MaxPooling2D(3, 2)(x)])
