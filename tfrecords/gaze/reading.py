"""Gaze records as frames, and as shuffled runs of frames."""

import math
import random
from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from tfrecords.gaze.points import Points
from tfrecords.gaze.schema import Frame
from tfrecords.manifest import Manifest
from tfrecords.reading import SHARDS_AT_ONCE, records

SHUFFLE_BYTES = 500_000_000


def parse(serialized: bytes) -> Frame:
    """The frame in a serialized record."""
    feature = tf.train.Example.FromString(serialized).features.feature
    source, image, ready = (feature[name].bytes_list.value[0] for name in ("source", "image", "map"))
    yaw, pitch, time = (np.array(feature[f"points/{name}"].float_list.value) for name in ("yaw", "pitch", "time"))
    viewers = [viewer.decode() for viewer in feature["points/viewer"].bytes_list.value]
    return Frame(
        source.decode(errors="surrogateescape"),
        feature["time"].float_list.value[0],
        bool(feature["follows"].int64_list.value[0]),
        image,
        Points.of(yaw, pitch, time, viewers),
        ready,
    )


def frames(manifest: Manifest, split: str | None = None) -> Iterator[Frame]:
    """A split's frames, each source's together and in order of time."""
    return map(parse, records(manifest, split).as_numpy_iterator())


def run_count(manifest: Manifest, split: str, length: int) -> int:
    """How many runs of `length` consecutive frames one epoch of a split has."""
    return sum(math.ceil(shard.count / length) for shard in manifest.select(split))


def runs(manifest: Manifest, split: str, length: int, seed: int) -> tf.data.Dataset:
    """Every record in shuffled runs of `length`, each led by the record before it: strings (1 + length,).

    A run may cross from one source into the next, and a shard's end joins its start. `Frame.follows` tells.
    """
    shards, generator = manifest.select(split), random.Random(seed)
    generator.shuffle(shards)
    paths = [manifest.path(shard) for shard in shards]
    counts = [math.ceil(shard.count / length) for shard in shards]
    offsets = [generator.randrange(length) for _ in shards]

    def read(path: tf.Tensor, offset: tf.Tensor, count: tf.Tensor) -> tf.data.Dataset:
        examples = tf.data.TFRecordDataset(path).repeat().skip(offset)
        windows = examples.window(1 + length, shift=length).take(count)
        return windows.flat_map(lambda window: window.batch(1 + length, drop_remainder=True))

    files = tf.data.Dataset.from_tensor_slices((paths, np.array(offsets, np.int64), np.array(counts, np.int64)))
    run_bytes = (1 + length) * sum(shard.size for shard in shards) // manifest.count(split)
    buffer = max(1, min(sum(counts), SHUFFLE_BYTES // run_bytes))
    return files.interleave(read, SHARDS_AT_ONCE).shuffle(buffer, seed, reshuffle_each_iteration=False)
