"""Builds a folder of sharded records from sources, on every core, and resumes after an interruption."""

import contextlib
import itertools
import os
import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from pano360.errors import InputError, OutputError
from pano360.support.command import log
from pano360.support.lock import LOCK_FILE, sole_writer
from pano360.support.outputs import PathLike, check_folder, check_space
from pano360.support.progress import progress
from tfrecords.manifest import FILE_NAME, Manifest, Shard, is_remote
from tfrecords.source import RecordSource

if TYPE_CHECKING:
    from tfrecords.shards import ShardJob

SHARD_BYTES = 100_000_000
MIN_SHARDS = 16
"""A small build still gets about this many shards, so that all cores have work."""
_WORK_FILE = re.compile(r"\w+-\w+-\d{5,}\.tfrecord(\.[0-9a-f]{16}\.done(\.partial)?)?")
"""The name of a shard or of its completion marker."""


def check_output(out: PathLike) -> None:
    """Refuse a local folder that cannot take new records, before any work."""
    if not is_remote(out):
        check_folder(out, empty=True)
        if os.path.ismount(os.path.realpath(out)):
            raise OutputError(f"{out} is a mount point, and cannot appear by a rename. Give a folder inside it.")
        partial = Path(f"{os.path.realpath(out)}.partial")
        check_folder(partial)
        _check_work_folder(str(partial), [path.name for path in partial.glob("*")])


def build(
    out: PathLike,
    kind: str,
    sources: Sequence[RecordSource],
    settings: dict[str, Any],
    unreadable: Sequence[str] = (),
    beam: Sequence[str] | None = None,
) -> Manifest:
    """Write the sources' records to the new folder `out`, which may be any `tf.io.gfile` path.

    Work goes on in `OUT.partial`, which a later call takes up again. Sources that fail are listed in the
    manifest, after those in `unreadable`, which failed before. With `beam`, the flags of an Apache Beam pipeline,
    the shards are written there, and not by threads here.
    """
    check_output(out)
    out = os.fspath(out).rstrip("/")
    local = not is_remote(out)
    target = os.path.realpath(out) if local else out
    import tensorflow as tf

    from tfrecords.shards import ShardJob

    gfile, partial = tf.io.gfile, f"{target}.partial"
    jobs = [ShardJob(partial, file, members) for file, members in _plan_shards(sources)]
    try:
        if gfile.exists(out) and gfile.listdir(out):
            raise OutputError(f"{out} already exists and is not empty. Remove it or give another folder.")
        _check_work_folder(partial, gfile.listdir(partial) if gfile.exists(partial) else [])
        size = sum(source.size for job in jobs if not gfile.exists(job.marker) for source in job.sources)
        log.info("Writing about %s of records to %s", tqdm.format_sizeof(size, "B"), out)
        if local:
            check_space(target, size, "The records")
        gfile.makedirs(partial)
        with sole_writer(Path(partial)) if local else contextlib.nullcontext():
            results = _write(jobs, beam)
        failed = (*unreadable, *(line for _, lines in results for line in lines))
        manifest = Manifest(out, kind, settings, tuple(shard for shard, _ in results if shard.count), failed)
        _publish(manifest, partial, target)
    except tf.errors.OpError as error:
        raise OutputError(f"Cannot write {out}: {error.message}") from error
    return manifest


def _check_work_folder(partial: str, names: Iterable[str]) -> None:
    """Refuse an `OUT.partial` that holds any file but a build's own: the build would rename or remove it."""
    for name in names:
        if not (_WORK_FILE.fullmatch(name) or name in (FILE_NAME, LOCK_FILE, ".DS_Store")):
            raise OutputError(f"The build needs the folder {partial}, which holds {name}. Give another --out.")


def _write(jobs: Sequence[ShardJob], beam: Sequence[str] | None) -> list[tuple[Shard, list[str]]]:
    if beam is None:
        _run_in_threads(jobs)
    else:
        from tfrecords.beam import run_on_beam

        run_on_beam(jobs, beam)
    return [job.result() for job in jobs]


def _publish(manifest: Manifest, partial: str, target: str) -> None:
    """Add the manifest, rename the work folder to `target`, and remove the markers and unused shards."""
    import tensorflow as tf

    gfile = tf.io.gfile
    if not manifest.shards:
        gfile.rmtree(partial)
        raise InputError(f"No source gave any record. {' '.join(manifest.unreadable[:1])}")
    with gfile.GFile(f"{partial}/{FILE_NAME}", "w") as stream:
        stream.write(manifest.to_json())
    gfile.rename(partial, target, overwrite=True)
    for name in set(gfile.listdir(target)) - {FILE_NAME, *(shard.file for shard in manifest.shards)}:
        gfile.remove(f"{target}/{name}")


def _plan_shards(sources: Sequence[RecordSource]) -> Iterator[tuple[str, tuple[RecordSource, ...]]]:
    """Each shard's file name and sources. A shard holds one split and part, and ends once it reaches a size."""
    total = sum(source.size for source in sources)
    limit = max(1, min(SHARD_BYTES, total // MIN_SHARDS))
    ordered = sorted(sources, key=lambda source: (source.split, source.part, source.name))
    for (split, part), members in itertools.groupby(ordered, lambda source: (source.split, source.part)):
        shards: list[list[RecordSource]] = []
        size = limit
        for source in members:
            if size >= limit:
                shards.append([])
                size = 0
            shards[-1].append(source)
            size += source.size
        for index, shard in enumerate(shards):
            yield f"{split}-{part}-{index:05}.tfrecord", tuple(shard)


def _run_in_threads(jobs: Sequence[ShardJob]) -> None:
    # Threads suffice: decoding, projection and JPEG encoding release the interpreter lock.
    stop = threading.Event()
    total = sum(source.size for job in jobs for source in job.sources)
    bar = progress("Records", total, bar_format="{l_bar}{bar}| {elapsed}<{remaining}")
    with bar, ThreadPoolExecutor(os.cpu_count()) as pool:
        try:
            list(pool.map(lambda job: job.run(bar.update, stop), jobs))
        finally:
            stop.set()
