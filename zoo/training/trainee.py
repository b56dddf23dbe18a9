"""What is trained: a registered model, a user's builder, or a model that is already built."""

from __future__ import annotations

import dataclasses
import importlib
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pano360.errors import InputError
from tfrecords.manifest import Manifest
from zoo.models.deferred import keras
from zoo.models.loading import MODEL_FILE, load
from zoo.models.registry import MODELS, Entry
from zoo.models.spec import spec_of
from zoo.models.tasks import SALIENCY, Task

if TYPE_CHECKING:
    from zoo.training.objectives.protocol import Objective


def entry_of_built(model: keras.Model) -> Entry:
    """An entry that builds copies of a model. One made by `zoo.create` keeps its family's way of training."""
    if not isinstance(model, keras.Model):
        raise InputError(f"train takes a model's name or a Keras model, not {type(model).__name__}.")
    described = load(model)
    entry = Entry(model.name, lambda: reloaded(described), spec=spec_of(described))
    family = MODELS.get(model.name)
    if family is None or family.spec is None or family.spec.task != spec_of(described).task:
        return entry
    presets = {name: dataclasses.replace(preset, config={}) for name, preset in family.presets.items()}
    return dataclasses.replace(entry, presets=presets, objective=family.objective)


def reloaded(model: keras.Model) -> keras.Model:
    """A copy made by saving and loading, so that a model which cannot be loaded again is refused before it trains."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, MODEL_FILE)
        try:
            model.save(file)
            return load(file)
        except (InputError, NotImplementedError, TypeError) as error:
            reason = " ".join(str(error).replace(str(file), "Its file").split())[:400]
            raise InputError(f"{model.name} could not be used once it is trained. {reason}") from error


def create_objective(entry: Entry, model: keras.Model, records: Manifest, cache: Path, **options: Any) -> Objective:
    """The objective that a completed entry names. This imports TensorFlow."""
    module = importlib.import_module(f"zoo.training.objectives.{entry.objective}")
    return module.create(model, records, cache, **options)


def build_sample(task: Task, folder: Path) -> None:
    """Write the generated records on which a task's models are demonstrated."""
    from zoo.synthetic import gaze_records, triplet_records

    (gaze_records if task == SALIENCY else triplet_records).build_records(folder)
