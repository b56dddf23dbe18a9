"""When footage was recorded, to put the files of a trip in order."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path

from PIL import ExifTags, Image

from pano360.source.containers import open_container
from pano360.source.opening import Source

_IN_NAME = re.compile(r"(?<!\d)(20\d\d)-?(\d\d)-?(\d\d)[ _T-]?(\d\d)[-._]?(\d\d)[-._]?(\d\d)(?:\d{3})?(?!\d)")
_UNSET_CLOCK_YEAR = 1980
"""Formats count from 1904, 1970 or 1980, and a time in or before that year is a field that was never filled."""


def recording_time(source: Source) -> datetime | None:
    """When a file was recorded, or None if it does not say. A time with no zone is taken as this computer's.

    The first of these is used:

    1. A photo's EXIF `DateTimeOriginal`, or a video's QuickTime `creationdate`.
    2. A date and time in the name, as in `VID_20240131_154500_00_012.mp4`.
    3. A video's `creation_time`. It comes last because stitching or editing sets it to the time of the export.

    The file system's times are not used, since copying changes them.
    """
    for text in _stated_times(source):
        with contextlib.suppress(ValueError, OverflowError, OSError):
            time = datetime.fromisoformat(text).astimezone()
            if time.year > _UNSET_CLOCK_YEAR:
                return time
    return None


def in_recording_order(sources: Iterable[Source]) -> list[Source]:
    """Sorted by `recording_time`. Files with none come last. They, and ties, go by name, with numbers by value."""

    def place(source: Source) -> tuple[float, list[str | int]]:
        time = recording_time(source)
        return time.timestamp() if time else float("inf"), _natural_key(source.path)

    return sorted(sources, key=place)


def _stated_times(source: Source) -> Iterator[str]:
    """The times that a file gives, best first, in ISO 8601 if they are well formed."""
    tags = {}
    if source.is_still:
        yield _exif_time(source.path)
    else:
        with open_container(source.path) as container:
            tags = {key.lower(): value for key, value in container.metadata.items()}
        yield tags.get("com.apple.quicktime.creationdate", "")
    if match := _IN_NAME.search(source.path.stem):
        yield "{}-{}-{}T{}:{}:{}".format(*match.groups())
    yield tags.get("creation_time", "")


def _exif_time(path: Path) -> str:
    with Image.open(path) as image:
        fields = image.getexif().get_ifd(ExifTags.IFD.Exif)
    time = str(fields.get(ExifTags.Base.DateTimeOriginal, "")).strip("\0 ")
    offset = str(fields.get(ExifTags.Base.OffsetTimeOriginal, "")).strip("\0 :")
    return time.replace(":", "-", 2) + offset


def _natural_key(path: Path) -> list[str | int]:
    parts = re.split(r"(\d+)", path.as_posix().casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
