"""The records on which both U-Nets train. The base model and the training are stood in for."""

import numpy as np
import pytest
from support.gaze import centre, spot

from pano360.coordinates import angle_between, to_vectors
from pano360.errors import InputError
from pano360.writing import write_picture
from tfrecords.gaze.reading import frames
from tfrecords.manifest import TRAIN, VALIDATION, read_manifest
from tfrecords.photos import builder
from zoo.models.registry import MODELS
from zoo.recipes import unet
from zoo.recipes.panorama_augmentation import PanoramaAugmentation


def brightness(picture, model=None):
    return (picture[..., 0] > 150).astype(np.float32)


def test_a_map_stays_on_its_subject_and_the_horizon_stays_level():
    picture, random, yaws = spot(40, 0), np.random.default_rng(0), []
    for _ in range(8):
        changed, heat = PanoramaAugmentation(splice=0)((picture, brightness(picture)), [], random)
        yaw, pitch = centre(heat)
        assert angle_between(to_vectors(yaw, pitch), to_vectors(*centre(brightness(changed)))) < 2
        assert abs(pitch) < 1
        yaws.append(yaw)
    assert np.ptp(yaws) > 90


def test_both_unets_get_the_same_records_and_only_panoramas_are_held_out(tmp_path, monkeypatch):
    write_picture(tmp_path / "photos" / "a.png", np.full((48, 64, 3), 90, np.uint8))
    (tmp_path / "photos" / "fixations.csv").write_text("file,x,y\na.png,0.5,0.5\na.png,0.5,0.5")
    for yaw in (0, 60, 120):
        write_picture(tmp_path / "spheres" / f"{yaw}.png", spot(yaw), spherical=True)
    runs = []
    monkeypatch.setattr(builder, "LAYOUTS", (4,))
    monkeypatch.setattr(unet, "VARIANTS", 3)
    monkeypatch.setattr(unet, "predict_saliency", lambda picture, model: brightness(picture) + 0.01)
    monkeypatch.setattr(unet, "train", lambda name, data, out, resume, **settings: runs.append((data, settings)))
    inputs = [tmp_path / "photos"], tmp_path / "out", tmp_path / "spheres"
    for name in ("spherical_unet", "planar_unet"):
        unet.reproduce(name, *inputs)
        MODELS[name].presets["paper"].changed(runs[-1][1])
    assert runs[0] == runs[1]

    records = read_manifest(runs[0][0])
    training, (held_out, mirrored) = (list(frames(records, split)) for split in (TRAIN, VALIDATION))
    assert sorted(bool(frame.ready_map) for frame in training) == [False] + [True] * 6
    assert all(len(frame.points) or frame.ready_map for frame in training)
    assert held_out.source == mirrored.source not in {frame.source for frame in training}
    np.testing.assert_allclose(held_out.truth((30, 60)), mirrored.truth((30, 60))[:, ::-1], atol=1e-3)

    (tmp_path / "spheres" / "0.png").unlink()
    with pytest.raises(InputError, match="Give a new folder"):
        unet.reproduce("planar_unet", *inputs)
