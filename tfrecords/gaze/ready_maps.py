"""Imports `images/NAME.*` with `maps/NAME.*`."""

import functools
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from pano360.errors import InputError
from pano360.source import Source, media_files, open_source
from tfrecords.gaze.options import GazeOptions
from tfrecords.gaze.points import Points
from tfrecords.gaze.stimulus import Stimulus


def recognises(source: Path) -> bool:
    return (source / "images").is_dir() and (source / "maps").is_dir()


def stimuli(source: Path, options: GazeOptions) -> Iterator[Stimulus | str]:
    """Each picture with its map, or why it cannot be used."""
    images, maps = _by_stem(source / "images"), _by_stem(source / "maps")
    yield from (f"{maps[stem]} has no picture in {source / 'images'}." for stem in sorted(maps.keys() - images.keys()))
    for stem, path in images.items():
        try:
            if stem not in maps:
                raise InputError(f"{path} has no map in {source / 'maps'}.")
            picture = open_source(path, options.layout)
            if not picture.is_still:
                raise InputError(f"{path} is a video, and one map cannot serve it. Give its gaze as a CSV.")
        except InputError as error:
            yield str(error)
            continue
        name = path.relative_to(source / "images").as_posix()
        read = functools.partial(_map_of_sphere, maps[stem], picture)
        yield Stimulus.of(name, picture, options, Points.of(), (maps[stem],), read)


def checked(heat: np.ndarray, path: Path) -> np.ndarray | None:
    """A ready map, or None if it is empty."""
    if not 0 <= heat.min() <= heat.max() < np.inf:
        raise InputError(
            f"{path} holds values from {heat.min():g} to {heat.max():g}. A map's are finite and not negative."
        )
    return heat if heat.any() else None


def _by_stem(folder: Path) -> dict[Path, Path]:
    found: dict[Path, Path] = {}
    for path in media_files(folder):
        other = found.setdefault(path.relative_to(folder).with_suffix(""), path)
        if other != path:
            raise InputError(f"{other} and {path} have one name, so pictures and maps cannot be paired. Remove one.")
    return found


def _map_of_sphere(path: Path, picture: Source, time: float) -> np.ndarray:
    """A still's map, the same at any time. One that has the shape of the picture with its bars loses them too."""
    heat, bars = read_map(path), picture.track.bars
    width, height = picture.track.size
    whole_width, whole_height = bars.around(picture.track.size)
    rows, columns = heat.shape
    if abs(columns / rows - whole_width / whole_height) >= abs(columns / rows - width / height):
        return heat
    top, bottom = (round(edge * rows / whole_height) for edge in (bars.top, bars.top + height))
    left, right = (round(edge * columns / whole_width) for edge in (bars.left, bars.left + width))
    return heat[top:bottom, left:right]


def read_map(path: Path) -> np.ndarray:
    """A grey picture as a map. OpenCV reads it, since Pillow keeps only 8 bits of a 16-bit file saved as RGB."""
    try:
        heat = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    except OSError, cv2.error:
        heat = None
    if heat is None:
        raise InputError(f"{path} cannot be read as a picture.")
    if heat.ndim == 3:
        if np.ptp(heat, axis=2).max() > 0.05 * heat.max():
            raise InputError(f"{path} is in colour. A map must be grey, with white for the most gaze.")
        heat = heat.mean(axis=2)
    if checked(heat, path) is None:
        raise InputError(f"{path} is all black.")
    return heat
