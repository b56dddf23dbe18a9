"""`NAME.npz`, written one map at a time."""

import contextlib
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from pano360.errors import OutputError
from pano360.support.outputs import atomic_file, naming_failure


def check_maps_replaceable(path: Path) -> None:
    """Refuse to replace a file that `write_maps` did not write, such as the user's own data about a video."""
    with contextlib.suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        if archive.namelist() == ["maps.npy", "times.npy"]:
            return
    raise OutputError(f"{path} is not a file of saliency maps, and would be replaced. Move it, or give --out.")


@contextlib.contextmanager
def write_maps(path: Path) -> Iterator[Callable[[float, np.ndarray], None]]:
    """Give a function that adds a time and a map. The file has `maps` (n, h, w) as float32 and `times` (n,)."""
    times: list[float] = []
    shape: list[int] = []
    # An array's header holds its length, which is known only at the end, so the maps wait on disk.
    with atomic_file(path) as partial, tempfile.TemporaryFile(dir=partial.parent) as spool:

        def add(time: float, saliency: np.ndarray) -> None:
            times.append(time)
            shape[:] = saliency.shape
            with naming_failure(path):
                spool.write(saliency.astype("<f4").tobytes())

        yield add
        with naming_failure(path), zipfile.ZipFile(partial, "w") as archive:
            spool.seek(0)
            with archive.open("maps.npy", "w", force_zip64=True) as member:
                header = {"descr": "<f4", "fortran_order": False, "shape": (len(times), *shape)}
                np.lib.format.write_array_header_1_0(member, header)
                shutil.copyfileobj(spool, member)
            with archive.open("times.npy", "w") as member:
                np.lib.format.write_array(member, np.array(times))
