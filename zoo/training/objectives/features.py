"""What each stream gives the trained part of a model, computed once and read back in any order."""

import hashlib
import math
import os
import weakref
from pathlib import Path

import numpy as np
import tensorflow as tf
from filelock import FileLock

from pano360.errors import OutputError
from pano360.support.outputs import check_space
from pano360.support.progress import progress
from tfrecords.manifest import Manifest
from tfrecords.triplets.index import ViewIndex
from tfrecords.triplets.reading import decode_clip, views
from zoo.models.loading import digest
from zoo.models.streams import Stream
from zoo.training.objectives.claims import claim, remove_unclaimed

BATCH = 16


class FeatureFile:
    """One row for each view of a split: a frozen stream's features, or the resampled clip of one that trains.

    The file's name is a hash of the records and the frozen weights, and a file under another hash is removed unless
    a run is using it.
    """

    def __init__(self, stream: Stream, records: Manifest, split: str, cache: Path) -> None:
        self._stream, self._records, self._split = stream, records, split
        resampler = stream.resampler
        clip = (resampler.frames, resampler.size, resampler.size, 3)
        self.shape = stream.network.compute_output_shape((1, *clip))[1:] if stream.frozen else clip
        self.dtype = np.dtype(np.float16 if stream.frozen else np.uint8)
        self._row_bytes = math.prod(self.shape) * self.dtype.itemsize
        self._count = len(ViewIndex.of(records, split))
        owner = _hash(os.path.realpath(records.folder), clip)
        version = _hash(records.identity, stream.frozen and digest(stream.network))
        self.path = cache / f"{stream.network.name}-{owner}-{split}" / f"{version}.bin"

    @property
    def missing_bytes(self) -> int:
        return (self._count - self._rows_done()) * self._row_bytes

    def claim(self) -> None:
        """Keep other runs from removing this file for as long as this object lives."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        weakref.finalize(self, claim(self.path))

    def compute(self) -> None:
        """Add the rows that the file lacks. Another run that wants the same file waits its turn."""
        with FileLock(self.path.with_name(".lock")):
            if self.missing_bytes:
                self._append(self._rows_done())

    def _rows_done(self) -> int:
        return self.path.stat().st_size // self._row_bytes if self.path.exists() else 0

    def _append(self, done: int) -> None:
        stream = self._stream

        def rows(clips: tf.Tensor) -> tf.Tensor:
            resampled = stream.resampler(clips)
            values = stream.network(resampled, training=False) if stream.frozen else tf.round(resampled)
            return tf.saturate_cast(values, self.dtype)

        wanted = views(self._records, self._split).skip(done)
        batches = wanted.map(lambda view: decode_clip(view, stream.resampler.frames)).batch(BATCH).prefetch(2)
        traced = tf.function(rows).get_concrete_function(batches.element_spec)
        title = f"{stream.network.name}, {self._split}"
        bar = progress(title, self._count, initial=done, unit="view")
        with bar, self.path.open("ab") as file:
            file.truncate(done * self._row_bytes)
            for batch in batches:
                try:
                    file.write(traced(batch).numpy().tobytes())
                except OSError as error:
                    raise OutputError(f"Cannot write {self.path}: {error.strerror}. See --cache.") from error
                bar.update(len(batch))

    def read(self, rows: tf.Tensor) -> tf.Tensor:
        """The rows with these numbers, in a graph."""
        values = tf.numpy_function(self._read, [rows], self.dtype, stateful=False)
        return tf.ensure_shape(values, (*rows.shape, *self.shape))

    def _read(self, rows: np.ndarray) -> np.ndarray:
        values = np.empty((len(rows), *self.shape), self.dtype)
        with self.path.open("rb") as file:
            for row, value in zip(rows, values, strict=True):
                file.seek(int(row) * self._row_bytes)
                file.readinto(value)
        return values


def compute_all(files: list[FeatureFile], cache: Path) -> None:
    """Fill the cache, or refuse at once if it would not fit."""
    for file in files:
        file.claim()
    for file in files:
        remove_unclaimed(file.path.parent, "*.bin")
    check_space(cache, sum(file.missing_bytes for file in files), "The cached features (see --cache)")
    for file in files:
        file.compute()


def _hash(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]
