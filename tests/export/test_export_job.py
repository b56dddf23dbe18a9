import os
import resource
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from support.commands import refusal, run
from support.served import contents, entries, toy
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from export import checks, export_model, move_label, samples
from export.__main__ import main
from export.graph import Graph
from pano360.errors import InputError, OutputError
from serving.folder import WARMUP_FILE
from serving.session import Session

pytestmark = pytest.mark.slow

FOREIGN = """\ufeff# Owned by another team.\r
model_config_list { config { name: "other" base_path: "/srv/#other" model_platform: "tensorflow"\r
  version_labels { key: "stable" value: 7 } } }  # Ask before you move it.\r
"""


def test_the_command_exports_a_run_folder_under_its_name(tmp_path):
    (tmp_path / "runs/beach").mkdir(parents=True)
    toy().save(tmp_path / "runs/beach/model.keras")
    result = run("-m", "export", "runs/beach", "--label", "stable", cwd=tmp_path, KERAS_BACKEND="jax")
    assert (result.stdout, result.stderr) == ("Wrote models/beach/1\n", "Exporting beach\n")
    assert entries(tmp_path / "models/models.config")["beach"].version_labels == {"stable": 1}


def test_mistakes_are_answered_without_tensorflow(tmp_path):
    toy().save(tmp_path / "my run.keras")
    (tmp_path / "file").touch()
    before = contents(tmp_path)
    for words, cause in (
        (["absent"], "not a run folder"),
        (["cvs_fusion"], "no trained weights"),
        (["my run.keras"], "Give --name"),
        (["my run.keras", "--name", "../up"], "cannot name a served model"),
        (["my run.keras", "--name", "models.config"], "cannot name a served model"),
        (["my run.keras", "--name", "run", "--label", "2"], "cannot be a label"),
        (["my run.keras", "--name", "run", "--out", "file/models"], "Cannot write"),
    ):
        assert cause in refusal("export", *words, cwd=tmp_path)
    assert contents(tmp_path) == before


def test_versions_count_up_and_the_settings_keep_what_others_wrote(tmp_path):
    root = tmp_path / 'a "quoted" földer'
    root.mkdir()
    (root / "models.config").write_bytes(FOREIGN.encode())
    first = export_model(toy(1), root, label="stable").rename(root / "toy/9")
    (root / "batching.config").write_text("max_batch_size { value: 1 }")
    (root / "toy/.partial-0123456789ab").mkdir()
    os.utime(root / "toy/.partial-0123456789ab", (0, 0))
    before = contents(first)
    with ThreadPoolExecutor(2) as threads:
        exports = [threads.submit(export_model, toy(2), root, label=label) for label in ("stable", "canary")]
    assert {path.name for path in (root / "toy").iterdir()} == {"9", "10", "11"}
    assert contents(first) == before
    for file, base in (("models.config", str(root / "toy")), ("container.config", "/models/toy")):
        found = entries(root / file)
        assert (found["other"].base_path, found["other"].version_labels) == ("/srv/#other", {"stable": 7})
        assert found["toy"].base_path == base
        assert found["toy"].model_version_policy.HasField("all")
        assert [found["toy"].version_labels[x] for x in ("stable", "canary")] == [int(x.result().name) for x in exports]
    comments = "# Owned by another team.\n# Ask before you move it.\nmodel_config_list"
    assert (root / "models.config").read_text(encoding="utf-8").startswith(comments)
    assert (root / "batching.config").read_text() == "max_batch_size { value: 1 }"


def test_a_copied_folder_serves_its_own_models_and_a_label_rolls_back_in_both_configs(tmp_path):
    first = export_model(toy(), tmp_path / "first", label="stable")
    for name in ("toy", "second"):
        shutil.copytree(first, first.parents[1] / name / "2")
        move_label(f"{name}@2", "stable", first.parents[1])
    root = shutil.copytree(first.parents[1], tmp_path / "copy")
    assert "which has: second@2, toy@1, toy@2" in refusal("export.label", "toy@3", "stable", "--out", root)
    assert move_label("toy@1", "stable", root) == root / "toy/1"
    for file, place in (("models.config", root), ("container.config", "/models")):
        found = {
            name: (entry.base_path, entry.version_labels["stable"]) for name, entry in entries(root / file).items()
        }
        assert found == {"toy": (f"{place}/toy", 1), "second": (f"{place}/second", 2)}


def test_a_removed_versions_label_does_not_pass_to_a_new_one(tmp_path):
    export_model(toy(), tmp_path / "models", label="stable").rename(tmp_path / "retired")
    assert export_model(toy(), tmp_path / "models").name == "2"


def test_other_signatures_and_a_broken_config_are_refused_and_change_nothing(tmp_path):
    export_model(toy(), tmp_path)
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"serving_default was clip uint8\[-1, 2, .*would be clip uint8\[-1, 3, "):
        export_model(toy(frames=3), tmp_path, label="stable")
    assert contents(tmp_path) == before
    (tmp_path / "models.config").write_text("model_config_list {")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="not a model server config"):
        export_model(toy(), tmp_path)
    assert contents(tmp_path) == before


def test_a_new_version_may_add_a_signature_and_may_not_drop_one(tmp_path, monkeypatch):
    def save_all_but_one(graph, folder):
        del graph.signatures["serving_default_bytes"]
        save(graph, folder)

    save = Graph.save
    with monkeypatch.context() as patch:
        patch.setattr(Graph, "save", save_all_but_one)
        export_model(toy(), tmp_path)
    second = export_model(toy(), tmp_path)
    graph = Graph(toy())
    del graph.signatures["serving_default_bytes"]
    with pytest.raises(InputError, match=r"serving_default_bytes was .* would be absent"):
        checks.check_signatures(graph, second)


def test_a_version_is_hidden_until_checked_and_has_a_warm_up_for_each_signature(tmp_path, monkeypatch):
    seen, check = [], checks.check_results
    monkeypatch.setattr(checks, "check_results", lambda *a: (check(*a), seen.extend((tmp_path / "toy").iterdir())))
    folder = export_model(toy(), tmp_path)
    assert {path.name[0] for path in seen} == {"."}
    session, warmed = Session(folder), set()
    for record in tf.data.TFRecordDataset(str(folder / WARMUP_FILE)):
        request = PredictionLog.FromString(record.numpy()).predict_log.request
        session.run(request.model_spec.signature_name, {k: tf.make_ndarray(v) for k, v in request.inputs.items()})
        warmed.add(request.model_spec.signature_name)
    assert warmed == {name for name, signature in session.signatures.items() if signature.inputs}


def pinned(x):
    with tf.device("/CPU:0"):
        return x + 1


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (lambda x: tf.ensure_shape(tf.numpy_function(np.abs, [x], tf.float32), x.shape), "needs Python"),
        (tf.function(lambda x: x + 1, jit_compile=True, autograph=False), "needs XLA"),
        (pinned, "needs the device"),
        (lambda x: x + tf.random.normal(tf.shape(x)), "differs from the Keras model"),
        (lambda x: x * np.nan, "not finite"),
        (lambda x: x[:1], "not the batch"),
    ],
)
def test_a_model_that_a_server_cannot_run_is_not_published(tmp_path, step, cause):
    with pytest.raises(InputError, match=cause):
        export_model(toy(extra=keras.layers.Lambda(step, output_shape=(1,))), tmp_path)
    assert not contents(tmp_path)


def test_an_export_that_reloads_only_in_python_is_not_published(tmp_path, monkeypatch):
    def save_keras_objects(graph, folder):
        functions = {name: signature.function for name, signature in graph.signatures.items()}
        tf.saved_model.save(graph.keras_signatures["serving_default"], str(folder), functions)
        assert "serving_default" in tf.saved_model.load(str(folder)).signatures

    monkeypatch.setattr(Graph, "save", save_keras_objects)
    with pytest.raises(InputError, match="fails in a session"):
        export_model(toy(), tmp_path)
    assert not contents(tmp_path)


def test_a_full_disk_is_named_and_leaves_nothing(tmp_path, monkeypatch):
    def onto_a_full_disk(graph, folder, name):
        with monkeypatch.context() as patch:
            patch.setattr(tf.io, "TFRecordWriter", lambda path: writer("/dev/full"))
            write_warmup(graph, folder, name)

    writer, write_warmup = tf.io.TFRecordWriter, samples.write_warmup
    monkeypatch.setattr(samples, "write_warmup", onto_a_full_disk)
    with pytest.raises(OutputError, match=r"^Cannot write .*/toy/1: No space left on device\.$"):
        export_model(toy(), tmp_path)
    assert not contents(tmp_path)


@pytest.mark.parametrize("room", [100, 20_000], ids=["variables", "graph"])
def test_a_write_that_fails_inside_tensorflow_is_named_and_leaves_nothing(tmp_path, monkeypatch, room):
    def save_with_little_room(graph, folder):
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            save(graph, folder)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    save = Graph.save
    monkeypatch.setattr(Graph, "save", save_with_little_room)
    with pytest.raises(OutputError, match=r"^Cannot write .*/toy/1: File too large\.$"):
        export_model(toy(), tmp_path)
    assert not contents(tmp_path)


def test_settings_that_cannot_be_written_take_the_version_back(tmp_path, monkeypatch):
    def fail_on_the_second(path, text, **options):
        return write_text(Path("/dev/full") if text.startswith("model_config_list") else path, text, **options)

    export_model(toy(), tmp_path)
    before, write_text = contents(tmp_path), Path.write_text
    monkeypatch.setattr(Path, "write_text", fail_on_the_second)
    with pytest.raises(OutputError, match=r"models\.config: No space left on device"):
        export_model(toy(), tmp_path, label="stable")
    assert contents(tmp_path) == before


def test_an_export_stays_off_the_gpu(tmp_path, monkeypatch):
    def session(folder, gpu):
        seen.append((os.environ["CUDA_VISIBLE_DEVICES"], gpu))
        return Session(folder, gpu)

    seen = []
    toy().save(tmp_path / "toy.keras")
    monkeypatch.setattr(checks, "Session", session)
    monkeypatch.setattr(sys, "argv", ["export", str(tmp_path / "toy.keras"), "--out", str(tmp_path)])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    monkeypatch.setenv("KERAS_BACKEND", "tensorflow")
    main()
    assert seen == [("-1", False)]
