"""`records.json`: the list of a folder's shards, with the kind of records and their format version."""

import dataclasses
import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pano360.errors import InputError

FORMAT_VERSION = 1
FILE_NAME = "records.json"
TRAIN, VALIDATION = "train", "validation"


@dataclass(frozen=True)
class Shard:
    """One TFRecord file. `part` is the class of its records, and `sources` counts them by source, in order."""

    file: str
    split: str
    part: str
    size: int
    sha256: str
    sources: dict[str, int]

    @property
    def count(self) -> int:
        return sum(self.sources.values())


@dataclass(frozen=True)
class Manifest:
    """A folder of records. `unreadable` has one line for each source that was left out."""

    folder: str
    kind: str
    settings: dict[str, Any]
    shards: tuple[Shard, ...]
    unreadable: tuple[str, ...] = ()

    @property
    def identity(self) -> str:
        """A digest of all the records."""
        digests = [(shard.file, shard.sha256) for shard in self.shards]
        return hashlib.sha256(repr(digests).encode()).hexdigest()

    def select(self, split: str | None = None, part: str | None = None) -> list[Shard]:
        """The shards of a split and a part; None stands for all."""
        return [shard for shard in self.shards if split in (None, shard.split) and part in (None, shard.part)]

    def count(self, split: str | None = None, part: str | None = None) -> int:
        """How many records a split and a part have; None stands for all."""
        return sum(shard.count for shard in self.select(split, part))

    def path(self, shard: Shard) -> str:
        return f"{self.folder}/{shard.file}"

    def to_json(self) -> str:
        fields = dataclasses.asdict(self)
        del fields["folder"]
        return json.dumps({"format_version": FORMAT_VERSION, **fields}, indent=1)


def is_remote(path: str | os.PathLike[str]) -> bool:
    """Whether a path is an address that only `tf.io.gfile` can open."""
    return "://" in os.fspath(path)


def check_present(folder: str | os.PathLike[str]) -> None:
    """Refuse a local folder without records, before TensorFlow is imported."""
    if not is_remote(folder) and not Path(folder, FILE_NAME).is_file():
        raise InputError(f"{folder} holds no records: it has no {FILE_NAME}. See python -m tfrecords --help.")


def read_manifest(folder: str | os.PathLike[str], kind: str | None = None) -> Manifest:
    """Open a folder of records, which must be of `kind` if that is given, and check that no shard is cut."""
    check_present(folder)
    import tensorflow as tf

    folder = os.fspath(folder).rstrip("/")
    file = f"{folder}/{FILE_NAME}"
    try:
        with tf.io.gfile.GFile(file, "rb") as stream:
            fields = json.load(stream)
        version = fields["format_version"]
        if version == FORMAT_VERSION:
            shards = tuple(Shard(**shard) for shard in fields["shards"])
            manifest = Manifest(folder, fields["kind"], fields["settings"], shards, tuple(fields["unreadable"]))
    except (KeyError, TypeError, ValueError, tf.errors.OpError) as error:
        raise InputError(f"{file} cannot be read ({error}). Build the records again.") from error
    if version != FORMAT_VERSION:
        raise InputError(f"{file} has format version {version}, and this zoo360 reads {FORMAT_VERSION}.")
    if kind not in (None, manifest.kind):
        raise InputError(f"{file} lists {manifest.kind} records. Build these with python -m tfrecords {kind}.")
    for shard in manifest.shards:
        path = manifest.path(shard)
        if not tf.io.gfile.exists(path) or tf.io.gfile.stat(path).length != shard.size:
            raise InputError(f"{path} is missing or damaged: it should hold {shard.size} bytes.")
    return manifest
