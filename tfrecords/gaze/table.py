"""Reads a CSV of gaze points, as spreadsheets save it."""

import csv
import itertools
import math
import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import numpy as np

from pano360.errors import InputError
from pano360.support.command import log
from tfrecords.gaze.lost_tracking import lost_samples
from tfrecords.gaze.points import Points, from_shares

HEADER_LINES = 50
SHOWN_PROBLEMS = 3
_SHARE_RANGE = (0, 1, "It is a share of the picture from the top left: divide pixels by the picture's size")
RANGES = {
    "yaw": (-180, 180, "It is degrees to the right of the centre column"),
    "pitch": (-90, 90, "It is degrees above the horizon"),
    "x": _SHARE_RANGE,
    "y": _SHARE_RANGE,
    "time": (0, math.inf, "It is seconds from the first frame"),
    "radius": (0, 90, "It is degrees from the middle of the subject to its edge"),
}
_TIME, _VIEWER, _LINE, _EXTRA = 2, 3, 4, 5
"""The columns of a table's numbers that follow the two of a place."""
_NUMBER = re.compile(r"[+-]?(?:\d+([.,])?\d*|([.,])\d+)(?:[eE][+-]?\d{1,2})?")


@dataclass(frozen=True)
class Rows:
    """The points of one video or picture, and the line of each. `in_degrees`: they were yaw,pitch, not x,y."""

    points: Points
    lines: np.ndarray
    in_degrees: bool
    extra: np.ndarray


def read_table(path: Path, extra: str | None = None) -> dict[str, Rows]:
    """The rows for each value of `file`. Any row that cannot be used is an error that gives its line.

    Args:
        extra: A further column of numbers that the table must have. Its rows are then labels, and not an eye tracker's.
    """
    try:
        with path.open(encoding="utf-8-sig", newline="") as stream:
            return _TableParser(path, stream, extra).read()
    except UnicodeDecodeError:
        raise InputError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from None
    except csv.Error as error:
        raise InputError(f"{path} cannot be read as CSV: {error}. Look for a quote that is not closed.") from None


def refuse(problems: list[str]) -> None:
    """Raise the first few problems, if there are any, and count the rest."""
    if problems:
        more = len(problems) - SHOWN_PROBLEMS
        raise InputError(
            " ".join(problems[:SHOWN_PROBLEMS]) + (f" There are {more} more problems." if more > 0 else "")
        )


class _TableParser:
    def __init__(self, path: Path, stream: TextIO, extra: str | None) -> None:
        self.path, self.stream, self.extra = path, stream, extra
        self.header_line, self.delimiter, self.names = self._header()
        self.axes = ("yaw", "pitch") if "yaw" in self.names and "pitch" in self.names else ("x", "y")
        self.decimal_mark: tuple[str, int] | None = None
        if {"yaw", "pitch", "x", "y"} <= set(self.names):
            raise InputError(f"{path}, line {self.header_line}: there are both yaw,pitch and x,y. Keep one pair.")
        self.used = [name for name in ("file", "viewer", "time", *self.axes, extra) if name and name in self.names]
        if extra and extra not in self.names:
            raise InputError(f"{path}, line {self.header_line}: there is no column named {extra}.")
        if repeated := [name for name in self.used if self.names.count(name) > 1]:
            raise InputError(f"{path}, line {self.header_line}: there are two columns named {repeated[0]}.")
        if unused := [name for name in self.names if name and name not in self.used]:
            log.info("%s: not using the columns %s", path, ", ".join(unused))

    def _header(self) -> tuple[int, str, list[str]]:
        """The header's line number, its delimiter and its names in lower case. Title lines are passed over."""
        for number, line in enumerate(itertools.islice(self.stream, HEADER_LINES), 1):
            for delimiter in ",;\t|":
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
                names = [cell.strip().casefold() for cell in cells]
                if {"file", "yaw", "pitch"} <= set(names) or {"file", "x", "y"} <= set(names):
                    return number, delimiter, names
        raise InputError(
            f"{self.path} has no header in its first {HEADER_LINES} lines. It needs the columns file, then yaw and "
            "pitch or x and y, and may have time and viewer."
        )

    def read(self) -> dict[str, Rows]:
        numbers: dict[str, array] = defaultdict(lambda: array("d"))
        viewers: dict[str, int] = {}
        problems = []
        for line, cells in self._rows():
            try:
                row = self._row(cells)
                first, second = (self._number(name, row[name], line) for name in self.axes)
                time = self._number("time", row["time"], line) if row.get("time") else math.nan
                extra = self._number(self.extra, row[self.extra], line) if self.extra else math.nan
            except InputError as error:
                problems.append(f"{self.path}, line {line}: {error}")
                continue
            viewer = viewers.setdefault(row.get("viewer", ""), len(viewers))
            numbers[row["file"]].extend((first, second, time, viewer, line, extra))
        refuse(problems)
        if not numbers:
            raise InputError(f"{self.path} has no gaze points below its header on line {self.header_line}.")
        tables = {file: np.frombuffer(values).reshape(-1, _EXTRA + 1) for file, values in numbers.items()}
        if not self.extra:
            self._check_degrees(np.concatenate([table[:, :2] for table in tables.values()]))
            self._check_tracking(list(tables.values()))
        names = np.array([unicodedata.normalize("NFC", name) for name in viewers])
        return {file: self._points(table, names) for file, table in tables.items()}

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(self.stream, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if any(cells):
                yield self.header_line + reader.line_num, cells

    def _row(self, cells: list[str]) -> dict[str, str]:
        if any(cells[len(self.names) :]):
            raise InputError(
                f"it has {len(cells)} cells and the header has {len(self.names)}. "
                "With decimal commas, separate the cells with semicolons."
            )
        row = dict(itertools.zip_longest(self.names, cells, fillvalue=""))
        if not row["file"]:
            raise InputError("file is empty.")
        return row

    def _number(self, name: str, text: str, line: int) -> float:
        match = _NUMBER.fullmatch(text.replace("\N{MINUS SIGN}", "-"))
        if not match:
            raise InputError(f"{name} is {text[:40]!r}, which is not a number." if text else f"{name} is empty.")
        # With one mark throughout, neither can be taken for a separator of thousands.
        if mark := match[1] or match[2]:
            self.decimal_mark = self.decimal_mark or (mark, line)
            if mark != self.decimal_mark[0]:
                raise InputError(
                    f"{name} is {text}, but line {self.decimal_mark[1]} has {self.decimal_mark[0]!r} as its decimal "
                    "mark. Use one mark, and no separators of thousands."
                )
        value, (low, high, meaning) = float(match[0].replace(",", ".")), RANGES[name]
        if not low <= value <= high:
            raise InputError(f"{name} is {text}, outside {low} to {high}. {meaning}.")
        return value

    def _check_degrees(self, angles: np.ndarray) -> None:
        """Many points that all fit in radians, or in 0..1, are not degrees: nobody's gaze stays so still."""
        if self.axes[0] == "yaw" and len(np.unique(angles, axis=0)) >= 20 and np.all(np.abs(angles) <= (6.3, 3.2)):
            raise InputError(
                f"{self.path}, line {self.header_line}: every yaw and pitch is as small as radians or shares. "
                "Give degrees, or name the columns x and y if they run from 0 to 1."
            )

    def _check_tracking(self, tables: list[np.ndarray]) -> None:
        """Refuse lost tracking that is written as 0,0, as it is refused when it is NaN."""
        in_degrees = self.axes[0] == "yaw"
        rows = np.concatenate([_after_starts(table) if in_degrees else table for table in tables])
        lines = rows[lost_samples(rows[:, :2], origin_is_ahead=in_degrees), _LINE]
        if len(lines):
            raise InputError(
                f"{self.path}, line {int(lines.min())}: {' and '.join(self.axes)} are 0,0 here and on {len(lines) - 1} "
                "more lines, which is how eye trackers write lost tracking. Delete those rows or, if people did look "
                "there, write 0.001 for 0."
            )

    def _points(self, table: np.ndarray, names: np.ndarray) -> Rows:
        first, second, time, viewer, line, extra = table.T
        yaw, pitch = (first, second) if self.axes[0] == "yaw" else from_shares(first, second)
        points = Points.of(yaw, pitch, time, names[viewer.astype(int)])
        return Rows(points, line.astype(int), self.axes[0] == "yaw", extra)


def _after_starts(table: np.ndarray) -> np.ndarray:
    """The rows of one file without each viewer's first: a study may start everyone at exactly straight ahead."""
    table = table[np.argsort(table[:, _TIME], kind="stable")]
    _, firsts = np.unique(table[:, _VIEWER], return_index=True)
    return np.delete(table, firsts, axis=0)
