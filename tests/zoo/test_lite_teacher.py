import json

import cv2
import numpy as np
import pytest
from support import recorded_dinov2
from support.recorded import digest

from pano360.errors import InputError
from pano360.source import open_source
from pano360.writing import write_picture
from tfrecords.photos.photo import read_photos
from zoo.models.backbones.dinov2 import picture_encoder
from zoo.recipes import distillation as teacher
from zoo.recipes.lite import reproduce

pytestmark = pytest.mark.slow


def test_dinov2_agrees_with_transformers():
    found = picture_encoder(*recorded_dinov2.GRID).predict_on_batch(recorded_dinov2.PICTURE[None])[0]
    np.testing.assert_allclose(digest(found), json.loads(recorded_dinov2.FILE.read_text())["features"], atol=2e-3)


def test_the_teacher_labels_a_panorama_as_people_labelled_the_photos(tmp_path, monkeypatch):
    random, lines = np.random.default_rng(0), ["file,x,y"]

    def ground(height, width):
        return cv2.resize(random.integers(90, 130, (height // 16, width // 16, 3), np.uint8), (width, height))

    for index in range(12):
        x, y = random.uniform(0.1, 0.9, 2)
        photo = cv2.circle(ground(192, 256), (round(256 * x), round(192 * y)), 18, (255, 0, 0), -1)
        write_picture(tmp_path / "photos" / f"{index}.png", photo)
        lines.append(f"{index}.png,{x},{y}")
    (tmp_path / "photos" / "fixations.csv").write_text("\n".join(lines))
    panorama = ground(512, 1024)
    for column in range(64, 1024, 128):
        cv2.circle(panorama, (column, 256), 14, (255, 0, 0), -1)
    write_picture(tmp_path / "sphere.jpg", panorama, spherical=True)
    monkeypatch.setattr(teacher, "VIEWS", 3)
    monkeypatch.setattr(teacher, "EPOCHS", 30)
    monkeypatch.setattr(teacher, "HEADS", 2)
    teacher.label_photos(
        read_photos([tmp_path / "photos"])[0], [open_source(tmp_path / "sphere.jpg")], tmp_path / "taught"
    )
    taught = {photo.name: photo for photo in read_photos([tmp_path / "taught"])[0]}
    assert len(taught) == 15
    for view in (taught[f"{index}.jpg"] for index in (12, 13, 14)):
        is_red = view.picture()[..., 0] > 200
        columns, rows = (view.fixations * is_red.shape[::-1]).astype(int).T
        assert is_red[rows, columns].mean() > 5 * is_red.mean() > 0


def test_a_folder_with_no_panoramas_is_refused_before_any_work(tmp_path):
    with pytest.raises(InputError, match="no panoramas"):
        reproduce("cvs_lite", [tmp_path], tmp_path / "out", panoramas=tmp_path)
    assert not (tmp_path / "out").exists()
