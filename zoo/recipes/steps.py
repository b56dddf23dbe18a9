"""The costly steps of a recipe keep their results in its folder, so that a second run goes on where one stopped."""

import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from pano360.errors import InputError
from pano360.source import Source, media_files, open_source
from pano360.support.outputs import PathLike, atomic_file, check_folder


def read_panoramas(model: str, folder: PathLike | None) -> list[Source]:
    """The panoramas that a model's recipe needs."""
    if folder is None:
        raise InputError(f"The recipe of {model} needs unlabelled panoramas. Give their folder with --panoramas.")
    if not (files := media_files(folder)):
        raise InputError(f"{folder} holds no panoramas.")
    return [open_source(file) for file in files]


def claim_folder(folder: Path, stamps: Iterable[str]) -> None:
    """Note in a new folder which inputs its steps are made from, and refuse a folder that was made from others."""
    file, digest = folder / "inputs.txt", hashlib.sha256("\n".join(stamps).encode()).hexdigest()
    if not file.exists():
        check_folder(folder, empty=True)
        with atomic_file(file) as partial:
            partial.write_text(digest, encoding="ascii")
    elif file.read_bytes() != digest.encode():
        raise InputError(f"{folder} holds the steps of a recipe on other photos or fixations. Give a new folder.")


def kept_tables(file: Path, make: Callable[[], Iterable[np.ndarray]]) -> list[np.ndarray]:
    """The arrays in the .npz `file`, which `make` yields if the file does not exist."""
    if not file.exists():
        tables = list(make())
        with atomic_file(file) as partial, partial.open("wb") as stream:
            np.savez(stream, *tables)
    with np.load(file) as saved:
        return [saved[name] for name in saved.files]


def kept_features(file: Path, count: int, make: Callable[[], Iterable[np.ndarray]]) -> np.ndarray:
    """`count` arrays of one shape as float16, mapped from the .npy `file`. `make` yields them if it does not exist."""
    if not file.exists():
        with atomic_file(file) as partial, partial.open("wb") as stream:
            for index, values in enumerate(make()):
                if index == 0:
                    header = {"descr": "<f2", "fortran_order": False, "shape": (count, *values.shape)}
                    np.lib.format.write_array_header_1_0(stream, header)
                stream.write(values.astype("<f2").tobytes())
    return np.load(file, mmap_mode="r")
