"""Writes one shard. Threads and Beam workers run the same function."""

import dataclasses
import hashlib
import json
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from pano360.errors import InputError
from tfrecords.manifest import Shard
from tfrecords.source import Record, RecordSource


class BuildStopped(Exception):
    """The build was interrupted."""


@dataclass(frozen=True)
class ShardJob:
    """Sources of one split and part, and the file that takes their records."""

    folder: str
    file: str
    sources: tuple[RecordSource, ...]

    @property
    def marker(self) -> str:
        """The completion marker: a file that says that the shard is whole. Its name changes with the sources."""
        stamps = json.dumps([(source.name, source.stamp) for source in self.sources])
        digest = hashlib.sha256(stamps.encode()).hexdigest()[:16]
        return f"{self.folder}/{self.file}.{digest}.done"

    def result(self) -> tuple[Shard, list[str]]:
        """The finished shard, and a line for each source that could not be read."""
        with tf.io.gfile.GFile(self.marker) as stream:
            content = json.load(stream)
        return Shard(**content["shard"]), content["unreadable"]

    def run(self, advance: Callable[[int], object] = int, stop: threading.Event | None = None) -> None:
        """Write the shard and its marker, unless they are there. `advance` is given each finished source's size."""
        if tf.io.gfile.exists(self.marker):
            advance(sum(source.size for source in self.sources))
            return
        for stale in tf.io.gfile.listdir(self.folder):
            if stale.startswith(f"{self.file}."):
                tf.io.gfile.remove(f"{self.folder}/{stale}")
        path = f"{self.folder}/{self.file}"
        counts, unreadable, content = {}, [], hashlib.sha256()
        with tf.io.TFRecordWriter(path) as writer:
            for source in self.sources:
                count = 0
                try:
                    for record in source.records():
                        if stop and stop.is_set():
                            raise BuildStopped
                        example = serialize(record)
                        writer.write(example)
                        content.update(example)
                        count += 1
                except InputError as error:
                    unreadable.append(f"{error} (Kept: its first {count} records.)" if count else str(error))
                if count:
                    counts[source.name] = count
                advance(source.size)
        first = self.sources[0]
        size = tf.io.gfile.stat(path).length
        shard = Shard(self.file, first.split, first.part, size, content.hexdigest(), counts)
        with tf.io.gfile.GFile(f"{self.marker}.partial", "w") as stream:
            stream.write(json.dumps({"shard": dataclasses.asdict(shard), "unreadable": unreadable}))
        tf.io.gfile.rename(f"{self.marker}.partial", self.marker)


def serialize(record: Record) -> bytes:
    """A record as a `tf.train.Example`."""
    features = {name: _feature(values) for name, values in record.items()}
    return tf.train.Example(features=tf.train.Features(feature=features)).SerializeToString(deterministic=True)


def _feature(values: Sequence[bytes] | np.ndarray) -> tf.train.Feature:
    if not isinstance(values, np.ndarray):
        return tf.train.Feature(bytes_list=tf.train.BytesList(value=values))
    if values.dtype.kind == "f":
        return tf.train.Feature(float_list=tf.train.FloatList(value=values.ravel().tolist()))
    return tf.train.Feature(int64_list=tf.train.Int64List(value=values.ravel().astype(np.int64).tolist()))
