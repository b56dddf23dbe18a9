"""Footage behind a `tf.io.gfile` address, such as gs://bucket/folder. Decoders need a local file."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from pano360.errors import InputError
from pano360.source import PICTURE_SUFFIXES, VIDEO_SUFFIXES, media_files
from pano360.support.outputs import PathLike
from tfrecords.manifest import is_remote


def media_names(folder: PathLike) -> list[str]:
    """The videos and pictures under a folder, as sorted relative names."""
    if not is_remote(folder):
        return [file.relative_to(folder).as_posix() for file in media_files(folder)]
    import tensorflow as tf

    root = os.fspath(folder).rstrip("/")
    with _reading(root):
        names = [f"{parent}/{name}"[len(root) :] for parent, _, files in tf.io.gfile.walk(root) for name in files]
    suffixes = PICTURE_SUFFIXES + VIDEO_SUFFIXES
    return sorted(name.lstrip("/") for name in names if "/." not in name and name.lower().endswith(suffixes))


@contextlib.contextmanager
def local_file(folder: str, name: str) -> Iterator[Path]:
    """The file itself or, if the folder is remote, a copy that lasts as long as the block."""
    if not is_remote(folder):
        yield Path(folder, name)
        return
    import tensorflow as tf

    address = f"{folder.rstrip('/')}/{name}"
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, Path(name).name)
        with _reading(address):
            tf.io.gfile.copy(address, copy)
        try:
            yield copy
        except InputError as error:
            raise InputError(str(error).replace(str(copy), address)) from error


@contextlib.contextmanager
def _reading(address: str) -> Iterator[None]:
    import tensorflow as tf

    try:
        yield
    except tf.errors.OpError as error:
        raise InputError(f"Cannot read {address}: {error.message}") from error
