"""Builds a folder of sharded records from sources, on every core, and resumes after an interruption."""

import itertools
import os
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from pano360.command import log
from pano360.errors import InputError, OutputError
from pano360.outputs import check_folder, check_space
from tfrecords.manifest import FILE_NAME, Manifest, is_remote
from tfrecords.source import Source

if TYPE_CHECKING:
    from tfrecords.shards import ShardJob

SHARD_BYTES = 100_000_000
FEWEST_SHARDS = 16
"""A small build is still cut about this often, so that all cores have work."""


def check_output(out: str | os.PathLike[str]) -> None:
    """Refuse a local folder that cannot take new records, before any work."""
    if not is_remote(out):
        check_folder(out, empty=True)
        if os.path.ismount(os.path.realpath(out)):
            raise OutputError(f"{out} is a mount point, and cannot appear by a rename. Give a folder inside it.")
        check_folder(f"{os.path.realpath(out)}.partial")


def build(
    out: str | os.PathLike[str],
    kind: str,
    sources: Sequence[Source],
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

    from tfrecords.beam import run_on_beam
    from tfrecords.shards import ShardJob

    gfile, partial = tf.io.gfile, f"{target}.partial"
    jobs = [ShardJob(partial, file, members) for file, members in _shards(sources)]
    try:
        if gfile.exists(out) and gfile.listdir(out):
            raise OutputError(f"{out} already exists and is not empty. Remove it or give another folder.")
        size = sum(source.size for job in jobs if not gfile.exists(job.receipt) for source in job.sources)
        log.info("Writing about %s of records to %s", tqdm.format_sizeof(size, "B"), out)
        if local:
            check_space(target, size, "The records")
        gfile.makedirs(partial)
        if beam is None:
            _run_here(jobs)
        else:
            run_on_beam(jobs, beam)
        results = [job.result() for job in jobs]
        failed = (*unreadable, *(line for _, lines in results for line in lines))
        manifest = Manifest(out, kind, settings, tuple(shard for shard, _ in results if shard.count), failed)
        if not manifest.shards:
            gfile.rmtree(partial)
            raise InputError(f"No source gave any record. {' '.join(failed[:1])}")
        with gfile.GFile(f"{partial}/{FILE_NAME}", "w") as stream:
            stream.write(manifest.to_json())
        gfile.rename(partial, target, overwrite=True)
        for name in set(gfile.listdir(target)) - {FILE_NAME, *(shard.file for shard in manifest.shards)}:
            gfile.remove(f"{target}/{name}")
    except tf.errors.OpError as error:
        raise OutputError(f"Cannot write {out}: {error.message}") from error
    return manifest


def _shards(sources: Sequence[Source]) -> Iterator[tuple[str, tuple[Source, ...]]]:
    limit = max(1, min(SHARD_BYTES, sum(source.size for source in sources) // FEWEST_SHARDS))
    ordered = sorted(sources, key=lambda source: (source.split, source.part, source.name))
    for (split, part), members in itertools.groupby(ordered, lambda source: (source.split, source.part)):
        shards: list[list[Source]] = []
        size = limit
        for source in members:
            if size >= limit:
                shards.append([])
                size = 0
            shards[-1].append(source)
            size += source.size
        for index, shard in enumerate(shards):
            yield f"{split}-{part}-{index:05}.tfrecord", tuple(shard)


def _run_here(jobs: Sequence["ShardJob"]) -> None:
    # Threads suffice: decoding, projection and JPEG encoding release the interpreter lock.
    stop = threading.Event()
    total = sum(source.size for job in jobs for source in job.sources)
    bar = tqdm(total=total, desc="Records", bar_format="{l_bar}{bar}| {elapsed}<{remaining}", delay=1)
    with bar, ThreadPoolExecutor(os.cpu_count()) as pool:
        try:
            list(pool.map(lambda job: job.run(bar.update, stop), jobs))
        finally:
            stop.set()
