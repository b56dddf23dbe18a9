"""One training run, from its settings to `model.keras`."""

import contextlib
import dataclasses
import hashlib
import shutil
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pano360.errors import InputError
from pano360.support.command import log
from pano360.support.lock import sole_writer
from pano360.support.outputs import PathLike, atomic_file, check_folder
from tfrecords.manifest import FILE_NAME, read_manifest
from zoo.models.loading import load
from zoo.models.presets import Preset
from zoo.models.registry import create, lookup
from zoo.training.request import new_settings, preset_of, resumed_settings
from zoo.training.run_folder import RunFolder, Settings, write_json

if TYPE_CHECKING:
    import keras
    import tensorflow as tf

    from zoo.training.objectives.protocol import Objective


def train(
    model: str,
    data: PathLike | None = None,
    out: PathLike | None = None,
    *,
    preset: str | None = None,
    start: PathLike | None = None,
    resume: bool = False,
    cache: PathLike | None = None,
    **changes: Any,
) -> Path:
    """Train a registered model, and return its run folder, which holds the best epoch as `model.keras`.

    Args:
        model: A name in the registry.
        data: A folder of records. Without it the model learns a small generated sample.
        out: The run folder; `runs/MODEL` by default.
        preset: `paper` or `demo`.
        start: A trained model to fine-tune.
        resume: Go on with the run in `out`.
        cache: A folder that keeps frozen features between runs. By default they are removed at the end.
        changes: Any of the preset's settings, such as `epochs=4`.
    """
    lookup(model)
    out = out or Path("runs", model)
    check_folder(out)
    run = RunFolder(Path(out))
    if resume:
        settings = resumed_settings(run.read_settings(), model, data, preset, start, changes)
    else:
        settings = new_settings(model, data, preset, start, changes)
    run.check(resume)
    if cache is not None:
        check_folder(cache)
        settings = dataclasses.replace(settings, cache=str(Path(cache).resolve()))
    _run(settings, run, resume)
    if settings.data is None:
        log.warning("This model learned a small generated sample: it is only a demonstration. Give --data.")
    return run.path


def _run(settings: Settings, run: RunFolder, resume: bool) -> None:
    from tfrecords.reading import naming_damage
    from zoo.training.devices import is_chief, open_strategy
    from zoo.training.loop import Diverged, fit

    task, preset = lookup(settings.model).task, preset_of(settings)
    cache = None if settings.cache is None else Path(settings.cache)
    strategy = open_strategy()
    chief = is_chief(strategy)
    records = None if settings.data is None else read_manifest(settings.data, task.records)
    # A saved model holds its own frozen weights, whatever has become of their source. Checkpoints do not.
    saved = resume and run.model.exists()
    with strategy.scope():
        model = _first_model(settings, preset, run.model if saved else settings.start)
    frozen = settings.frozen if saved else _frozen(model)
    current = dataclasses.replace(settings, records=records.identity if records else None, frozen=frozen)
    if run.last.exists():
        run.check_unchanged(settings, current)
    with contextlib.ExitStack() as stack:
        # Other workers keep their scratch files to themselves, so that the run folder has one writer.
        scratch = run if chief else RunFolder(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        if chief:
            stack.enter_context(sole_writer(run.path))
            run.check(resume)  # Another run may have ended here while the model was built.
            run.write_settings(current)
        if records is None:
            if not (scratch.sample / FILE_NAME).exists():
                log.info("No --data was given: generating a sample")
                task.part("sample:build_records")(scratch.sample)
            records = read_manifest(scratch.sample, task.records)
        stack.enter_context(naming_damage(records))
        features = scratch.cache if cache is None else cache if chief else cache / _worker_name(strategy)
        objective = task.part("objective:create")(model, records, features, **preset.options)
        try:
            history = fit(objective, preset.recipe, run, strategy, tuning=settings.start is not None and not saved)
        except (Diverged, KeyboardInterrupt, SystemExit):
            if chief and run.best.exists():
                _save_best(model, objective, run)
            raise
        if chief:
            _save_best(model, objective, run)
            write_json(run.history, history)
            if cache is None:
                shutil.rmtree(run.cache, ignore_errors=True)


def _first_model(settings: Settings, preset: Preset, start: PathLike | None) -> "keras.Model":
    import keras

    keras.utils.set_random_seed(preset.recipe.seed)
    if start is None:
        return create(settings.model, **preset.config)
    model = load(start, preset.config.get("backbone_weights"))
    if model.name != settings.model:
        raise InputError(f"{start} is a {model.name}, not a {settings.model}.")
    return model


def _frozen(model: "keras.Model") -> str:
    """A hash of the weights that do not train, in any order. Checkpoints leave out those of frozen streams."""
    hashes = sorted(hashlib.sha256(weight.numpy().tobytes()).digest() for weight in model.non_trainable_weights)
    return hashlib.sha256(b"".join(hashes)).hexdigest()


def _worker_name(strategy: "tf.distribute.Strategy") -> str:
    return f"{strategy.cluster_resolver.task_type}-{strategy.cluster_resolver.task_id}"


def _save_best(model: "keras.Model", objective: "Objective", run: RunFolder) -> None:
    from zoo.training import checkpoint

    history = checkpoint.restore(run.best, objective.network.variables)
    with atomic_file(run.model) as partial:
        model.save(partial)
    log.info("Wrote %s, from epoch %d", run.model, len(history))
