"""Outputs that appear whole or not at all."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pano360.errors import OutputError
from pano360.support.partials import partial_path, remove_abandoned

PathLike = str | os.PathLike[str]


def check_file(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before any work, a file that cannot be written or that is one of `inputs`."""
    path = _local(path)
    if path.is_dir():
        raise OutputError(f"Cannot write {path}: it is a folder. Give a file name.")
    if path.exists():
        if not path.is_file():
            raise OutputError(f"Cannot write {path}: it is not a regular file. Give another name.")
        if any(Path(source).exists() and path.samefile(source) for source in inputs):
            raise OutputError(f"Cannot write {path}: it is also an input. Give another name.")
    _probe(path, path.absolute().parent)


def check_folder(path: PathLike, empty: bool = False) -> None:
    """Refuse, before any work, a folder that cannot be written or, with `empty`, that holds anything."""
    path = _local(path)
    if empty and path.is_dir():
        remove_abandoned(path)
        if any(path.iterdir()):
            raise OutputError(f"{path} already exists and is not empty. Remove it or give another folder.")
    _probe(path, path.absolute())


def check_space(path: PathLike, size: int, what: str) -> None:
    """Refuse, before any work, to write `size` bytes where they do not fit. `what` is a plural noun."""
    free = shutil.disk_usage(_nearest(Path(path).absolute())).free
    if size > free:
        raise OutputError(f"{what} need about {size / 1e9:.1f} GB, and {path} has {free / 1e9:.1f} GB free.")


@contextlib.contextmanager
def atomic_file(path: PathLike) -> Iterator[Path]:
    """Give a hidden name with the same suffix, which replaces `path` if the block succeeds."""
    with _staged(Path(path)) as partial:
        yield partial


@contextlib.contextmanager
def atomic_folder(path: PathLike) -> Iterator[Path]:
    """Give a hidden folder, which becomes `path` if the block succeeds and `path` is absent or empty."""
    with _staged(Path(path)) as partial:
        partial.mkdir()
        yield partial


@contextlib.contextmanager
def _staged(path: Path) -> Iterator[Path]:
    target = path.resolve()
    with naming_failure(path):
        target.parent.mkdir(parents=True, exist_ok=True)
    with partial_path(target.parent, path.suffix) as partial:
        yield partial
        with naming_failure(path):
            partial.replace(target)


def _local(path: PathLike) -> Path:
    # As a Path, gs://bucket/run would quietly be the local folder "gs:".
    if "://" in os.fspath(path):
        raise OutputError(f"Cannot write {path}: this output must be on a local or mounted disk.")
    return Path(path)


def _probe(path: Path, folder: Path) -> None:
    # Only an attempt tells the truth: os.access approves of read-only mounts and of anything for root.
    with naming_failure(path):
        tempfile.TemporaryFile(dir=_nearest(folder)).close()


def _nearest(path: Path) -> Path:
    return next(parent for parent in (path, *path.parents) if parent.exists())


@contextlib.contextmanager
def naming_failure(path: Path, *also: type[Any]) -> Iterator[None]:
    """Turn an `OSError`, or one of `also` with a `strerror`, into an `OutputError` that names `path`."""
    failures: tuple[type[OSError], ...] = (OSError, *also)
    try:
        yield
    except failures as error:
        raise OutputError(f"Cannot write {path}: {error.strerror}.") from error
