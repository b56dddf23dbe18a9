"""Decodes and shrinks JPEG and PNG files inside the graph, where the real server runs it."""

import functools

import tensorflow as tf

from export.picture_headers import checked, orientation

JPEG_RATIOS = (1, 2, 4, 8)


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
    size = tf.where(transposed, size[::-1], size)
    # The JPEG decoder shrinks at no cost. It leaves twice the size wanted, for the better filter that follows.
    spare = tf.reduce_min(declared // (2 * size))
    halvings = tf.reduce_sum(tf.cast(spare >= JPEG_RATIOS[1:], tf.int32))
    decoders = [functools.partial(tf.io.decode_jpeg, file, 3, n, dct_method="INTEGER_ACCURATE") for n in JPEG_RATIOS]
    decoders.append(functools.partial(tf.io.decode_png, file, 3))
    picture = shrink(tf.switch_case(tf.where(is_jpeg, halvings, len(JPEG_RATIOS)), decoders), size)
    picture = tf.transpose(picture, tf.where(transposed, (1, 0, 2), (0, 1, 2)))
    return tf.reverse(picture, tf.where(flips)[:, 0])


def shrink(picture: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    """Resize uint8 (H, W, 3) with the triangle filter of `layers.clip_resampler.resize`.

    That function's matrix products would cost 270 GFLOP for an 8K panorama. This visits each pixel twice, and
    its arithmetic has GPU kernels, which TensorFlow's anti-aliased resizes lack.
    """
    for axis in range(2):
        picture = tf.transpose(_resize_rows(picture, size[axis]), (1, 0, 2))
    return tf.cast(picture + 0.5, tf.uint8)


def _resize_rows(picture: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    before = tf.shape(picture)[0]
    step = tf.cast(before, tf.float32) / tf.cast(count, tf.float32)
    reach = tf.maximum(step, 1.0)
    centres = (tf.range(tf.cast(count, tf.float32)) + 0.5) * step - 0.5
    rows = tf.floor(centres - reach) + 1 + tf.range(tf.math.ceil(2 * reach))[:, None]
    indices = tf.clip_by_value(tf.cast(rows, tf.int32), 0, before - 1)
    inside = tf.cast(tf.cast(indices, tf.float32) == rows, tf.float32)
    weights = tf.nn.relu(1 - tf.abs(rows - centres) / reach) * inside
    weights = (weights / tf.reduce_sum(weights, axis=0))[..., None, None]

    def term(tap: tf.Tensor | int) -> tf.Tensor:
        return tf.cast(tf.gather(picture, indices[tap]), tf.float32) * weights[tap]

    return tf.while_loop(
        lambda tap, total: tap < tf.shape(indices)[0],
        lambda tap, total: (tap + 1, total + term(tap)),
        (1, term(0)),
        parallel_iterations=1,
    )[1]
