import dataclasses
import gc
import json
import shutil
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
from support.commands import environment, refusal, run

import zoo
from pano360.errors import InputError, OutputError
from tfrecords import read_manifest
from zoo.models.presets import Recipe
from zoo.models.registry import MODELS
from zoo.models.streams import StreamModel
from zoo.training.job import train
from zoo.training.loop import Diverged
from zoo.training.objectives import features
from zoo.training.objectives.claims import remove_unclaimed
from zoo.training.objectives.ranking import RankingObjective
from zoo.training.request import new_settings
from zoo.training.run_folder import RunFolder, Settings

pytestmark = pytest.mark.slow

TINY = {
    "preset": "demo",
    "widths": "4,4,4,4",
    "c3d_width": 2,
    "k": 1,
    "batch_size": 4,
    "optimizer": "sgd",
    "momentum": 0.9,
}
TINY_FLAGS = [f"--set={name}={value}" for name, value in TINY.items() if name != "preset"]


def history(folder):
    return json.loads((folder / "history.json").read_text())


def losses(folder):
    return [epoch["loss"] for epoch in history(folder)]


def arguments(records, out, epochs=3):
    words = ["--model", "cvs_c3d", "--data", records, "--out", out, "--preset", "demo", "--epochs", epochs]
    return [*map(str, words), *TINY_FLAGS]


@pytest.fixture(scope="module")
def plain(small_triplets, tmp_path_factory):
    return train("cvs_c3d", small_triplets, tmp_path_factory.mktemp("plain"), epochs=3, **TINY)


def test_the_paper_preset_is_the_papers():
    recipe = MODELS["cvs_fusion"].presets["paper"].recipe
    assert (recipe.optimizer, recipe.momentum, recipe.batch_size) == ("sgd", 0, 16)
    assert [recipe.rate(epoch) for epoch in (0, 7, 8, 16, 31)] == [1e-3, 1e-3, 5e-4, 2.5e-4, 1.25e-4]


def test_the_model_ranks_held_out_views_far_above_chance(trained_cvs):
    best = max(history(trained_cvs), key=lambda epoch: epoch["accuracy"])
    assert best["class_accuracy"] > 0.85
    assert best["crop_accuracy"] > 0.75
    assert best["triplet_accuracy"] > 0.6


def test_a_run_keeps_its_settings_curves_and_checkpoints(plain):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    assert {path.name for path in plain.glob("[!.]*")} == {
        "model.keras",
        "settings.json",
        "history.json",
        "checkpoints",
        "logs",
    }
    assert json.loads((plain / "settings.json").read_text())["values"]["widths"] == [4, 4, 4, 4]
    events = EventAccumulator(str(plain / "logs")).Reload()
    assert [event.step for event in events.Tensors("loss")] == [1, 2, 3]
    assert "examples" in events.Tags()["tensors"]


def test_a_killed_run_resumes_to_the_same_result(plain, small_triplets, tmp_path):
    command = [sys.executable, "-m", "zoo.train", *arguments(small_triplets, tmp_path)]
    with subprocess.Popen(command, env=environment(), stderr=subprocess.DEVNULL) as process:
        while not (tmp_path / "checkpoints" / "last.npz").exists() and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert not (tmp_path / "model.keras").exists()
    with pytest.raises(InputError, match="batch_size 4"):
        train("cvs_c3d", out=tmp_path, resume=True, batch_size=2)
    train("cvs_c3d", out=tmp_path, resume=True)
    np.testing.assert_allclose(losses(tmp_path), losses(plain), rtol=1e-4)


def test_a_new_run_never_replaces_an_old_one_or_other_files(plain, small_triplets, tmp_path):
    assert "--resume" in refusal("zoo.train", *arguments(small_triplets, plain))
    (tmp_path / "settings.json").write_text('{"theme": "dark"}')
    with pytest.raises(OutputError, match="not empty"):
        train("cvs_c3d", small_triplets, tmp_path)


def test_a_run_without_its_checkpoint_is_not_trained_again(plain, tmp_path):
    copy = shutil.copytree(plain, tmp_path / "run", ignore=shutil.ignore_patterns("last.npz"))
    with pytest.raises(InputError, match=r"last\.npz is gone"):
        train("cvs_c3d", out=copy, resume=True)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--data", "nowhere"], "nowhere holds no records"),
        (["--out", "/dev/null/run"], "Cannot write /dev/null/run"),
        (["--c3d-weights", "absent.pth"], "absent.pth does not exist"),
        (["--set", "depth=3"], "no setting 'depth'"),
        (["--set", "k=many"], "k takes a value like 5"),
        (["--set", "resume=false"], "resume is not a setting"),
        (["--epochs", "0"], "above zero"),
        (["--out", "gs://bucket/run"], "local or mounted"),
        (["--resume"], "no run to resume"),
    ],
)
def test_bad_requests_are_refused_at_once(tmp_path, words, cause):
    assert cause in refusal("zoo.train", "--model", "cvs_fusion", *words, cwd=tmp_path)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("second_rate", "stop", "words"), [(lambda: 1e30, Diverged, "epoch 2"), (lambda: sys.exit(143), SystemExit, "143")]
)
def test_a_nan_or_sigterm_keeps_the_last_good_epoch(small_triplets, tmp_path, monkeypatch, second_rate, stop, words):
    monkeypatch.setattr(Recipe, "rate", lambda self, epoch: second_rate() if epoch else 1e-3)
    with pytest.raises(stop, match=words):
        train("cvs_c3d", small_triplets, tmp_path, epochs=3, **TINY)
    assert all(np.isfinite(weight).all() for weight in zoo.load(tmp_path).get_weights())
    assert len(history(tmp_path)) == 1


def test_a_second_run_stays_out_of_one_in_its_first_epoch(small_triplets, tmp_path, monkeypatch):
    def second_run(*arguments, **keywords):
        monkeypatch.undo()
        train("cvs_c3d", small_triplets, tmp_path, epochs=1, **TINY)

    monkeypatch.setattr("zoo.training.loop.fit", second_run)
    with pytest.raises(OutputError, match="Another job is writing"):
        train("cvs_c3d", small_triplets, tmp_path, epochs=7, **TINY)
    assert json.loads((tmp_path / "settings.json").read_text())["values"]["epochs"] == 7


def test_a_run_is_never_resumed_on_another_frozen_stream(plain, small_triplets, tmp_path):
    model = zoo.load(plain)
    network = StreamModel.of(model).streams[0].network
    network.trainable = False
    model.save(tmp_path / "start.keras")
    run = train("cvs_c3d", small_triplets, tmp_path / "run", preset="demo", start=tmp_path / "start.keras", epochs=1)
    (run / "model.keras").unlink()
    train("cvs_c3d", out=run, resume=True)
    frozen = network.weights[0].numpy()
    network.weights[0].assign(-frozen)
    model.save(tmp_path / "start.keras")
    train("cvs_c3d", out=run, resume=True, epochs=2)
    np.testing.assert_array_equal(StreamModel.of(zoo.load(run)).streams[0].network.weights[0], frozen)
    (run / "model.keras").unlink()
    with pytest.raises(InputError, match=r"pretrained weights .* have changed"):
        train("cvs_c3d", out=run, resume=True)


def test_a_finished_run_goes_on_as_if_it_had_not_ended(plain, small_triplets, tmp_path):
    train("cvs_c3d", small_triplets, tmp_path, epochs=1, **TINY)
    train("cvs_c3d", out=tmp_path, resume=True, epochs=3)
    np.testing.assert_allclose(losses(tmp_path), losses(plain), rtol=1e-4)


def test_a_lite_run_with_no_hash_needs_its_saved_model(tmp_path):
    released = Settings("cvs_lite", "paper", None, None, "cvs_lite", {})
    RunFolder(tmp_path).check_unchanged(released, released)
    with pytest.raises(InputError, match=r"pretrained weights .* have changed"):
        RunFolder(tmp_path).check_unchanged(released, dataclasses.replace(released, frozen="of today's weights"))


def test_a_setting_may_name_shipped_weights():
    settings = new_settings(
        MODELS["cvs_lite"], "cvs_lite", None, None, None, {"saliency_weights": "spherical_unet_lite"}
    )
    assert settings.values["saliency_weights"] == "spherical_unet_lite"


def test_early_stopping_saves_the_best_epoch_in_float32(plain, small_triplets, tmp_path, monkeypatch, caplog):
    scores, weights, real = iter([0.95, 0.5, 0.9, 0.6, 0.7, 1.0]), [], RankingObjective.validate

    def validate(self):
        weights.append(self.network.get_layer("decoder").get_weights())
        return real(self) | {"accuracy": next(scores)}

    monkeypatch.setattr(RankingObjective, "validate", validate)
    train("cvs_c3d", small_triplets, tmp_path, preset="demo", start=plain, patience=2, mixed_precision=True)
    assert len(history(tmp_path)) == 4
    assert "No epoch beat the first model's accuracy" in caplog.text
    model = zoo.load(tmp_path)
    assert {layer.dtype_policy.name for layer in model._flatten_layers()} == {"float32"}
    for saved, second in zip(model.get_layer("decoder").get_weights(), weights[2], strict=True):
        np.testing.assert_array_equal(saved, second)
    assert not np.array_equal(weights[2][4], weights[4][4])


def with_frozen_stream():
    """A tiny model whose stream is frozen, as a pretrained backbone is. Each call gives it other weights."""
    model = zoo.create("cvs_c3d", widths=(2, 2, 2, 2), c3d_width=1, k=1)
    network = StreamModel.of(model).streams[0].network
    network.trainable = False
    network.weights[-1].assign(np.random.default_rng().random(network.weights[-1].shape))
    return model


def test_frozen_features_are_computed_once_and_dropped_when_no_run_uses_them(small_triplets, tmp_path, monkeypatch):
    model, records, passes = with_frozen_stream(), read_manifest(small_triplets), []
    views = features.views
    monkeypatch.setattr(features, "views", lambda *arguments: passes.append(1) or views(*arguments))
    options = MODELS["autocam"].presets["demo"].options
    for _ in range(2):
        objective = RankingObjective(model, records, tmp_path, **options)
    assert len(passes) == 2  # One for each split.
    before = set(tmp_path.glob("*/*.bin"))
    whole = (file := min(before)).read_bytes()
    file.write_bytes(whole[: len(whole) // 2 + 1])
    RankingObjective(model, records, tmp_path, **options)
    np.testing.assert_allclose(np.fromfile(file, np.float16), np.frombuffer(whole, np.float16), atol=0.01)

    other = with_frozen_stream()
    RankingObjective(other, records, tmp_path, **options)
    assert len(list(objective.examples(0))) == objective.size
    assert before < set(tmp_path.glob("*/*.bin"))
    del objective
    gc.collect()
    RankingObjective(other, records, tmp_path, **options)
    after = set(tmp_path.glob("*/*.bin"))
    assert len(after) == 2
    assert not before & after


def test_a_killed_run_leaves_no_claim_on_its_features(tmp_path):
    for name in "old.bin", "old.bin.0123.claim":
        (tmp_path / name).touch()
    remove_unclaimed(tmp_path, "*.bin")
    assert not list(tmp_path.glob("old*"))


def test_a_damaged_shard_is_named(small_triplets, tmp_path):
    records = shutil.copytree(small_triplets, tmp_path / "records")
    shard = sorted(records.glob("train-*"))[1]
    data = bytearray(shard.read_bytes())
    data[1000] ^= 1
    shard.write_bytes(data)
    with pytest.raises(InputError, match=f"{shard.name} is damaged"):
        train("cvs_c3d", records, tmp_path / "run", **TINY)


def test_records_of_the_wrong_kind_are_named(small_triplets, tmp_path):
    with pytest.raises(InputError, match=r"records\.json lists triplets records"):
        train("spherical_unet", small_triplets, tmp_path)


def test_two_devices_give_the_losses_of_one(plain, small_triplets, tmp_path):
    two_devices = (
        "import runpy, tensorflow as tf; cpu, = tf.config.list_physical_devices('CPU');"
        "tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2);"
        "runpy.run_module('zoo.train', run_name='__main__')"
    )
    result = run("-c", two_devices, *arguments(small_triplets, tmp_path), CUDA_VISIBLE_DEVICES="")
    assert "with 2 replicas" in result.stderr
    assert result.returncode == 0, result.stderr
    np.testing.assert_allclose(losses(tmp_path), losses(plain), rtol=1e-3)


def start_workers(words):
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        cluster = {"worker": [f"127.0.0.1:{listener.getsockname()[1]}" for listener in (first, second)]}
    configs = [json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}}) for index in range(2)]
    command = [sys.executable, "-m", "zoo.train", *words]
    return [
        subprocess.Popen(command, env=environment(TF_CONFIG=config), stderr=subprocess.PIPE, text=True)
        for config in configs
    ]


def test_two_workers_survive_a_kill_and_give_the_losses_of_one(plain, small_triplets, tmp_path):
    workers = start_workers(arguments(small_triplets, tmp_path))
    try:
        while not (tmp_path / "checkpoints" / "last.npz").exists():
            assert all(worker.poll() is None for worker in workers), [w.kill() or w.communicate() for w in workers]
            time.sleep(0.005)
        workers[1].kill()
        assert "--resume" in workers[0].communicate(timeout=300)[1]
        assert workers[0].returncode != 0
        workers += start_workers([*arguments(small_triplets, tmp_path), "--resume"])
        chief, other = (worker.communicate(timeout=300)[1] for worker in workers[2:])
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()
    assert "Resuming after epoch" in chief, chief
    assert "Wrote" in chief
    assert "Wrote" not in other
    np.testing.assert_allclose(losses(tmp_path), losses(plain), rtol=1e-3)
