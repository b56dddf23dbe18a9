"""The views of triplet records, as a `tf.data` stream."""

import tensorflow as tf

from pano360.glimpses import CLIP_SIZE
from tfrecords.manifest import Manifest
from tfrecords.reading import records
from tfrecords.triplets.schema import FRAMES, MOTION_SIDE

FEATURES = {name: tf.io.FixedLenSequenceFeature([], tf.string, allow_missing=True) for name in ("stills", "motions")}


def views(manifest: Manifest, split: str | None = None, part: str | None = None) -> tf.data.Dataset:
    """Each view's encoded `stills` and `motions`, in the order of the manifest."""
    return records(manifest, split, part).map(lambda example: tf.io.parse_single_example(example, FEATURES)).unbatch()


def decode_clip(view: dict[str, tf.Tensor], frames: int) -> tf.Tensor:
    """The uint8 clip for a stream that reads `frames`: the sharp middle frame for one, the small 16 for more."""
    if frames == 1:
        return tf.reshape(_decode(view["stills"]), (1, *CLIP_SIZE[::-1], 3))
    strip = tf.reshape(_decode(view["motions"]), (-1, MOTION_SIDE, MOTION_SIDE, 3))
    return tf.broadcast_to(strip, (FRAMES, MOTION_SIDE, MOTION_SIDE, 3))


def _decode(jpeg: tf.Tensor) -> tf.Tensor:
    return tf.io.decode_jpeg(jpeg, channels=3, dct_method="INTEGER_ACCURATE")
