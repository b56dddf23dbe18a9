"""Removing models and versions, and settings that never name a model with nothing to load."""

import logging
import shutil
from pathlib import Path

import pytest
from support.commands import refusal
from support.served import contents, entries, toy

from export import export_model, move_label, refresh_config, remove, remove_model
from pano360.errors import InputError
from serving.folder import versions_in


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    return export_model(toy(), tmp_path_factory.mktemp("exported"))


@pytest.fixture
def models(exported, tmp_path):
    """`toy` has versions 1, labelled stable, and 2. `other` has version 1."""
    root = tmp_path / "models"
    for version in ("toy/1", "toy/2", "other/1"):
        shutil.copytree(exported, root / version)
    refresh_config(root)
    move_label("toy@1", "stable", root)
    return root


def served(root):
    """The versions that TensorFlow Serving would load, here and in a container. It hangs on a model with none."""
    found = []
    for file, mount in (("models.config", root), ("container.config", "/models")):
        assert "model_config_list" in (root / file).read_text(), "A running server ignores an empty config."
        loaded = {}
        for name, entry in entries(root / file).items():
            loaded[name] = list(versions_in(root / Path(entry.base_path).relative_to(mount)))
            assert loaded[name]
            assert set(entry.version_labels.values()) <= set(loaded[name])
        found.append(loaded)
    assert found[0] == found[1]
    return found[0]


def test_the_command_removes_a_version_then_a_model_then_the_last_model(models, monkeypatch, capsys):
    for name, left in (("toy@2", {"toy": [1], "other": [1]}), ("toy@1", {"other": [1]}), ("other", {})):
        monkeypatch.setattr("sys.argv", ["remove", name, "--out", str(models)])
        remove.main()
        assert capsys.readouterr().out == f"Removed {name} from {models}\n"
        assert served(models) == left
        assert {path.name for path in models.glob("[!.]*/")} == left.keys()
    assert not list(models.rglob(".partial-*"))


def test_a_labelled_version_needs_force(models):
    before = contents(models)
    with pytest.raises(InputError, match=r"has the label stable.*export\.label toy@VERSION stable"):
        remove_model("toy@1", models)
    assert contents(models) == before
    assert remove_model("toy@1", models, force=True) == [models / "toy/1"]
    assert served(models) == {"toy": [2], "other": [1]}


def test_only_versions_of_models_are_deleted(models, exported):
    (models / "trips/2023").mkdir(parents=True)
    (models / "toy/notes.txt").write_text("mine")
    (models / "toy/3").symlink_to(exported)
    before = contents(models)
    for name, cause in (("trips", "which has: other@1, toy@1"), ("toy@9", "not a NAME or"), ("toy@stable", "a label")):
        with pytest.raises(InputError, match=cause):
            remove_model(name, models)
    assert "cannot name" in refusal("export.remove", "../models", "--out", models)
    assert contents(models) == before
    remove_model("toy", models)
    assert [path.name for path in (models / "toy").iterdir()] == ["notes.txt"]
    assert (exported / "saved_model.pb").is_file()


def test_the_number_of_a_removed_version_is_not_used_again(models):
    remove_model("toy", models)
    assert export_model(toy(), models).name == "3"
    assert served(models) == {"toy": [3], "other": [1]}


@pytest.mark.parametrize("moved", [False, True])
@pytest.mark.parametrize("deleted", ["other", "other/1"])
@pytest.mark.parametrize(
    "command",
    [refresh_config, lambda root: move_label("toy@2", "new", root), lambda root: remove_model("other", root)],
    ids=["refresh", "label", "remove"],
)
def test_a_model_that_was_deleted_by_hand_leaves_the_settings(models, command, deleted, moved):
    shutil.rmtree(models / deleted)
    root = models.rename(models.with_name("moved")) if moved else models
    command(root)
    assert served(root) == {"toy": [1, 2]}


def test_an_export_drops_the_models_and_labels_that_were_deleted_by_hand(models):
    for deleted in ("other", "toy/1"):
        shutil.rmtree(models / deleted)
    export_model(toy(), models)
    assert served(models) == {"toy": [2, 3]}


def test_a_policy_is_never_left_with_no_version(models):
    config = models / "models.config"
    config.write_text(config.read_text().replace("all {", "specific { versions: 1"))
    before = contents(models)
    with pytest.raises(InputError, match="policy of toy"):
        remove_model("toy@1", models, force=True)
    assert contents(models) == before


def test_a_model_kept_elsewhere_stays_until_it_is_removed_by_name(models, tmp_path, caplog):
    config = models / "models.config"
    foreign = (
        f'config {{ name: "theirs" base_path: "{tmp_path}/theirs" }} config {{ name: "far" base_path: "gs://b/far" }}'
    )
    config.write_text(config.read_text().replace("model_config_list {", "model_config_list { " + foreign))
    with caplog.at_level(logging.WARNING, "zoo360"):
        refresh_config(models)
    assert ["theirs" in message for message in caplog.messages] == [True]
    assert remove_model("theirs", models) == []
    assert entries(config).keys() == {"far", "toy", "other"}
