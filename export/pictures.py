"""Decodes and shrinks JPEG and PNG files inside the graph, where the real server runs it."""

import functools

import tensorflow as tf

MOST_PIXELS = 16384 * 8192
LONGEST_SIDE = 32768
JPEG_START = b"\xff\xd8\xff"
PNG_START = b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR"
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
    # TensorFlow's decoders go by content and would also take formats whose size is not checked here.
    is_jpeg, is_png = (tf.strings.substr(file, 0, len(start)) == start for start in (JPEG_START, PNG_START))
    file = _require(is_jpeg | is_png, ["The picture is not a JPEG or PNG file."], file)
    declared = tf.cond(is_jpeg, lambda: tf.io.extract_jpeg_shape(file, tf.int64)[:2], lambda: _png_size(file))
    allowed = (tf.reduce_max(declared) <= LONGEST_SIDE) & (tf.reduce_prod(declared) <= MOST_PIXELS)
    too_large = f"The picture is too large: over {MOST_PIXELS} pixels, or {LONGEST_SIDE} a side. Height and width:"
    file = _require(allowed, [too_large, declared], file)
    # The JPEG decoder shrinks at no cost. It leaves twice the size wanted, for the better filter that follows.
    spare = tf.reduce_min(tf.cast(declared, tf.int32) // (2 * size))
    halvings = tf.reduce_sum(tf.cast(spare >= JPEG_RATIOS[1:], tf.int32))
    decoders = [functools.partial(tf.io.decode_jpeg, file, 3, n, dct_method="INTEGER_ACCURATE") for n in JPEG_RATIOS]
    decoders.append(lambda: tf.io.decode_png(file, 3))
    picture = tf.switch_case(tf.where(is_jpeg, halvings, len(JPEG_RATIOS)), decoders)
    return shrink(picture, size)


def shrink(picture: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    """Resize uint8 (H, W, 3) with the triangle filter of `layers.clip_resampler.resize`.

    That function's matrix products would cost 270 GFLOP for an 8K panorama. This visits each pixel twice, and
    unlike TensorFlow's anti-aliased resizes it has GPU kernels.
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


def _png_size(file: tf.Tensor) -> tf.Tensor:
    fields = tf.io.decode_raw(tf.strings.substr(file, len(PNG_START), 8), tf.uint8, fixed_length=8)
    digits = tf.reshape(tf.cast(fields, tf.int64), (2, 4))
    return tf.reduce_sum(digits * [1 << 24, 1 << 16, 1 << 8, 1], axis=1)[::-1]


def _require(condition: tf.Tensor, message: list, value: tf.Tensor) -> tf.Tensor:
    with tf.control_dependencies([tf.raw_ops.Assert(condition=condition, data=message)]):
        return tf.identity(value)
