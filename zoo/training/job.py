"""One training run, from its settings to `model.keras`."""

import contextlib
import dataclasses
import functools
import hashlib
import shutil
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pano360.errors import InputError
from pano360.support.command import log
from pano360.support.lock import sole_writer
from pano360.support.outputs import PathLike, atomic_file, check_folder
from pano360.support.progress import Callback, reporting
from tfrecords.manifest import FILE_NAME, read_manifest
from zoo.models.keras_settings import seeded_initializers, standard_keras
from zoo.models.loading import load
from zoo.models.presets import Preset
from zoo.models.registry import Entry, lookup
from zoo.models.tasks import SALIENCY
from zoo.training.request import new_settings, preset_of, resumed_settings
from zoo.training.run_folder import RunFolder, Settings, write_json
from zoo.training.trainee import build_sample, create_objective, entry_of_built, reloaded

if TYPE_CHECKING:
    import keras
    import tensorflow as tf

    from zoo.training.objectives.protocol import Objective


def train(
    model: str | keras.Model,
    data: PathLike | None = None,
    out: PathLike | None = None,
    *,
    preset: str | None = None,
    start: PathLike | None = None,
    resume: bool = False,
    cache: PathLike | None = None,
    progress: Callback | None = None,
    **changes: Any,
) -> Path:
    """Train a model, and return its run folder, which holds the best epoch as `model.keras`.

    Args:
        model: A registered name, a builder written `package.module:function`, or a built model, of which a copy trains.
        data: A folder of records. Without it the model learns a small generated sample.
        out: The run folder; `runs/MODEL` by default.
        preset: `paper` or `demo`.
        start: A trained model to fine-tune.
        resume: Go on with the run in `out`.
        cache: A folder that keeps frozen features between runs. By default they are removed at the end.
        progress: Called as `progress(stage, done, total)`. It cancels the run by raising.
        changes: Any of the preset's settings, such as `epochs=4`.
    """
    given = lookup(model) if isinstance(model, str) else entry_of_built(model)
    name = model if isinstance(model, str) else model.name
    strategy = functools.cache(_open_strategy)
    if given.spec is None:
        strategy()  # The model must be built to learn its task, and a strategy can be opened only before that.
    entry = given.completed()
    out = out or Path("runs", entry.name)
    check_folder(out)
    run = RunFolder(Path(out))
    if resume:
        settings = resumed_settings(entry, run.read_settings(), name, data, preset, start, changes)
    else:
        settings = new_settings(entry, name, data, preset, start, changes)
    run.check(resume)
    if cache is not None:
        if not resume and entry.spec and entry.spec.task == SALIENCY:
            raise InputError(
                "--cache has no effect on a saliency model, which turns every example at random. Leave it out."
            )
        check_folder(cache)
        settings = dataclasses.replace(settings, cache=str(Path(cache).resolve()))
    with reporting(progress), standard_keras(needs_tensorflow=True):
        _run(entry, settings, run, resume, strategy())
    if settings.data is None:
        log.warning("This model learned a small generated sample: it is only a demonstration. Give --data.")
    return run.path


def _open_strategy() -> tf.distribute.Strategy:
    with standard_keras(needs_tensorflow=True):
        from zoo.training.devices import open_strategy

        return open_strategy()


def _run(entry: Entry, settings: Settings, run: RunFolder, resume: bool, strategy: tf.distribute.Strategy) -> None:
    from tfrecords.reading import naming_damage
    from zoo.training.devices import is_chief
    from zoo.training.loop import fit

    assert entry.spec is not None
    task, preset = entry.spec.task, preset_of(entry, settings)
    cache = None if settings.cache is None else Path(settings.cache)
    chief = is_chief(strategy)
    records = None if settings.data is None else read_manifest(settings.data, task.records)
    # A saved model holds its own frozen weights, whatever has become of their source. Checkpoints do not.
    saved = resume and run.model.exists()
    with strategy.scope():
        model = _first_model(entry, preset, run.model if saved else settings.start)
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
                build_sample(task, scratch.sample)
            records = read_manifest(scratch.sample, task.records)
        stack.enter_context(naming_damage(records))
        features = scratch.cache if cache is None else cache if chief else cache / _worker_name(strategy)
        objective = create_objective(entry, model, records, features, **preset.options)
        try:
            history = fit(objective, preset.recipe, run, strategy, tuning=settings.start is not None and not saved)
        except BaseException:  # Divergence, a signal, or a callback that cancels.
            if chief and run.best.exists():
                _save_best(model, objective, run)
            raise
        if chief:
            _save_best(model, objective, run)
            write_json(run.history, history)
            if cache is None:
                shutil.rmtree(run.cache, ignore_errors=True)


def _first_model(entry: Entry, preset: Preset, start: PathLike | None) -> keras.Model:
    if start is not None:
        model = load(start, preset.config.get("backbone_weights"))
        if model.name != entry.name:
            raise InputError(f"{start} is a {model.name}, not a {entry.name}.")
        return model
    with seeded_initializers(preset.recipe.seed):
        model = entry.build(preset.config)
    if not model.trainable_weights:
        raise InputError(f"{entry.name} has no weights to train.")
    is_ours = (getattr(entry.builder, "__module__", None) or "").startswith("zoo.")
    return model if is_ours else reloaded(model)


def _frozen(model: keras.Model) -> str:
    """A hash of the weights that do not train, in any order. Checkpoints leave out those of frozen streams."""
    hashes = sorted(hashlib.sha256(weight.numpy().tobytes()).digest() for weight in model.non_trainable_weights)
    return hashlib.sha256(b"".join(hashes)).hexdigest()


def _worker_name(strategy: tf.distribute.Strategy) -> str:
    return f"{strategy.cluster_resolver.task_type}-{strategy.cluster_resolver.task_id}"


def _save_best(model: keras.Model, objective: Objective, run: RunFolder) -> None:
    from zoo.training import checkpoint

    history = checkpoint.restore(run.best, objective.network.variables)
    with atomic_file(run.model) as partial:
        model.save(partial)
    log.info("Wrote %s, from epoch %d", run.model, len(history))
