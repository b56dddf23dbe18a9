"""Imports the Salient360! datasets: `Stimuli/`, with head-and-eye scanpaths and maps in `HE/`."""

import dataclasses
import filecmp
import functools
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pano360.errors import InputError
from pano360.source import Source, media_files, open_source
from pano360.support.command import log
from tfrecords.gaze.lost_tracking import lost_samples
from tfrecords.gaze.options import GazeOptions
from tfrecords.gaze.points import Points, from_shares
from tfrecords.gaze.ready_maps import checked
from tfrecords.gaze.stimulus import MapReader, Stimulus, last_time

_NUMBERED = re.compile(r"(?:P|HEscanpath_|HEsalmap_)?(\d+)[_.]")
_MAP_SIZE = re.compile(r"_(\d+)x(\d+)(?:x(\d+))?_32b\.bin$")


def recognises(source: Path) -> bool:
    return (source / "Stimuli").is_dir() and (source / "HE").is_dir()


def stimuli(source: Path, options: GazeOptions) -> Iterator[Stimulus | str]:
    """Each stimulus with the scanpaths of both eyes and its ready map, as far as it has them."""
    eyes = [_numbered(source / "HE" / "Scanpaths" / eye) for eye in "LR"]
    maps = _numbered(source / "HE" / "SalMaps")
    for path in media_files(source / "Stimuli"):
        number = _number(path)
        scanpaths = [eye[number] for eye in eyes if number in eye]
        ready = [maps[number]] if number in maps else []
        try:
            if not scanpaths and not ready:
                raise InputError(f"{path} has no scanpaths and no map in {source / 'HE'}.")
            footage = open_source(path, options.layout or "equirectangular")
            reader = _map_reader(ready[0], footage) if ready else None
        except InputError as error:
            yield str(error)
            continue
        points = Points.joined([Points.of(), *(_scanpaths(file, footage, options) for file in scanpaths)])
        if not len(points) and not reader:
            yield f"{scanpaths[0]} has no fixations."
            continue
        name = path.relative_to(source / "Stimuli").as_posix()
        yield Stimulus.of(name, footage, options, points, (*scanpaths, *ready), reader)


def _number(path: Path) -> int | None:
    match = _NUMBERED.match(path.name)
    return int(match[1]) if match else None


def _numbered(folder: Path) -> dict[int | None, Path]:
    """A folder's data files by the number of their stimulus. Two of one number must be copies."""
    found: dict[int | None, Path] = {}
    for path in sorted(folder.glob("*"), key=lambda path: (len(path.name), path.name)):
        number = _number(path)
        if number is None or path.suffix not in (".txt", ".csv", ".bin"):
            continue
        first = found.setdefault(number, path)
        if first != path and not filecmp.cmp(first, path, shallow=False):
            raise InputError(f"{first} and {path.name} are both for stimulus {number}, and differ. Move one away.")
    return found


def _scanpaths(file: Path, footage: Source, options: GazeOptions) -> Points:
    """One eye's fixations. Rows are index, x, y and start in ms; a video adds duration, first and last frame."""
    columns = 4 if footage.is_still else 7
    rows: list[np.ndarray] = []
    for number, line in enumerate(file.read_text(encoding="utf-8-sig", errors="replace").splitlines(), 1):
        cells = line.replace(",", " ").split()
        if not cells or (not rows and not cells[0][0].isdecimal()):
            continue
        try:
            row = np.array(cells, float)
        except ValueError:
            row = np.empty(0)
        if len(row) not in (columns, 7) or not np.isfinite(row).all():
            raise InputError(f"{file}, line {number}: this is not {columns} numbers between commas.")
        if not (0 <= row[1] <= 1 and 0 <= row[2] <= 1):
            raise InputError(f"{file}, line {number}: the point ({row[1]:g}, {row[2]:g}) is outside 0 to 1.")
        if not (footage.is_still or 0 <= row[5] <= row[6] <= last_time(footage, options) * footage.rate):
            raise InputError(f"{file}, line {number}: frames {row[5]:g} to {row[6]:g} are not in {footage.path}.")
        rows.append(row[:columns])
    table = np.reshape(rows, (-1, columns))
    index_restarts = np.diff(table[:, 0], prepend=np.inf) <= 0
    viewers = np.cumsum(index_restarts)
    if (lost := lost_samples(table[:, 1:3])).any():
        log.warning("%s: leaving out %d points at 0,0, where tracking was lost.", file, lost.sum())
        table, viewers = table[~lost], viewers[~lost]
    points = Points.of(*from_shares(table[:, 1], table[:, 2]), table[:, 3] / 1000, viewers)
    if footage.is_still:
        return points
    # A fixation counts at every step from the one nearest to its start to the one nearest to its end.
    first, last = np.floor(table[:, 5:7].T / float(footage.rate) / options.step + 0.5).astype(int)
    repeated = np.repeat(np.arange(len(table)), last - first + 1)
    steps_into_fixation = np.arange(len(repeated)) - np.searchsorted(repeated, repeated)
    steps = first[repeated] + steps_into_fixation
    return dataclasses.replace(points[repeated], time=steps * options.step)


def _map_reader(file: Path, footage: Source) -> MapReader:
    match = _MAP_SIZE.search(file.name)
    width, height, count = (int(number or 1) for number in match.groups()) if match else (0, 0, 0)
    if not 0 < 4 * width * height * count == file.stat().st_size:
        raise InputError(f"{file} is not the float32 map of the size in its name: it has {file.stat().st_size} bytes.")
    return functools.partial(_read_map, file, (count, height, width), float(footage.rate))


def _read_map(file: Path, shape: tuple[int, int, int], rate: float, time: float) -> np.ndarray | None:
    frame, pixels = int(time * rate + 1e-6), shape[1] * shape[2]
    heat = None
    if frame < shape[0]:
        heat = checked(np.fromfile(file, "<f4", pixels, offset=4 * pixels * frame).reshape(shape[1:]), file)
    if heat is None and shape[0] == 1:
        raise InputError(f"{file} holds no gaze at {time:g} s.")
    return heat
