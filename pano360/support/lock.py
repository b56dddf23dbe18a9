"""One writer at a time for a folder that takes long to fill."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from pano360.errors import OutputError

LOCK_FILE = ".lock"


@contextlib.contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Make a folder if need be, and refuse it if another job is writing there. A killed job holds no lock."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / LOCK_FILE).acquire(blocking=False)
    except Timeout:
        raise OutputError(f"Another job is writing to {folder}. Wait for it, or give another --out.") from None
    with held:
        yield
