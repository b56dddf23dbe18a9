"""Trained models from a name, a run folder or a file."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import zipfile
from pathlib import Path

from pano360.errors import InputError
from zoo.models.deferred import keras
from zoo.models.keras_settings import seeded_initializers, standard_keras
from zoo.models.migration import migrated
from zoo.models.registry import MODELS, installed, lookup, model_names
from zoo.models.shipping import unpack
from zoo.models.spec import Spec, read_spec

type ModelLike = str | os.PathLike[str] | keras.Model
MODEL_FILE = "model.keras"


def is_shipped(model: object) -> bool:
    """Whether this is the name of a model that ships with trained weights."""
    return isinstance(model, str) and model in MODELS and MODELS[model].weights is not None


def locate(model: str | os.PathLike[str]) -> Path:
    """The file that holds a model's trained weights, found without importing TensorFlow."""
    entry = MODELS.get(model) if isinstance(model, str) else None
    if entry and entry.weights:
        return entry.weights
    path = Path(model)
    file = path / MODEL_FILE if path.is_dir() else path
    if file.is_file():
        if file.suffix != ".keras" or not zipfile.is_zipfile(file):
            raise InputError(f"{file} is not a whole .keras file.")
        return file
    if model in model_names():
        raise InputError(
            f"{model} has no trained weights. Train it with `python -m zoo.train --model {model} --data DIR`, "
            f"then give its run folder, runs/{model}."
        )
    if path.is_dir():
        raise InputError(f"{path} holds no {MODEL_FILE}. If its training was cut short, use --resume.")
    raise InputError(f"{model} is not a run folder, a .keras file or a model ({', '.join(model_names())}).")


def name_of(model: ModelLike) -> str:
    """What a model is called in exports and tables: the shipped name, the run folder's, or the file's."""
    if not isinstance(model, str | os.PathLike):
        return model.name
    file = Path(os.path.abspath(locate(model)))  # noqa: PTH100 (resolve() would rename a linked run)
    return file.parent.name if file.name == MODEL_FILE else file.stem


def load(model: ModelLike, backbone_weights: str | os.PathLike[str] | None = None) -> keras.Model:
    """A trained model with its spec, from a name with shipped weights, a run folder, a `.keras` file or a model.

    Shipped weights lack their backbone, which comes from the folder `backbone_weights` or from the hub.
    """
    file = locate(model) if isinstance(model, str | os.PathLike) else None
    with seeded_initializers(0), standard_keras():
        if file is None:
            return migrated(model)
        if is_shipped(model):
            return unpack(MODELS[str(model)], file, backbone_weights)
        return migrated(_read(file))


def stored_spec(model: str | os.PathLike[str]) -> Spec | None:
    """A stored model's spec, found without importing TensorFlow. None if it has to be loaded to tell."""
    return MODELS[str(model)].spec if is_shipped(model) else read_spec(locate(model))


def stored_digest(model: str | os.PathLike[str]) -> str:
    """A hash of a stored model's weights and settings, found without importing TensorFlow."""
    with locate(model).open("rb") as file:
        hashed = hashlib.file_digest(file, "sha256")
    if is_shipped(model):  # Its file holds only weights.
        hashed.update(repr(MODELS[str(model)].config).encode())
    return hashed.hexdigest()


def digest(model: keras.Model) -> str:
    """A hash of a model's weights and settings, without the numbers that Keras gives to names and objects."""
    hashed = hashlib.sha256()
    with contextlib.suppress(NotImplementedError, TypeError):  # A user's own layer may have no settings to give.
        hashed.update(re.sub(r'_\d+(?=")|, "shared_object_id": \d+', "", model.to_json()).encode())
    for weight in model.get_weights():
        hashed.update(weight.tobytes())
    return hashed.hexdigest()


def _read(file: Path) -> keras.Model:
    """Load a file in Keras's safe mode, in which it can name only classes that are already imported."""
    import layers  # noqa: F401 (registers the custom layers)

    try:
        with contextlib.suppress(TypeError):  # A class is unknown.
            return keras.models.load_model(file, compile=False)
        for name in installed():
            with contextlib.suppress(InputError):  # One broken package must not hide the layers of another.
                lookup(name)
        return keras.models.load_model(file, compile=False)
    except (KeyError, OSError, TypeError, ValueError, zipfile.BadZipFile) as error:
        if unknown := re.search(r"Could not locate (?:class|function) '(.*?)'", str(error)):
            raise InputError(
                f"{file} needs {unknown[1]}, which is not imported. Register it with "
                "keras.saving.register_keras_serializable, and install its package with a zoo360.models entry point."
            ) from error
        raise InputError(f"{file} cannot be loaded: {str(error).splitlines()[0][:300]}") from error
