"""`NAME.npz`, written one map at a time."""

import contextlib
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from pano360.support.outputs import naming_failure
from pano360.support.provenance import Mark, marked_file


@contextlib.contextmanager
def write_maps(path: Path, mark: Mark) -> Iterator[Callable[[float, np.ndarray], None]]:
    """Give a function that adds a time and a map. The file has `maps` (n, h, w) as float32 and `times` (n,)."""
    times: list[float] = []
    shape: list[int] = []
    # An array's header holds its length, which is known only at the end, so the maps wait on disk.
    with marked_file(path, mark) as partial, tempfile.TemporaryFile(dir=partial.parent) as spool:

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
