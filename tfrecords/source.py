"""The unit of work when records are built."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

type Record = Mapping[str, Sequence[bytes] | np.ndarray]
"""Features by name: byte strings, or an array of whole or real numbers, which is stored flat."""


@dataclass(frozen=True)
class RecordSource:
    """One video or picture, and how to turn it into records.

    Attributes:
        name: Unique within its part; relative, so that records hold no absolute paths.
        part: The class of its records. A shard holds one part of one split.
        records: Yields its records, the same on every call, or raises `InputError`. It runs in another thread
            or, pickled, in another process.
        size: About how many bytes the records take.
        stamp: Text that changes when the records would, so that an interrupted build keeps only valid work.
    """

    name: str
    part: str
    split: str
    records: Callable[[], Iterable[Record]]
    size: int
    stamp: str
