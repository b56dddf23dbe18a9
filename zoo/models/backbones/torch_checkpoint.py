"""Reads the arrays of a PyTorch checkpoint without PyTorch, and without running anything that it names.

`torch.save` pickles a dict whose tensors refer to raw storages. Since PyTorch 1.6 the pickle and the storages
are members of a zip file; before, they followed one another in a plain file. Published C3D weights span both.
"""

import pickle
import struct
import zipfile
from collections import OrderedDict
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from pano360.errors import InputError
from pano360.support.outputs import PathLike

MAGIC = 0x1950A86A20F9469CFC6C
DTYPES = {"FloatStorage": "<f4", "HalfStorage": "<f2", "DoubleStorage": "<f8", "LongStorage": "<i8"}


@dataclass(frozen=True)
class _Tensor:
    key: str
    dtype: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def array(self, storage: bytes) -> np.ndarray:
        # The constructor refuses a shape or strides that reach outside the buffer.
        size = np.dtype(self.dtype).itemsize
        return np.ndarray(self.shape, self.dtype, storage, self.offset * size, [s * size for s in self.strides])


class _Unpickler(pickle.Unpickler):
    """Knows the few names that a state dict needs, and maps each to inert code of our own."""

    def __init__(self, stream: IO[bytes]) -> None:
        super().__init__(stream, encoding="latin1")
        self.dtypes: dict[str, str] = {}

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        if (module, name) == ("torch._utils", "_rebuild_tensor_v2"):
            return lambda storage, offset, shape, strides, *_: _Tensor(storage[0], storage[1], offset, shape, strides)
        if (module, name) == ("torch._utils", "_rebuild_parameter"):
            return lambda tensor, *_: tensor
        if module == "torch" and name in DTYPES:
            return DTYPES[name]
        raise pickle.UnpicklingError(f"it asks for {module}.{name}, and only plain tensors are read")

    def persistent_load(self, pid: Any) -> tuple[str, str]:
        _, dtype, key = pid[:3]
        if dtype not in DTYPES.values():
            raise pickle.UnpicklingError(f"it has a storage of type {dtype!r}")
        self.dtypes[key] = dtype
        return key, dtype


def read_arrays(path: PathLike) -> dict[str, np.ndarray]:
    """The tensors of a state dict, which may sit under the key `state_dict`."""
    try:
        with Path(path).open("rb") as stream:
            zipped = stream.read(2) == b"PK"
            stream.seek(0)
            saved, storages = _read_zip(stream) if zipped else _read_sequence(stream)
        tensors = saved.get("state_dict", saved).items()
        return {name: value.array(storages[value.key]) for name, value in tensors if isinstance(value, _Tensor)}
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise InputError(f"{path} is not a readable PyTorch checkpoint: {error}.") from error


def _read_zip(stream: IO[bytes]) -> tuple[Any, dict[str, bytes]]:
    with zipfile.ZipFile(stream) as archive:
        root = archive.namelist()[0].split("/")[0]
        unpickler = _Unpickler(archive.open(f"{root}/data.pkl"))
        return unpickler.load(), {key: archive.read(f"{root}/data/{key}") for key in unpickler.dtypes}


def _read_sequence(stream: IO[bytes]) -> tuple[Any, dict[str, bytes]]:
    if _Unpickler(stream).load() != MAGIC:
        raise ValueError("it does not start as one")
    _protocol, _system = _Unpickler(stream).load(), _Unpickler(stream).load()
    unpickler = _Unpickler(stream)
    saved, storages = unpickler.load(), {}
    for key in _Unpickler(stream).load():
        (count,) = struct.unpack("<q", stream.read(8))
        storages[key] = stream.read(count * np.dtype(unpickler.dtypes[key]).itemsize)
    return saved, storages
