"""MobileNetV3-small (Howard et al., ICCV 2019) up to its last block, frozen, with ImageNet weights."""

from __future__ import annotations

import numpy as np

from pano360.support.outputs import PathLike
from zoo.models.backbones.hub import Backbone, Weights
from zoo.models.deferred import keras, layers

NAME = "mobilenet"
BACKBONE = Backbone("timm/mobilenetv3_small_100.lamb_in1k")
NORM_EPSILON = 1e-5
MEAN, DEVIATION = 255 * np.array([0.485, 0.456, 0.406]), 255 * np.array([0.229, 0.224, 0.225])
STAGES = ((1, 2), (2, 2), (3, 2), (2, 1), (3, 2))
"""Blocks in each stage, and the stride of the first."""
UNGATED_STAGE = 1
STRIDE = 32


def mobilenet(folder: PathLike | None = None, band: tuple[int, int] | None = None) -> keras.Model:
    """(batch, H, W, 3) in 0..255 -> features at strides 8, 16 and 32, with 24, 88 and 96 channels.

    With `band`, the height and width of a strip around a panorama, the left and right edges are joined.
    """
    weights = BACKBONE.weights(folder)
    x = image = keras.Input((*(band or (None, None)), 3))
    if band:
        x = keras.layers.Concatenate(axis=2)([x, keras.layers.Cropping2D(((0, 0), (0, band[1] - 1)))(x)])
    # With no padding, the input's normalisation folds into the first convolution exactly.
    kernel, bias = weights.folded("conv_stem", "bn1", NORM_EPSILON)
    kernel = kernel / DEVIATION[:, None]
    stem = keras.layers.Conv2D(len(bias), 3, 2, activation="hard_swish", kernel_initializer="zeros", name="stem")
    x = stem(x)
    stem.set_weights([kernel, bias - np.einsum("hwcf,c->f", kernel, MEAN)])
    ends = []
    for stage, (blocks, stride) in enumerate(STAGES):
        for index in range(blocks):
            x = _block(x, weights, stage, index, 1 if index else stride, wrap=band is not None)
        ends.append(x)
    model = keras.Model(image, [ends[1], keras.layers.Concatenate()(ends[2:4]), ends[4]], name=NAME)
    model.trainable = False
    return model


def _block(
    x: keras.KerasTensor, weights: Weights, stage: int, index: int, strides: int, wrap: bool
) -> keras.KerasTensor:
    name = f"blocks.{stage}.{index}"
    convolutions = ("conv_pw", "conv_dw", "conv_pwl") if stage else ("conv_dw", "conv_pw")
    *expand, (depthwise, depthwise_bias), (project, project_bias) = (
        weights.folded(f"{name}.{convolution}", f"{name}.bn{number}", NORM_EPSILON)
        for number, convolution in enumerate(convolutions, 1)
    )
    gates = [] if stage == UNGATED_STAGE else [f"{name}.se.conv_reduce", f"{name}.se.conv_expand"]
    gate = [(weights.kernel(key)[0, 0], weights[f"{key}.bias"]) for key in gates]
    layer = layers.InvertedResidual(
        expanded=len(depthwise_bias) if expand else 0,
        filters=len(project_bias),
        kernel_size=len(depthwise),
        strides=strides,
        squeezed=len(gate[0][1]) if gate else 0,
        hard_swish=stage >= 2,
        wrap=wrap,
        name=f"block{stage}_{index}",
    )
    x = layer(x)
    pairs = [*expand, (depthwise.swapaxes(2, 3), depthwise_bias), *gate, (project[0, 0], project_bias)]
    layer.set_weights([array for pair in pairs for array in pair])
    return x
