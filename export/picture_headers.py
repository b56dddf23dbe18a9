"""Reads what a JPEG or PNG file says of itself, inside the graph and before any pixel is decoded."""

import tensorflow as tf

MOST_PIXELS = 16384 * 8192
LONGEST_SIDE = 32768
JPEG_START = b"\xff\xd8\xff"
PNG_START = b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR"

JPEG_PIXELS_A_BYTE = 512
"""Each block of 64 pixels takes at least a bit. The decoder would fill a shorter file's picture with grey."""
PNG_PIXELS_A_BYTE = 1100
"""Deflate packs at most 1032 bytes into one. Only files of under a byte a pixel can exceed this."""
SMALL_PNG = 4096 * 2048

EXIF_SEARCH, EXIF_LENGTH = 1 << 18, 1 << 16
ORIENTATION_TAG = 0x112
ORIENTATIONS = ("", "", "x", "xy", "y", "t", "tx", "txy", "ty")
"""For each value of the tag: whether to transpose, and then which axes to reverse."""


def checked(file: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The file, whether it is a JPEG, and its height and width. One that is unsafe to decode fails the call."""
    # TensorFlow's decoders go by content and would also take formats whose size is not read here.
    is_jpeg, is_png = (tf.strings.substr(file, 0, len(start)) == start for start in (JPEG_START, PNG_START))
    file = _require(is_jpeg | is_png, ["The picture is not a JPEG or PNG file."], file)
    size = tf.cond(is_jpeg, lambda: tf.io.extract_jpeg_shape(file, tf.int64)[:2], lambda: _png_size(file))
    pixels, length = tf.reduce_prod(size), tf.cast(tf.strings.length(file), tf.int64)
    too_large = f"The picture is too large: over {MOST_PIXELS} pixels, or {LONGEST_SIDE} a side. Height and width:"
    file = _require((tf.reduce_max(size) <= LONGEST_SIDE) & (pixels <= MOST_PIXELS), [too_large, size], file)
    most = tf.where(is_jpeg, length * JPEG_PIXELS_A_BYTE, tf.maximum(length * PNG_PIXELS_A_BYTE, SMALL_PNG))
    file = _require(pixels <= most, ["The picture is too large for so short a file. Height and width:", size], file)
    return file, is_jpeg, tf.cast(size, tf.int32)


def orientation(file: tf.Tensor, is_jpeg: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """How EXIF data turns the picture upright: whether to transpose it, then whether to reverse rows and columns."""
    marker = tf.where(is_jpeg, b"Exif\x00\x00", b"eXIf")
    parts = tf.raw_ops.StringSplitV2(input=[tf.strings.substr(file, 0, EXIF_SEARCH)], sep=marker, maxsplit=1).values
    tiff = tf.cast(tf.io.decode_raw(parts[-1], tf.uint8, fixed_length=EXIF_LENGTH), tf.int32)
    little_endian = tiff[0] == ord("I")

    def short(places: tf.Tensor | int) -> tf.Tensor:
        first, second = (tf.gather(tiff, tf.minimum(places + byte, EXIF_LENGTH - 1)) for byte in (0, 1))
        return tf.where(little_endian, first + 256 * second, 256 * first + second)

    directory = short(tf.where(little_endian, 4, 6))
    entries = directory + 2 + 12 * tf.range(short(directory))
    values = tf.where((short(entries) == ORIENTATION_TAG) & (short(2) == 42), short(entries + 8), 0)
    value = tf.reduce_sum(values)
    steps = tf.gather([[step in steps for step in "tyx"] for steps in ORIENTATIONS], tf.where(value <= 8, value, 0))
    return steps[0], steps[1:]


def _png_size(file: tf.Tensor) -> tf.Tensor:
    fields = tf.io.decode_raw(tf.strings.substr(file, len(PNG_START), 8), tf.uint8, fixed_length=8)
    digits = tf.reshape(tf.cast(fields, tf.int64), (2, 4))
    width, height = tf.unstack(tf.reduce_sum(digits * [1 << 24, 1 << 16, 1 << 8, 1], axis=1))
    return tf.stack([height, width])


def _require(condition: tf.Tensor, message: list, value: tf.Tensor) -> tf.Tensor:
    with tf.control_dependencies([tf.raw_ops.Assert(condition=condition, data=message)]):
        return tf.identity(value)
