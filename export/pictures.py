"""Decodes and shrinks JPEG and PNG files inside the graph, where the real server runs it."""

import functools

import tensorflow as tf

from export.picture_headers import checked, orientation
from pano360.resampling import source_centres, triangle_support, triangle_weights

JPEG_RATIOS = (1, 2, 4, 8)
LEAST_SPARE = 1.4
"""The JPEG decoder shrinks at no cost, by averaging. This much shrinking is left for the better filter after it."""


def decode_all(files: tf.Tensor, height: int, width: int) -> tf.Tensor:
    """Strings (n,) -> uint8 RGB (n, height, width, 3)."""
    picture = tf.TensorSpec((height, width, 3), tf.uint8)
    # One at a time, so that memory is that of the largest picture.
    return tf.map_fn(
        lambda file: _decode(file, tf.constant([height, width])),
        files,
        fn_output_signature=picture,
        parallel_iterations=1,
    )


@tf.function(input_signature=[tf.TensorSpec((), tf.string), tf.TensorSpec((2,), tf.int32)], autograph=False)
def _decode(file: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    file, is_jpeg, declared = checked(file)
    transposed, flips = orientation(file, is_jpeg)
    # TensorFlow Serving's layout optimiser fails on a slice with a negative stride.
    size = tf.where(transposed, tf.reverse(size, [0]), size)
    spare = tf.reduce_min(declared / size) / LEAST_SPARE
    halvings = tf.where(is_jpeg, tf.reduce_sum(tf.cast(spare >= JPEG_RATIOS[1:], tf.int32)), 0)
    decoders = [functools.partial(tf.io.decode_jpeg, file, 3, n, dct_method="INTEGER_ACCURATE") for n in JPEG_RATIOS]
    decoders.append(functools.partial(tf.io.decode_png, file, 3))
    picture = tf.switch_case(tf.where(is_jpeg, halvings, len(JPEG_RATIOS)), decoders)
    picture = shrink(picture, size, tf.cast(declared, tf.float32) / 2 ** tf.cast(halvings, tf.float32))
    picture = tf.transpose(picture, tf.where(transposed, (1, 0, 2), (0, 1, 2)))
    return tf.reverse(picture, tf.where(flips)[:, 0])


def shrink(picture: tf.Tensor, size: tf.Tensor, extent: tf.Tensor) -> tf.Tensor:
    """Resize uint8 (H, W, 3) with the triangle filter of `layers.clip_resampler.resize`.

    That function's matrix products would cost 270 GFLOP for an 8K panorama. This visits each pixel twice, and
    its arithmetic has GPU kernels, which TensorFlow's anti-aliased resizes lack.

    `extent` is the picture's height and width in its pixels. The JPEG decoder rounds a fraction up to a whole one.
    """
    height, width, _ = tf.unstack(tf.shape(picture), 3)
    rows = _resize_rows(tf.reshape(picture, (height, -1)), size[0], extent[0])
    columns = _resize_rows(tf.reshape(tf.transpose(rows), (width, -1)), size[1], extent[1])
    pixels = tf.reshape(tf.cast(columns + 0.5, tf.uint8), (-1, size[0]))
    return tf.reshape(tf.transpose(pixels), (size[0], size[1], 3))


def _resize_rows(picture: tf.Tensor, count: tf.Tensor, extent: tf.Tensor) -> tf.Tensor:
    """Resize the first axis of a matrix to `count`, as a sum over the filter's taps."""
    before = tf.shape(picture)[0]
    step = extent / tf.cast(count, tf.float32)
    new_rows = tf.range(tf.cast(count, tf.float32))
    support = triangle_support(step)
    first_rows = tf.floor(source_centres(new_rows, step) - support) + 1
    rows = first_rows + tf.range(tf.math.ceil(2 * support))[:, None]  # (taps, count)
    indices = tf.clip_by_value(tf.cast(rows, tf.int32), 0, before - 1)
    inside = tf.cast(tf.cast(indices, tf.float32) == rows, tf.float32)
    weights = triangle_weights(rows, new_rows, step) * inside
    weights = (weights / tf.reduce_sum(weights, axis=0))[..., None]

    def term(tap: tf.Tensor | int) -> tf.Tensor:
        return tf.cast(tf.gather(picture, indices[tap]), tf.float32) * weights[tap]

    return tf.while_loop(
        lambda tap, total: tap < tf.shape(indices)[0],
        lambda tap, total: (tap + 1, total + term(tap)),
        (1, term(0)),
        parallel_iterations=1,
    )[1]
