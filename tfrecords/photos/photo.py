"""Ordinary photos, and where people looked in them."""

import functools
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pano360.errors import InputError
from pano360.source import Source, open_flat
from pano360.support.command import log
from pano360.support.hashes import content_key
from pano360.support.outputs import PathLike
from tfrecords.gaze.point_files import rows_by_file, table_files
from tfrecords.gaze.points import Points
from tfrecords.gaze.table import Rows

LARGEST_SIDE = 768
"""No record shows more of a photo's detail than this."""


@dataclass(frozen=True)
class Photo:
    """A checked photo. `fixations` (n, 2) run from 0 to 1 across and down, and copies of a file share `content`."""

    name: str
    source: Source
    fixations: np.ndarray
    content: str

    @property
    def stamp(self) -> str:
        """Text that changes with the photo or its fixations."""
        return f"{self.content}{self.fixations.tolist()}"

    def picture(self) -> np.ndarray:
        width, height = self.source.size
        scale = min(1.0, LARGEST_SIDE / max(width, height))
        return self.source.picture(size=(max(1, round(width * scale)), max(1, round(height * scale))))


def read_photos(folders: Sequence[PathLike], keep_first: bool = False) -> tuple[list[Photo], list[str]]:
    """The photos that the CSV files in these folders name, and a line for each that cannot be read.

    A viewer's first fixation on a photo is where the eye happened to start, and is dropped unless `keep_first`.
    """
    sources = [Path(os.path.abspath(folder)) for folder in folders]  # noqa: PTH100 (keeps links)
    for folder in sources:
        if not folder.exists():
            raise InputError(f"{folder} does not exist.")
        if not table_files(folder):
            raise InputError(f"{folder} has no CSV file of fixations. It needs one with the columns file, x and y.")
    named = rows_by_file(sources)
    if tables_in_degrees := [table for tables in named.values() for table, rows in tables if rows.in_degrees]:
        raise InputError(f"{tables_in_degrees[0]} has yaw and pitch. A flat photo needs x and y, from 0 to 1.")
    root = Path(os.path.commonpath([path.parent for path in named]))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        found = list(pool.map(functools.partial(_open, root, keep_first), named, named.values()))
    photos, unreadable = [x for x in found if isinstance(x, Photo)], [x for x in found if isinstance(x, str)]
    if not photos:
        raise InputError(f"No photo can be used. {unreadable[0]}")
    for line in unreadable:
        log.warning("Leaving out: %s", line)
    return sorted(photos, key=lambda photo: photo.name), unreadable


def _open(root: Path, keep_first: bool, path: Path, tables: list[tuple[Path, Rows]]) -> Photo | str:
    try:
        source = open_flat(path)
    except InputError as error:
        return str(error)
    if not source.is_still:
        return f"{path} is a video, and this takes only photos."
    points = Points.joined(rows.points if keep_first else _after_start(rows.points) for _, rows in tables)
    # The table reader gives x and y as if the picture were a panorama. An x of 1 wraps to 0, and no crop holds either.
    fixations = np.column_stack([points.yaw / 360 + 0.5, 0.5 - points.pitch / 180])
    return Photo(path.relative_to(root).as_posix(), source, fixations, content_key(path))


def _after_start(points: Points) -> Points:
    """Without the first fixation of each named viewer who has more."""
    points = points[np.argsort(points.time, kind="stable")]
    viewers, firsts, counts = np.unique(points.viewer, return_index=True, return_counts=True)
    return points[np.delete(np.arange(len(points)), firsts[(viewers != "") & (counts > 1)])]
