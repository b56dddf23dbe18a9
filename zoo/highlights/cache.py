"""Findings on disk, saved as they are computed, so that a run can go on or be planned again."""

import contextlib
import dataclasses
import hashlib
import os
import shutil
import time
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from pano360.support.command import log
from pano360.support.outputs import atomic_file
from zoo.highlights.findings import Findings

FOLDER_VARIABLE = "ZOO360_CACHE"
VERSION = 2
"""Raise it when the search or the segments change."""
KEPT_DAYS = 30


class FindingsCache:
    """The segments of one scan, in order. A cache that cannot be read or written costs time and nothing else."""

    def __init__(self, *key: object) -> None:
        root = Path(os.environ.get(FOLDER_VARIABLE) or platformdirs.user_cache_dir("zoo360"), "scores")
        self._folder = root / f"scan-{hashlib.sha256(repr((VERSION, *key)).encode()).hexdigest()[:32]}"
        self._writable = True
        with contextlib.suppress(OSError):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            os.utime(self._folder)
            for scan in root.glob("scan-*"):
                if scan.stat().st_mtime < time.time() - KEPT_DAYS * 86400:
                    shutil.rmtree(scan)

    def read(self) -> tuple[list[Findings], bool]:
        """The segments so far, and whether they are all."""
        found: list[Findings] = []
        with contextlib.suppress(EOFError, KeyError, OSError, ValueError, zipfile.BadZipFile):
            while True:
                with np.load(file := self._folder / f"{len(found)}.npz") as saved:
                    arrays = {name: saved[name] for name in saved if name != "pooled_map"}
                fields = {name: array if array.ndim else array.item() for name, array in arrays.items()}
                found.append(Findings(**fields, pooled_map=np.zeros(0), file=file))
        return found, os.path.exists(self._folder / f"{len(found)}.end")  # noqa: PTH110 (never raises)

    def add(self, index: int, findings: Findings) -> Findings:
        """Save a segment, and return it with its map left on disk."""
        self._write(name := f"{index}.npz", {k: v for k, v in vars(findings).items() if k != "file"})
        on_disk = dataclasses.replace(findings, pooled_map=np.zeros(0), file=self._folder / name)
        return on_disk if self._writable else findings

    def finish(self, count: int) -> None:
        self._write(f"{count}.end", {})

    def _write(self, name: str, arrays: dict[str, Any]) -> None:
        try:
            if self._writable:
                with atomic_file(self._folder / name) as partial, partial.open("wb") as file:
                    np.savez(file, **arrays)
        except OSError as error:
            log.warning("Scores are not being cached (%s). Set %s to another folder.", error, FOLDER_VARIABLE)
            self._writable = False
