from datetime import UTC, datetime

import numpy as np
import pytest
from PIL import ExifTags, Image
from support.sound import clip_with_tracks

from pano360 import open_source
from pano360.source.recording_time import in_recording_order, recording_time


def clip(path, created=None):
    return open_source(
        clip_with_tracks(path, metadata={"creation_time": created} if created else {}), "equirectangular"
    )


@pytest.mark.parametrize(
    ("name", "created", "expected"),
    [
        ("a.mp4", "2024-03-01T10:00:00Z", datetime(2024, 3, 1, 10, tzinfo=UTC)),
        ("a.mkv", "2024-03-01T10:00:00Z", datetime(2024, 3, 1, 10, tzinfo=UTC)),
        ("VID_20240131_154500_00_012.mp4", "2024-03-01T10:00:00Z", datetime(2024, 1, 31, 15, 45).astimezone()),
        ("2024-01-31 15.45.00.mp4", None, datetime(2024, 1, 31, 15, 45).astimezone()),
        ("20249999_154500.mp4", "2024-03-01T10:00:00Z", datetime(2024, 3, 1, 10, tzinfo=UTC)),
        ("a.mp4", "1970-01-01T00:00:01Z", None),
        ("GS010042.mp4", None, None),
    ],
)
def test_a_videos_time(tmp_path, name, created, expected):
    assert recording_time(clip(tmp_path / name, created)) == expected


def test_a_photos_time(tmp_path):
    exif = Image.Exif()
    fields = {ExifTags.Base.DateTimeOriginal: "2024:03:01 19:00:00", ExifTags.Base.OffsetTimeOriginal: "+09:00"}
    exif.get_ifd(ExifTags.IFD.Exif).update(fields)
    Image.fromarray(np.zeros((32, 64, 3), np.uint8)).save(tmp_path / "a.jpg", exif=exif)
    assert recording_time(open_source(tmp_path / "a.jpg", "equirectangular")) == datetime(2024, 3, 1, 10, tzinfo=UTC)


def test_a_trip_goes_by_time_and_then_by_name(tmp_path):
    times = {"z.mp4": "2024-03-01T10:00:00Z", "y.mp4": "2024-03-02T09:00:00Z", "clip 9.mp4": None, "Clip 10.mp4": None}
    sources = [clip(tmp_path / name, times[name]) for name in sorted(times)]
    assert [source.path.name for source in in_recording_order(sources)] == list(times)
