import cv2
import numpy as np
import pytest
from support.commands import refusal

from pano360.coordinates import to_pixels
from pano360.writing import write_picture
from tfrecords.gaze.reading import frames
from tfrecords.manifest import TRAIN, VALIDATION
from tfrecords.photos import builder
from tfrecords.photos.photo import read_photos
from tfrecords.triplets.reading import decode_clip, views

SIZES = ((320, 240), (200, 300), (400, 180))


@pytest.fixture
def folder(tmp_path):
    """Green or blue photos, each with a red spot that two viewers look at after starting in a corner."""
    random, lines = np.random.default_rng(0), ["file,viewer,x,y"]
    for index in range(6):
        (width, height), (x, y) = SIZES[index % 3], random.uniform(0.38, 0.62, 2).round(3)
        picture = np.full((height, width, 3), (0, 40 * index, 255 - 40 * index), np.uint8)
        cv2.circle(picture, (round(x * width), round(y * height)), 14, (255, 0, 0), -1)
        write_picture(tmp_path / "photos" / "images" / f"{index}.png", picture)
        lines += [f"{index}.png,{viewer},{place}" for viewer in "ab" for place in ("0.05,0.05", f"{x},{y}")]
    (tmp_path / "photos" / "fixations.csv").write_text("\n".join(lines))
    return tmp_path / "photos"


def test_mosaics_carry_the_fixations_along_and_keep_the_splits_apart(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(builder, "LAYOUTS", (4, 5))
    manifest, greens = builder.build_photo_gaze([folder], tmp_path / "out", validation=0.3, uses=8), {}
    for split in (TRAIN, VALIDATION):
        for frame in frames(manifest, split):
            picture = frame.picture((512, 1024))
            columns, rows = np.rint(to_pixels(frame.points.yaw, frame.points.pitch, 512, 1024)).astype(int)
            assert len(rows) >= 14
            assert picture[rows.clip(0, 511), columns % 1024, 0].min() > 200
            assert picture.sum(axis=-1).min() > 100
            levels, counts = np.unique(np.rint(picture[picture[..., 0] < 5][:, 1] / 40), return_counts=True)
            greens.setdefault(split, set()).update(levels[counts > 5000])
    assert len(greens[TRAIN]) == 4
    assert greens[VALIDATION] == set(range(6)) - greens[TRAIN]


def test_triplets_frame_the_fixations_from_best_to_worst(folder, tmp_path):
    manifest = builder.build_photo_triplets([folder], tmp_path / "out", uses=4)
    assert manifest.count(part="ranked") == 24
    spots = [np.argwhere(decode_clip(view, 1)[0, ..., 0] > 200) / (132, 176) - 1 for view in views(manifest)]
    off_centre = np.reshape([np.abs(spot.mean(axis=0)).max() if len(spot) else 1 for spot in spots], (-1, 3))
    assert (off_centre[:, 0] < off_centre[:, 2]).all()
    assert (np.diff(off_centre.mean(axis=0)) > 0.1).all()
    assert builder.build_photo_triplets([folder], tmp_path / "again", uses=4).identity == manifest.identity


def test_starting_points_are_dropped_and_edges_stay_where_they_are(folder):
    (folder / "fixations.csv").write_text("file;viewer;x;y\n0.png;a;0,5;0,5\n0.png;a;0,9;1\n0.png;b;0;0\n")
    np.testing.assert_allclose(read_photos([folder])[0][0].fixations, [(0.9, 1), (0, 0)], atol=1e-6)
    assert len(read_photos([folder], keep_first=True)[0][0].fixations) == 3


def test_a_broken_photo_is_named_and_the_rest_kept(folder):
    (folder / "images" / "2.png").write_bytes(b"not a picture")
    photos, unreadable = read_photos([folder])
    assert len(photos) == 5
    assert "2.png" in unreadable[0]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (None, "no CSV file"),
        ("file,x,y\n0.png,120,80", "line 2"),
        ("file,x,y\n9.png,0.1,0.1", "9.png is not in"),
        ("file,yaw,pitch\n0.png,120,80", "x and y"),
        ("file,x,y\n0.png,0.5,0.5" + "\n0.png,0,0" * 3, "lost tracking"),
    ],
)
def test_a_table_that_cannot_be_used_is_refused(folder, tmp_path, table, message):
    (folder / "fixations.csv").unlink()
    if table:
        (folder / "fixations.csv").write_text(table)
    assert message in refusal("tfrecords", "photos", "gaze", folder, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_table_counts_once_however_often_it_is_given_or_copied(folder):
    clean = [photo.stamp for photo in read_photos([folder])[0]]
    assert [photo.stamp for photo in read_photos([folder, folder / "fixations.csv"])[0]] == clean
    (folder / "fixations - Copy.csv").write_bytes((folder / "fixations.csv").read_bytes())
    assert [photo.stamp for photo in read_photos([folder])[0]] == clean
