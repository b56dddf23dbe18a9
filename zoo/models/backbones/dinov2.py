"""The patch features of DINOv2-small (Oquab et al., TMLR 2024). It only teaches, so it is in no saved model."""

from collections.abc import Callable

import cv2
import numpy as np
import tensorflow as tf

from zoo.models.backbones.hub import Backbone, Weights
from zoo.models.backbones.mobilenet import DEVIATION, MEAN

BACKBONE = Backbone("facebook/dinov2-small")
PATCH, WIDTH, HEADS = 14, 384, 6
TAPS = (3, 7, 11)
"""The blocks whose outputs are kept."""
NORM_EPSILON = 1e-6


def dinov2(rows: int, columns: int) -> Callable[[np.ndarray], tf.Tensor]:
    """RGB uint8 (batch, 14 * rows, 14 * columns, 3) -> standardised features (batch, rows, columns, 3 * 384)."""
    weights = BACKBONE.weights()
    stem = "embeddings.patch_embeddings.projection"
    positions = weights["embeddings.position_embeddings"][0]
    summary = weights["embeddings.cls_token"] + positions[0]
    offsets = _resized(positions[1:], rows, columns) + weights[f"{stem}.bias"]

    @tf.function(input_signature=[tf.TensorSpec((None, PATCH * rows, PATCH * columns, 3), tf.uint8)], autograph=False)
    def features(pictures: tf.Tensor) -> tf.Tensor:
        patches = tf.nn.conv2d((tf.cast(pictures, tf.float32) - MEAN) / DEVIATION, weights.kernel(stem), PATCH, "VALID")
        tokens = tf.reshape(patches + offsets, (-1, rows * columns, WIDTH))
        tokens, kept = tf.concat([tf.zeros_like(tokens[:, :1]) + summary, tokens], axis=1), []
        for index in range(max(TAPS) + 1):
            tokens = _block(tokens, weights, f"encoder.layer.{index}")
            if index in TAPS:
                kept.append(_standardised(tokens[:, 1:]))
        return tf.reshape(tf.concat(kept, axis=-1), (-1, rows, columns, len(TAPS) * WIDTH))

    return features


def _resized(square: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """Values (side * side, channels) on another grid, by bicubic interpolation."""
    side = round(len(square) ** 0.5)
    down, across = (cv2.resize(np.eye(side), (side, n), interpolation=cv2.INTER_CUBIC) for n in (rows, columns))
    return np.einsum("yi,xj,ijc->yxc", down, across, square.reshape(side, side, -1), optimize=True).astype(np.float32)


def _standardised(x: tf.Tensor) -> tf.Tensor:
    mean, variance = tf.nn.moments(x, [-1], keepdims=True)
    return (x - mean) * tf.math.rsqrt(variance + NORM_EPSILON)


def _block(tokens: tf.Tensor, weights: Weights, name: str) -> tf.Tensor:
    def norm(part: str, x: tf.Tensor) -> tf.Tensor:
        return _standardised(x) * weights[f"{name}.{part}.weight"] + weights[f"{name}.{part}.bias"]

    def dense(part: str, x: tf.Tensor) -> tf.Tensor:
        return tf.tensordot(x, weights[f"{name}.{part}.weight"].T, 1) + weights[f"{name}.{part}.bias"]

    x, shape = norm("norm1", tokens), (-1, tokens.shape[1], HEADS, WIDTH // HEADS)
    query, key, value = (tf.reshape(dense(f"attention.attention.{p}", x), shape) for p in ("query", "key", "value"))
    attention = tf.nn.softmax(tf.einsum("bqhc,bkhc->bhqk", query * shape[-1] ** -0.5, key))
    x = tf.reshape(tf.einsum("bhqk,bkhc->bqhc", attention, value), (*shape[:2], WIDTH))
    tokens += dense("attention.output.dense", x) * weights[f"{name}.layer_scale1.lambda1"]
    x = tf.nn.gelu(dense("mlp.fc1", norm("norm2", tokens)))
    return tokens + dense("mlp.fc2", x) * weights[f"{name}.layer_scale2.lambda1"]
