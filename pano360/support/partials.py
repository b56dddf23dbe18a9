"""The hidden names under which outputs are written, and the removal of those that killed jobs left.

A job holds a lock on `.writing-ID` while it writes `.partial-ID.SUFFIX`. The system frees the locks of a job
that dies, however it dies. An ID starts with a digest of the host's name, because a network disk may keep each
host's locks to itself.
"""

import contextlib
import hashlib
import os
import platform
import re
import secrets
import shutil
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock

_NAME = re.compile(r"\.(?:partial|writing)-(?P<id>[0-9a-f]{12,})(?:\.[^.]*)?")
_THIS_HOST = hashlib.sha256(os.fsencode(platform.node())).hexdigest()[:8]
_ABANDONED_SECONDS = 24 * 3600
"""Where no lock can tell whether its job lives, a partial output must be untouched for this long."""
_ENTRIES_A_WRITE = 64
"""A folder is searched again after one write for this many entries, so the cost of a write does not grow with it."""

_writes_until_search: dict[Path, int] = {}


@contextlib.contextmanager
def partial_path(folder: Path, suffix: str) -> Iterator[Path]:
    """Give an unused hidden name in `folder`. Whatever still has that name when the block ends is removed."""
    writes_left = _writes_until_search.pop(folder, 0) or remove_abandoned(folder) // _ENTRIES_A_WRITE + 1
    if writes_left > 1:
        _writes_until_search[folder] = writes_left - 1
    output_id = _THIS_HOST + secrets.token_hex(6)
    partial, lock_file = folder / f".partial-{output_id}{suffix}", folder / f".writing-{output_id}"
    with contextlib.ExitStack() as stack:
        stack.callback(_remove, lock_file)
        try:
            stack.enter_context(FileLock(lock_file, thread_local=False))
        except OSError:  # A disk with no locks. Only its age can then show that this output was abandoned.
            _remove(lock_file)
        stack.callback(_remove, partial)
        yield partial


def remove_abandoned(folder: Path) -> int:
    """Remove the partial outputs in a folder that no job is writing. Returns how many entries the folder had."""
    try:
        names = os.listdir(folder)  # noqa: PTH208 (makes no Path for each entry of a large folder)
    except OSError:
        return 0
    by_id = defaultdict(list)
    for name in names:
        if match := _NAME.fullmatch(name):
            by_id[match["id"]].append(folder / name)
    for output_id, paths in by_id.items():
        # A lock that is held raises Timeout, an OSError. So does what another user owns, or has just removed.
        with contextlib.suppress(OSError):
            _remove_if_abandoned(folder / f".writing-{output_id}", paths)
    return len(names)


def _remove_if_abandoned(lock_file: Path, paths: list[Path]) -> None:
    outputs = [path for path in paths if path != lock_file]
    has_lock = lock_file in paths
    lock_tells = has_lock and lock_file.name.startswith(f".writing-{_THIS_HOST}")
    if not lock_tells and time.time() - _last_change(paths) < _ABANDONED_SECONDS:
        return
    with FileLock(lock_file, blocking=False) if has_lock else contextlib.nullcontext():
        for path in outputs:
            _remove(path)
        _remove(lock_file)


def _last_change(paths: list[Path]) -> float:
    return max(entry.lstat().st_mtime for path in paths for entry in (path, *path.rglob("*")))


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
