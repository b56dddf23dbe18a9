"""Findings on disk, saved as they are computed, so that a run can go on or be planned again."""

import contextlib
import dataclasses
import hashlib
import os
import shutil
import time
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from pano360.support.command import log
from pano360.support.outputs import atomic_file
from zoo.highlights.findings import Findings

FOLDER_VARIABLE = "ZOO360_CACHE"
VERSION = 3
"""Raise it when the search or the segments change."""
KEPT_DAYS = 30


class FindingsCache:
    """The segments of one scan, in order. A cache that cannot be read or written costs time and nothing else.

    Args:
        key: All that the scan depends on. With None, nothing is read from the disk or written to it.
    """

    def __init__(self, key: tuple[object, ...] | None) -> None:
        root = Path(os.environ.get(FOLDER_VARIABLE) or platformdirs.user_cache_dir("zoo360"), "scores")
        self._folder = root / f"scan-{hashlib.sha256(repr((VERSION, key)).encode()).hexdigest()[:32]}"
        self._enabled = key is not None
        if self._enabled:
            with contextlib.suppress(OSError):
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                os.utime(self._folder)
                _remove_unused(root)

    def read(self) -> tuple[list[Findings], bool]:
        """The segments up to the first that is missing or damaged, and whether they are all."""
        found: list[Findings] = []
        if not self._enabled:
            return found, False
        with contextlib.suppress(Exception):  # A damaged archive can raise nearly anything.
            while True:
                found.append(_read_findings(self._folder / f"{len(found)}.npz"))
        return found, bool(found) and os.path.exists(self._folder / f"{len(found)}.end")  # noqa: PTH110 (never raises)

    def add(self, index: int, findings: Findings) -> Findings:
        """Save a segment, and return it with its map left on disk."""
        name = f"{index}.npz"
        self._write(name, {field: value for field, value in vars(findings).items() if field != "file"})
        on_disk = dataclasses.replace(findings, pooled_map=np.zeros(0), file=self._folder / name)
        return on_disk if self._enabled else findings

    def finish(self, count: int) -> None:
        self._write(f"{count}.end", {})

    def _write(self, name: str, arrays: dict[str, Any]) -> None:
        try:
            if self._enabled:
                with atomic_file(self._folder / name) as partial, partial.open("wb") as file:
                    np.savez(file, **arrays)
        except OSError as error:
            log.warning("Scores are not being cached (%s). Set %s to another folder.", error, FOLDER_VARIABLE)
            self._enabled = False


def _read_findings(file: Path) -> Findings:
    """A saved segment, with its map left on disk. The map is read once, so that its checksum is checked now."""
    with np.load(file) as saved:
        fields = {name: array if array.ndim else array.item() for name, array in saved.items()}
    findings = Findings(**fields, file=file)
    return dataclasses.replace(findings, pooled_map=np.zeros(0))


def _remove_unused(root: Path) -> None:
    for scan in root.glob("scan-*"):
        if scan.stat().st_mtime < time.time() - KEPT_DAYS * 86400:
            shutil.rmtree(scan)
