import dataclasses
import zipfile

import pytest

from pano360.errors import InputError
from tfrecords.gaze.schema import VIDEO
from tfrecords.manifest import TRAIN, VALIDATION, Manifest, Shard
from zoo.models.registry import lookup
from zoo.training.request import new_settings, resumed_settings

FILE = __file__


def settings(model, data=None, start=None, **changes):
    return new_settings(lookup(model), model, data, "paper", start, changes)


@pytest.mark.parametrize(
    ("model", "unused", "others"),
    [
        ("spherical_unet", {"momentum": "0.5"}, {}),
        ("cvs_c3d", {"momentum": 0.5}, {"optimizer": "adam"}),
        ("cvs_c3d", {"alpha": 0.5}, {"loss": "huber"}),
        ("ranknet", {"alpha": 0.5}, {}),
        ("ts_dcnn", {"c3d_width": 4}, {"c3d_weights": FILE}),
        ("autocam", {"backbone_weights": FILE}, {"c3d_weights": FILE}),
        ("cvs_fusion", {"backbone_weights": FILE}, {"streams": "motion"}),
        ("cvs_fusion", {"c3d_weights": FILE}, {"streams": "appearance"}),
        ("planar_unet", {"step": 0.4}, {"previous": "false"}),
        ("planar_unet", {"unroll": 2}, {"previous": False}),
        ("planar_unet", {"teacher": 1.0}, {"previous": False}),
    ],
)
def test_a_setting_with_no_effect_is_refused_only_when_it_is_given(model, unused, others):
    settings(model, **others)
    with pytest.raises(InputError, match=f"^{min(unused)} has no effect"):
        settings(model, **unused, **others)


def test_settings_that_have_an_effect_are_kept():
    assert settings("spherical_unet", optimizer="sgd").values["momentum"] == 0.9
    assert settings("ranknet", loss="triplet", alpha=0.5).values["alpha"] == 0.5
    assert settings("ts_dcnn", c3d_weights=FILE, backbone_weights=FILE).values["backbone_weights"]
    assert settings("cvs_c3d", c3d_weights=None, c3d_width=4).values["c3d_width"] == 4
    assert settings("cvs_lite", start="cvs_lite", backbone_weights=FILE).values["backbone_weights"]


def test_a_saved_model_takes_no_backbone(tmp_path):
    zipfile.ZipFile(tmp_path / "model.keras", "w").close()
    with pytest.raises(InputError, match="holds its own backbone"):
        settings("cvs_lite", start=tmp_path, backbone_weights=FILE)


def test_a_run_that_stored_momentum_under_adam_resumes_with_its_first_command():
    saved = settings("spherical_unet")
    assert (saved.values["optimizer"], saved.values["momentum"]) == ("adam", 0.9)
    assert resumed_settings(lookup(saved.model), saved, saved.model, None, None, None, {"momentum": 0.9}) == saved


@pytest.mark.parametrize(
    ("model", "kind", "changes", "shard"),
    [
        ("cvs_c3d", "triplets", {"alpha": 0.5}, (TRAIN, "casual")),
        ("cvs_c3d", "triplets", {"patience": 2}, (VALIDATION, "casual")),
        ("cvs_c3d", "triplets", {"bad_crops": True}, (TRAIN, "casual")),
        ("planar_unet", "gaze", {"unroll": 2}, (TRAIN, VIDEO)),
    ],
)
def test_a_setting_for_which_the_records_have_no_use_is_refused(tmp_path, monkeypatch, model, kind, changes, shard):
    (tmp_path / "records.json").touch()
    monkeypatch.setattr("zoo.training.unused_settings.read_manifest", lambda folder: records)
    records = Manifest(str(tmp_path), kind, {}, (Shard("a", *shard, 0, "", {"source": 1}),))
    settings(model, tmp_path, **changes)
    records = dataclasses.replace(records, settings={"paper": True}, shards=())
    with pytest.raises(InputError, match=f"^{min(changes)} has no effect on"):
        settings(model, tmp_path, **changes)
