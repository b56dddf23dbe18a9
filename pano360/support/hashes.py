"""Cheap identities of large files."""

import hashlib
from pathlib import Path

_END_BYTES = 1 << 16


def content_key(file: Path) -> str:
    """Text that copies of a file share, from its size and its first and last 64 KiB."""
    size = file.stat().st_size
    with file.open("rb") as stream:
        head = stream.read(_END_BYTES)
        stream.seek(max(0, size - _END_BYTES))
        tail = stream.read()
    return f"{size}-{hashlib.sha256(head + tail).hexdigest()}"
