"""Imports videos or pictures that come with CSV files of gaze points."""

import functools
import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from pano360.errors import InputError
from pano360.source import media_files, open_source
from tfrecords.gaze.copies import Table, without_copies
from tfrecords.gaze.options import GazeOptions
from tfrecords.gaze.points import Points
from tfrecords.gaze.stimulus import Stimulus, last_time
from tfrecords.gaze.table import Rows, read_table, refuse


def recognises(source: Path) -> bool:
    """Whether `source` is a file, or a folder with CSV files."""
    return bool(table_files(source))


def stimuli(source: Path, options: GazeOptions) -> Iterator[Stimulus | str]:
    """Each file that the tables name, or why it cannot be read. A mistake in a table is an error."""
    root = _folder_of(source)
    problems: list[str] = []
    for path, tables in rows_by_file([source]).items():
        try:
            footage = open_source(path, options.layout)
        except InputError as error:
            yield str(error)
            continue
        for table, rows in () if footage.is_still else tables:
            for index in np.flatnonzero(~(rows.points.time <= last_time(footage, options))):
                time, where = rows.points.time[index], f"{table}, line {rows.lines[index]}"
                problems.append(
                    f"{where}: {path.name} is a video, so the point needs a time, in seconds."
                    if np.isnan(time)
                    else f"{where}: time is {time:g}, and {path.name} lasts {footage.duration:.2f} s. Give seconds."
                )
        points = Points.joined(rows.points for _, rows in tables)
        name = Path(os.path.relpath(path, root)).as_posix()
        yield Stimulus.of(name, footage, options, points, tuple(table for table, _ in tables))
    refuse(problems)


def table_files(source: Path) -> list[Path]:
    """The file itself, or a folder's CSV files."""
    if not source.is_dir():
        return [source]
    return sorted(path for path in source.iterdir() if path.suffix.lower() == ".csv" and path.name[0] != ".")


def rows_by_file(sources: Iterable[Path]) -> dict[Path, list[tuple[Path, Rows]]]:
    """Each video or picture that these CSV files or folders name, with each table that names it and the rows there."""
    tables: dict[Path, Table] = {}
    for source in sources:
        tables |= _read_tables(source)
    found: dict[Path, list[tuple[Path, Rows]]] = defaultdict(list)
    for table, by_footage in without_copies(tables).items():
        for path, groups in by_footage.items():
            found[path] += [(table, rows) for rows in groups]
    return found


def _folder_of(source: Path) -> Path:
    return source if source.is_dir() else source.parent


def _read_tables(source: Path) -> dict[Path, Table]:
    """A file is named relative to the table or, if only one under its folder has that name, by name alone."""
    root = _folder_of(source)

    @functools.cache
    def by_name() -> dict[str, list[Path]]:
        paths = defaultdict(list)
        for path in media_files(root):
            for name in {path.name, path.relative_to(root).as_posix()}:
                paths[_folded(name)].append(path)
        return paths

    found: dict[Path, Table] = defaultdict(lambda: defaultdict(list))
    problems = []
    for table in table_files(source):
        for file, rows in read_table(table).items():
            name = file.replace("\\", "/")
            is_file = os.path.isfile(root / name)  # noqa: PTH113 (Path.is_file raises for a name that is too long)
            paths = [root / name] if is_file else by_name().get(_folded(name), [])
            if len(paths) == 1:
                found[table][Path(os.path.normpath(paths[0]))].append(rows)
            else:
                why = (
                    f"could be {paths[0]} or {paths[1]}. Give its folder too"
                    if paths
                    else f"is not in {root.absolute()}"
                )
                problems.append(f"{table}, line {rows.lines[0]}: {file} {why}.")
    refuse(problems)
    return found


def _folded(name: str) -> str:
    """A name as the file systems of Windows and macOS compare it."""
    return unicodedata.normalize("NFC", name).casefold()
