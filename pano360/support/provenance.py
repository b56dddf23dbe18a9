"""Marks that say what an output is and what it was made from, so that a command replaces only its own results.

A mark is a line of text at the end of the file, in a place that the format keeps for comments. It holds digests, and
no file's name or path. One digest is of the output itself, so a file that was edited no longer passes as ours.
"""

import contextlib
import hashlib
import re
import struct
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pano360.errors import OutputError
from pano360.support.outputs import PathLike, atomic_file, naming_failure

_BLOCKS = 32
_BLOCK_BYTES = 1 << 18
_MARK = re.compile(rb"zoo360 (?P<kind>[a-z]+) of (?P<sources>[0-9a-f,]*) checksum (?P<checksum>[0-9a-f]{16})")
_MAX_MARK_BYTES = 1 << 20


@dataclass(frozen=True)
class Mark:
    """What an output is, and what it was made from.

    Attributes:
        kind: One lower-case word, such as "reel" or "maps".
        sources: The `fingerprint` of each source.
        edited: Whether the file that carries the mark has changed since it was written.
    """

    kind: str
    sources: frozenset[str]
    edited: bool = False

    @classmethod
    def of(cls, kind: str, sources: Iterable[PathLike]) -> Mark:
        """The mark of an output that is made from these files."""
        return cls(kind, frozenset(map(fingerprint, sources)))


def fingerprint(path: PathLike, length: int | None = None) -> str:
    """A digest of a file's content, or of its first `length` bytes. Moving or copying the file does not change it.

    A file of over 8 MB is known by its length and by 8 MB of evenly spaced blocks, which include both ends.
    """
    length = Path(path).stat().st_size if length is None else length
    digest = hashlib.sha256(b"%d:" % length)
    with Path(path).open("rb") as file:
        if length <= _BLOCKS * _BLOCK_BYTES:
            digest.update(file.read(length))
        else:
            for block in range(_BLOCKS):
                file.seek(block * (length - _BLOCK_BYTES) // (_BLOCKS - 1))
                digest.update(file.read(_BLOCK_BYTES))
    return digest.hexdigest()[:16]


@contextlib.contextmanager
def marked_file(path: PathLike, mark: Mark | None) -> Iterator[Path]:
    """An `atomic_file` that is given a mark, if there is one, before it appears."""
    with atomic_file(path) as partial:
        yield partial
        if mark is not None:
            with naming_failure(Path(path)):
                _add_mark(partial, mark)


def read_mark(path: Path) -> Mark | None:
    """The mark that `marked_file` gave to a file, if any."""
    size = path.stat().st_size
    with path.open("rb") as file:
        file.seek(max(0, size - _MAX_MARK_BYTES))
        tail = file.read()
    matches = list(_MARK.finditer(tail))
    if not matches:
        return None
    match = matches[-1]
    ending = _ENDINGS[path.suffix.lower()].marked(match[0])
    intact = tail.endswith(ending) and fingerprint(path, size - len(ending)) == match["checksum"].decode()
    return Mark(match["kind"].decode(), frozenset(match["sources"].decode().split(",")), edited=not intact)


def check_ours(path: Path, new: Mark, read: Callable[[Path], Mark | None] = read_mark) -> None:
    """Raise `OutputError` if writing an output with the mark `new` at `path` would lose something.

    Nothing is lost if the file there is an unedited output of the same kind, all of whose sources are used again.

    Args:
        read: Gives the mark of the file that is there.
    """
    if not path.exists():
        return
    old = read(path)
    if old is None or old.kind != new.kind:
        problem = "is not marked as an earlier result of this command"
    elif old.edited:
        problem = "was edited or written by hand"
    elif not old.sources <= new.sources:
        problem = "was made from another source"
    else:
        return
    raise OutputError(f"{path} {problem}, and would be replaced. Move it, give another --out, or add --overwrite.")


def _add_mark(path: Path, mark: Mark) -> None:
    ending = _ENDINGS[path.suffix.lower()]
    length = path.stat().st_size - len(ending.plain)
    text = f"zoo360 {mark.kind} of {','.join(sorted(mark.sources))} checksum {fingerprint(path, length)}"
    with path.open("r+b") as file:
        file.seek(length)
        assert file.read() == ending.plain, f"{path} does not end as its format does."
        file.seek(length)
        file.write(ending.marked(text.encode()))


@dataclass(frozen=True)
class _Ending:
    """The last bytes of a format as we write it, and a function from a mark's text to the bytes that replace them."""

    plain: bytes
    marked: Callable[[bytes], bytes]


def _png_chunk(kind: bytes, data: bytes = b"") -> bytes:
    return struct.pack(">I4s", len(data), kind) + data + struct.pack(">I", zlib.crc32(kind + data))


_MP4_FREE_BOX = _Ending(b"", lambda text: struct.pack(">I4s", 8 + len(text), b"free") + text)
_JPEG_COMMENT = _Ending(b"\xff\xd9", lambda text: b"\xff\xfe" + struct.pack(">H", 2 + len(text)) + text + b"\xff\xd9")
_PNG_TEXT = _Ending(_png_chunk(b"IEND"), lambda text: _png_chunk(b"tEXt", b"Comment\0" + text) + _png_chunk(b"IEND"))
_ZIP_COMMENT = _Ending(b"\0\0", lambda text: struct.pack("<H", len(text)) + text)
_HTML_COMMENT = _Ending(b"", lambda text: b"\n<!-- " + text + b" -->\n")
_JSON_FIELD = _Ending(b"\n}\n", lambda text: b',\n  "mark": "' + text + b'"\n}\n')
_ENDINGS = {
    ".mp4": _MP4_FREE_BOX,
    ".m4v": _MP4_FREE_BOX,
    ".mov": _MP4_FREE_BOX,
    ".jpg": _JPEG_COMMENT,
    ".jpeg": _JPEG_COMMENT,
    ".png": _PNG_TEXT,
    ".npz": _ZIP_COMMENT,
    ".html": _HTML_COMMENT,
    ".json": _JSON_FIELD,
}
