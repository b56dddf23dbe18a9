"""Results on disk, saved as they are computed, so that a run can go on or be planned again."""

import contextlib
import hashlib
import os
import shutil
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from pano360.source import Source
from pano360.support.command import log
from pano360.support.hashes import content_key
from pano360.support.outputs import atomic_file

FOLDER_VARIABLE = "ZOO360_CACHE"
VERSION = 3
"""Raise it when the search, the segments, levelling or the closer look change."""
KEPT_DAYS = 30


def source_key(source: Source) -> tuple[object, ...]:
    """What tells a source, as it is read, from any other."""
    return content_key(source.path), source.path.stat().st_mtime_ns, source.layout, source.tilt.key


class ArrayCache:
    """Files of named arrays. A cache that cannot be read or written costs time and nothing else.

    Args:
        key: All that the arrays depend on. With None, nothing is read from the disk or written to it.
    """

    def __init__(self, key: tuple[object, ...] | None) -> None:
        root = Path(os.environ.get(FOLDER_VARIABLE) or platformdirs.user_cache_dir("zoo360"), "scores")
        self.folder = root / f"scan-{hashlib.sha256(repr((VERSION, key)).encode()).hexdigest()[:32]}"
        self._enabled = key is not None
        if self._enabled:
            with contextlib.suppress(OSError):
                self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                os.utime(self.folder)
                _remove_unused(root)

    def read[Record](self, name: str, make: Callable[..., Record]) -> Record | None:
        """`make` called with a file's arrays, or None if the file is missing or damaged."""
        if self._enabled:
            # A damaged archive can raise nearly anything. Every array is read, so that its checksum is checked.
            with contextlib.suppress(Exception), np.load(self.folder / name) as saved:
                return make(**{field: array if array.ndim else array.item() for field, array in saved.items()})
        return None

    def write(self, name: str, arrays: Mapping[str, Any]) -> bool:
        """Save a file, and say whether it was saved."""
        try:
            if self._enabled:
                with atomic_file(self.folder / name) as partial, partial.open("wb") as file:
                    np.savez(file, **arrays)
        except OSError as error:
            log.warning("Scores are not being cached (%s). Set %s to another folder.", error, FOLDER_VARIABLE)
            self._enabled = False
        return self._enabled


def _remove_unused(root: Path) -> None:
    for scan in root.glob("scan-*"):
        if scan.stat().st_mtime < time.time() - KEPT_DAYS * 86400:
            shutil.rmtree(scan)
