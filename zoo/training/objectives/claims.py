"""Claims on cached files, so that runs which share a folder remove only what none of them is using.

A claim is a locked file `NAME.TOKEN.claim` beside the file `NAME`. A run that is killed holds no lock, and so no claim.
"""

import secrets
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock, Timeout

_FOLDER_LOCK = ".claims.lock"
"""Held for a moment, so that no file is claimed between being found unclaimed and being removed."""


def claim(file: Path) -> Callable[[], None]:
    """Claim a file, which need not exist yet. Returns the function that gives the claim up, from any thread."""
    path = file.with_name(f"{file.name}.{secrets.token_hex(8)}.claim")
    lock = FileLock(path, thread_local=False)
    with FileLock(file.with_name(_FOLDER_LOCK)):
        lock.acquire()

    def release() -> None:
        lock.release()
        path.unlink(missing_ok=True)

    return release


def remove_unclaimed(folder: Path, pattern: str) -> None:
    """Remove the files in a folder that match a glob pattern and that no living run has claimed."""
    with FileLock(folder / _FOLDER_LOCK):
        claimed = set()
        for path in folder.glob("*.claim"):
            if _is_held(path):
                claimed.add(path.name.rsplit(".", 2)[0])
            else:
                path.unlink(missing_ok=True)
        for file in folder.glob(pattern):
            if file.name not in claimed:
                file.unlink(missing_ok=True)


def _is_held(path: Path) -> bool:
    try:
        with FileLock(path).acquire(blocking=False):
            return False
    except Timeout:
        return True
