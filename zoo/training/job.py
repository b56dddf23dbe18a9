"""One training run, from its settings to `model.keras`."""

import contextlib
import dataclasses
import shutil
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pano360.command import log
from pano360.errors import InputError
from pano360.outputs import PathLike, check_folder, whole_file
from tfrecords.manifest import FILE_NAME, read_manifest
from zoo.loading import load
from zoo.registry import create, lookup
from zoo.training.request import new_settings, preset_of, resumed_settings
from zoo.training.run_folder import RunFolder, Settings, write_json

if TYPE_CHECKING:
    import keras
    import tensorflow as tf

    from zoo.training.objective import Objective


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
        run.check_resumable()
    else:
        settings = new_settings(model, data, preset, start, changes)
        run.check_new()
    if cache is not None:
        check_folder(cache)
        settings = dataclasses.replace(settings, cache=str(Path(cache).resolve()))
    _run(settings, run)
    if settings.data is None:
        log.warning("This model learned a small generated sample: it is only a demonstration. Give --data.")
    return run.path


def _run(settings: Settings, run: RunFolder) -> None:
    import keras

    from tfrecords.reading import naming_damage
    from zoo.training.devices import is_chief, open_strategy
    from zoo.training.loop import Diverged, fit

    task, preset = lookup(settings.model).task, preset_of(settings)
    cache = None if settings.cache is None else Path(settings.cache)
    strategy = open_strategy()
    chief = is_chief(strategy)
    records = None if settings.data is None else read_manifest(settings.data, task.records)
    identity = records.identity if records else None
    if run.last.exists() and identity != settings.records:
        raise InputError(f"{settings.data} does not hold the records that {run.path} was trained on.")
    keras.utils.set_random_seed(preset.recipe.seed)
    with strategy.scope():
        if settings.start is None:
            model = create(settings.model, **preset.config)
        else:
            model = load(settings.start, preset.config.get("backbone_weights"))
    if model.name != settings.model:
        raise InputError(f"{settings.start} is a {model.name}, not a {settings.model}.")
    with contextlib.ExitStack() as stack:
        # Other workers keep their scratch files to themselves, so that the run folder has one writer.
        scratch = run if chief else RunFolder(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        if chief:
            run.write_settings(dataclasses.replace(settings, records=identity))
        if records is None:
            if not (scratch.sample / FILE_NAME).exists():
                log.info("No --data was given: generating a sample")
                task.part("sample:build_records")(scratch.sample)
            records = read_manifest(scratch.sample, task.records)
        stack.enter_context(naming_damage(records))
        features = scratch.cache if cache is None else cache if chief else cache / _worker_name(strategy)
        objective = task.part("objective:create")(model, records, features, **preset.options)
        try:
            history = fit(objective, preset.recipe, run, strategy)
        except (Diverged, KeyboardInterrupt):
            if chief and run.best.exists():
                _save_best(model, objective, run)
            raise
        if chief:
            _save_best(model, objective, run)
            write_json(run.history, history)
            if cache is None:
                shutil.rmtree(run.cache, ignore_errors=True)


def _worker_name(strategy: "tf.distribute.Strategy") -> str:
    return f"{strategy.cluster_resolver.task_type}-{strategy.cluster_resolver.task_id}"


def _save_best(model: "keras.Model", objective: "Objective", run: RunFolder) -> None:
    from zoo.training import checkpoint

    history = checkpoint.restore(run.best, objective.network.variables)
    with whole_file(run.model) as partial:
        model.save(partial)
    log.info("Wrote %s, from epoch %d", run.model, len(history))
