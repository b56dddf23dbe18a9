"""Triplet records from folders of professional, casual and 360-degree footage."""

import dataclasses
import functools
import hashlib
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pano360.errors import InputError
from pano360.support.command import log
from pano360.support.outputs import PathLike
from pano360.support.progress import progress
from tfrecords import splits, store
from tfrecords.manifest import Manifest
from tfrecords.remote import media_names
from tfrecords.source import RecordSource
from tfrecords.triplets import schema
from tfrecords.triplets.augmentation import others_of
from tfrecords.triplets.footage import PANORAMAS, Footage, FootageOptions


def build_triplets(
    professional: PathLike,
    panoramas: PathLike,
    out: PathLike,
    casual: PathLike | None = None,
    validation: float = 0.15,
    options: FootageOptions | None = None,
    beam: Sequence[str] | None = None,
) -> Manifest:
    """Write records from folders of videos or photos. A subfolder is one event, and is never split.

    Every file is checked first. Those that cannot be read are listed in the manifest's `unreadable`.
    """
    options = options or FootageOptions()
    store.check_output(out)
    named = {"professional": professional, "casual": casual, PANORAMAS: panoramas}
    folders = {part: os.fspath(folder) for part, folder in named.items() if folder is not None}
    footage, unreadable = _open_all(folders, options)
    keys = [(item.part, (splits.event_of(Path(item.name), Path()), item.content)) for item in footage]
    details = {part: [item.detail for item in footage if item.part == part] for part in folders}
    shared = hashlib.sha256(repr((options, details)).encode()).hexdigest()
    sources = [
        RecordSource(
            item.name,
            item.part,
            split,
            functools.partial(item.records, others_of(item.part, details)),
            item.size,
            shared + item.content,
        )
        for item, split in zip(footage, splits.split(keys, validation), strict=True)
    ]
    return store.build(out, schema.KIND, sources, dataclasses.asdict(options), unreadable, beam)


def _open_all(folders: dict[str, str], options: FootageOptions) -> tuple[list[Footage], list[str]]:
    files = {part: media_names(folder) for part, folder in folders.items()}

    def attempt(part: str, name: str) -> Footage | str:
        try:
            return Footage.open(folders[part], name, part, options)
        except InputError as error:
            return str(error)

    footage, unreadable = [], []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for part, names in files.items():
            opened = pool.map(functools.partial(attempt, part), names)
            results = list(progress(f"Checking {part}", len(names), opened, unit="file"))
            failed = [result for result in results if isinstance(result, str)]
            if len(failed) == len(results):
                raise InputError(f"{folders[part]} has no usable {part} footage. {' '.join(failed[:1])}".strip())
            footage += [result for result in results if isinstance(result, Footage)]
            unreadable += failed
    for line in unreadable:
        log.warning("Leaving out: %s", line)
    return footage, unreadable
