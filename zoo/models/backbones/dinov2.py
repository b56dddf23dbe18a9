"""The patch features of DINOv2-small (Oquab et al., TMLR 2024), frozen, on flat pictures and on the sphere."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pano360.errors import InputError
from pano360.support.outputs import PathLike
from zoo.models.backbones.hub import Backbone, Weights
from zoo.models.backbones.mobilenet import DEVIATION, MEAN
from zoo.models.deferred import keras, layers

NAME = "dinov2"
BACKBONE = Backbone("facebook/dinov2-small")
PATCH, WIDTH, HEADS, BLOCKS = 14, 384, 6, 12
TAPS = (3, 7, 11)
"""The blocks whose outputs are kept."""
NORM_EPSILON = 1e-6
OVERLAP = 4
"""Patches that repeat at each side of a panorama's seam."""


def dinov2(folder: PathLike | None = None, taps: Sequence[int] = TAPS) -> keras.Model:
    """Patches in 0..255 and their places -> the standardised tokens of the blocks `taps`, (batch, n, 384 * taps)."""
    if not taps or not all(tap in range(BLOCKS) for tap in taps):
        raise InputError(f"taps must name some of DINOv2's blocks, from 0 to {BLOCKS - 1}, not {taps}.")
    weights = BACKBONE.weights(folder)
    patches, places = keras.Input((None, PATCH * PATCH * 3)), keras.Input((None, 2))
    tokens, kept = _embedded(patches, places, weights), []
    for index in range(max(taps) + 1):
        tokens = _block(tokens, weights, index)
        if index in taps:
            kept.append(keras.layers.LayerNormalization(epsilon=NORM_EPSILON, center=False, scale=False)(tokens))
    without_class_token = keras.layers.Cropping1D((1, 0))(keras.layers.Concatenate()(kept))
    model = keras.Model([patches, places], without_class_token, name=NAME)
    model.trainable = False
    return model


def flat_features(backbone: keras.Model, pictures: keras.KerasTensor) -> keras.KerasTensor:
    """Pictures (batch, 14 * rows, 14 * columns, 3) -> features (batch, rows, columns, channels)."""
    tokens = backbone(list(layers.FlatPatches(PATCH)(pictures)))
    return keras.layers.Reshape((pictures.shape[1] // PATCH, pictures.shape[2] // PATCH, tokens.shape[-1]))(tokens)


def sphere_features(backbone: keras.Model, panoramas: keras.KerasTensor, around: int) -> keras.KerasTensor:
    """Panoramas about `14 * around` pixels wide -> equirectangular features (batch, around / 2, around, channels)."""
    tokens = backbone(list(layers.SphericalPatches(around, OVERLAP, PATCH)(panoramas)))
    return layers.SphericalTokenGrid(around, OVERLAP)(tokens)


def picture_encoder(rows: int, columns: int) -> keras.Model:
    """`flat_features` of the whole backbone, as a model of pictures with that many patches."""
    pictures = keras.Input((PATCH * rows, PATCH * columns, 3))
    return keras.Model(pictures, flat_features(dinov2(), pictures))


def _embedded(patches: keras.KerasTensor, places: keras.KerasTensor, weights: Weights) -> keras.KerasTensor:
    stem = "embeddings.patch_embeddings.projection"
    positions = weights["embeddings.position_embeddings"][0]
    # The input's normalisation folds into the projection.
    kernel = weights.kernel(stem) / DEVIATION[:, None]
    bias = weights[f"{stem}.bias"] - np.einsum("hwcf,c->f", kernel, MEAN)
    class_token = weights["embeddings.cls_token"][0, 0] + positions[0]
    layer = layers.PatchEmbedding(WIDTH, round(len(positions[1:]) ** 0.5), name="embedding")
    tokens = layer(patches, places)
    layer.set_weights([kernel.reshape(-1, WIDTH), bias, positions[1:], class_token])
    return tokens


def _block(tokens: keras.KerasTensor, weights: Weights, index: int) -> keras.KerasTensor:
    def array(name: str) -> np.ndarray:
        return weights[f"encoder.layer.{index}.{name}"]

    def after_norm(norm: str, *parts: str) -> tuple[np.ndarray, np.ndarray]:
        """Dense layers side by side, with the scale and offset of the norm before them folded in."""
        kernel = np.concatenate([array(f"{part}.weight") for part in parts]).T
        bias = np.concatenate([array(f"{part}.bias") for part in parts])
        return array(f"{norm}.weight")[:, None] * kernel, array(f"{norm}.bias") @ kernel + bias

    def before_scale(part: str, scale: str) -> tuple[np.ndarray, np.ndarray]:
        """A dense layer, with the layer scale after it folded in."""
        factors = array(f"{scale}.lambda1")
        return array(f"{part}.weight").T * factors, array(f"{part}.bias") * factors

    kernels, biases = zip(
        after_norm("norm1", *(f"attention.attention.{part}" for part in ("query", "key", "value"))),
        before_scale("attention.output.dense", "layer_scale1"),
        after_norm("norm2", "mlp.fc1"),
        before_scale("mlp.fc2", "layer_scale2"),
        strict=True,
    )
    layer = layers.TransformerBlock(HEADS, len(biases[2]), NORM_EPSILON, name=f"block{index}")
    tokens = layer(tokens)
    layer.set_weights([*kernels, *biases])
    return tokens
