"""What the names of a camera's own files say: who made them, and which belong to one recording."""

import re
from collections.abc import Iterable
from pathlib import Path

RAW_SUFFIXES = {
    ".insv": "Insta360 Studio",
    ".insp": "Insta360 Studio",
    ".360": "GoPro Player",
    ".osv": "DJI Studio",
}
"""Unstitched camera files, and the program that exports each."""

# Insta360 writes VID_DATE_TIME_00_NUMBER.insv for one lens, _10_ for the other, and LRV_..._11_ as a small preview.
_LENS_FILE = re.compile(r"(?P<start>.*_)[01]0(?P<end>_\d+\.insv)", re.IGNORECASE)
_PREVIEW_FILE = re.compile(r"(?P<mode>PRO_)?LRV(?P<start>_.*_)[01]1(?P<end>_\d+\.insv)")


def is_raw(path: Path) -> bool:
    return path.suffix.lower() in RAW_SUFFIXES


def lens_files(path: Path) -> tuple[Path, Path] | None:
    """The names of both files, if this one is named as one of a pair with a file for each lens. They may not exist."""
    match = _LENS_FILE.fullmatch(path.name)
    if not match:
        return None
    first, second = (path.with_name(f"{match['start']}{lens}{match['end']}") for lens in ("00", "10"))
    return first, second


def one_file_a_recording(paths: Iterable[Path]) -> list[Path]:
    """The paths, without a second lens's file or a preview whose recording's first file is among them."""
    paths = list(paths)
    listed = set(paths)
    return [path for path in paths if _first_file(path) == path or _first_file(path) not in listed]


def _first_file(path: Path) -> Path:
    if match := _PREVIEW_FILE.fullmatch(path.name):
        return path.with_name(f"{match['mode'] or ''}VID{match['start']}00{match['end']}")
    pair = lens_files(path)
    return pair[0] if pair else path
