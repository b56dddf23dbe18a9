"""Another tool's saliency maps, from a folder."""

import zipfile
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath

import numpy as np

from pano360.errors import InputError
from pano360.support.outputs import PathLike
from tfrecords.gaze.ready_maps import read_map

SUFFIXES = (".npz", ".png")
LONGEST_GAP = 10.0
"""Seconds between maps. Times further apart are in another unit, and every frame would meet the first map."""


class SavedMaps:
    """For each source `NAME.ext`, either `NAME.npz` with `maps` and `times`, or one grey `NAME.png` for all times."""

    def __init__(self, folder: PathLike, sources: Iterable[str]) -> None:
        self.folder = Path(folder)
        if not self.folder.is_dir():
            raise InputError(f"{folder} is not a folder of predictions.")
        self._files = {source: self._find(source) for source in sources}
        owners: dict[Path, str] = {}
        for source, file in self._files.items():
            if owners.setdefault(file, source) != source:
                raise InputError(f"{file} could be the maps of {owners[file]} or of {source}. Keep their subfolders.")

    def open(self, source: str) -> Callable[[float], np.ndarray]:
        """A function that gives a source's map nearest to a time."""
        file = self._files[source]
        if file.suffix == ".png":
            still = read_map(file)
            return lambda time: still
        maps, times = _read(file)
        gap = np.median(np.diff(np.sort(times))) if len(times) > 1 else np.inf
        if LONGEST_GAP < gap < np.inf:
            raise InputError(f"{file} has maps {gap:g} s apart. Give its times in seconds, not milliseconds or frames.")

        def nearest(time: float) -> np.ndarray:
            index = np.argmin(np.abs(times - time))
            if abs(times[index] - time) > gap + 1e-3:
                raise InputError(f"{file} has no map near {time:g} s. Its times are seconds from the first frame.")
            return maps[index]

        return nearest

    def _find(self, source: str) -> Path:
        path = PurePosixPath(source)
        names = (source, path.with_suffix(""), path.stem)
        for file in (self.folder / f"{name}{suffix}" for name in names for suffix in SUFFIXES):
            if file.is_file():
                return file
        raise InputError(f"{self.folder} has no maps for {source}: neither {names[1]}.npz nor {names[1]}.png.")


def _read(file: Path) -> tuple[np.ndarray, np.ndarray]:
    try:
        with np.load(file, allow_pickle=False) as arrays:
            maps, times = arrays["maps"].astype(np.float32, copy=False), arrays["times"].astype(float)
    except EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile, zlib.error:
        raise InputError(f"{file} is not a NumPy archive with the arrays of numbers `maps` and `times`.") from None
    if maps.ndim != 3 or not maps.size or times.shape != maps.shape[:1]:
        raise InputError(f"{file} must have maps (n, h, w) and times (n,), not {maps.shape} and {times.shape}.")
    if not (0 <= maps.min() <= maps.max() < np.inf and np.isfinite(times).all()):
        raise InputError(f"{file} has negative maps, or values that are not numbers. Give densities, not logarithms.")
    return maps, times
