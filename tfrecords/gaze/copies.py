"""Finds tables that repeat the gaze of another, as a backup or a spreadsheet's second save does."""

import os
from collections import Counter
from pathlib import Path

import numpy as np

from pano360.errors import InputError
from pano360.support.command import log
from tfrecords.gaze.table import Rows

Table = dict[Path, list[Rows]]
"""The rows of one CSV file, by the footage that they name."""


def without_copies(tables: dict[Path, Table]) -> dict[Path, Table]:
    """The tables, less any that holds just the points of another. Two that share most of their points are an error."""
    if len(tables) == 1:
        return tables
    kept: dict[Path, int] = {}
    table_of: dict[int, Path] = {}
    # A copy's name is mostly the longer one: "gaze (1).csv".
    for path in sorted(tables, key=lambda path: len(path.name)):
        keys = _row_keys(tables[path])
        shared = Counter(table_of[key] for key in keys if key in table_of)
        other, count = shared.most_common(1)[0] if shared else (path, 0)
        if count == len(keys) == kept.get(other):
            log.warning("Not using %s: it is a copy of %s.", path, other)
            continue
        # Two viewers may well share one point, such as the one at which all start.
        if count > 1 and 2 * count > min(len(keys), kept[other]):
            raise InputError(
                f"{path} repeats {count} points of {other}, which would count twice. "
                "It looks like a copy that was edited: move one of the two away."
            )
        kept[path] = len(keys)
        table_of.update(dict.fromkeys(keys, path))
    return {path: table for path, table in tables.items() if path in kept}


def _row_keys(table: Table) -> set[int]:
    """A hash of each row, with its numbers rounded so that they outlast a spreadsheet."""
    keys: set[int] = set()
    for footage, groups in table.items():
        name = os.path.realpath(footage)
        for points in (rows.points for rows in groups):
            numbers = np.nan_to_num([points.yaw, points.pitch, points.time], nan=-1).round(3).tolist()
            keys.update(hash((name, *row)) for row in zip(points.viewer.tolist(), *numbers, strict=True))
    return keys
