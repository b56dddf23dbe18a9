"""Streams of records, as `tf.data` datasets."""

import contextlib
import random
from collections.abc import Iterator

import tensorflow as tf

from pano360.errors import InputError
from tfrecords.manifest import Manifest

SHARDS_AT_ONCE = 16


def records(
    manifest: Manifest, split: str | None = None, part: str | None = None, seed: int | None = None
) -> tf.data.Dataset:
    """Serialized examples, in the manifest's order or, with a seed, from shuffled and interleaved shards."""
    paths = [manifest.path(shard) for shard in manifest.select(split, part)]
    if seed is None:
        return tf.data.TFRecordDataset(tf.constant(paths, tf.string))
    random.Random(seed).shuffle(paths)
    files = tf.data.Dataset.from_tensor_slices(tf.constant(paths, tf.string))
    return files.interleave(tf.data.TFRecordDataset, cycle_length=SHARDS_AT_ONCE)


def check_shards(manifest: Manifest) -> None:
    """Read every record, and name the first shard in which a checksum fails."""
    for shard in manifest.shards:
        try:
            tf.data.TFRecordDataset(manifest.path(shard)).reduce(0, lambda count, _: count + 1)
        except tf.errors.DataLossError as error:
            raise InputError(f"{manifest.path(shard)} is damaged. Build the records again.") from error


@contextlib.contextmanager
def naming_damage(manifest: Manifest) -> Iterator[None]:
    """Turn TensorFlow's error for a bad checksum, which names no file, into one that does."""
    try:
        yield
    except tf.errors.DataLossError:
        check_shards(manifest)
        raise
