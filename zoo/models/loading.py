"""Trained models from a name, a run folder or a file."""

import os
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from pano360.errors import InputError
from zoo.models.registry import MODELS

if TYPE_CHECKING:
    import keras

ModelLike: TypeAlias = "str | os.PathLike[str] | keras.Model"
MODEL_FILE = "model.keras"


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
    if entry:
        raise InputError(
            f"{model} has no trained weights. Train it with `python -m zoo.train --model {model} --data DIR`, "
            f"then give its run folder, runs/{model}."
        )
    if path.is_dir():
        raise InputError(f"{path} holds no {MODEL_FILE}. If its training was cut short, use --resume.")
    raise InputError(f"{model} is not a run folder, a .keras file or a model ({', '.join(MODELS)}).")


def name_of(model: ModelLike) -> str:
    """What a model is called in exports and tables: the shipped name, the run folder's, or the file's."""
    if not isinstance(model, str | os.PathLike):
        return model.name
    file = Path(os.path.abspath(locate(model)))  # noqa: PTH100 (resolve() would rename a linked run)
    return file.parent.name if file.name == MODEL_FILE else file.stem


def load(model: ModelLike, backbone_weights: str | os.PathLike[str] | None = None) -> "keras.Model":
    """A trained model from a name with shipped weights, a run folder or a `.keras` file.

    Shipped weights lack their backbone, which comes from the folder `backbone_weights` or from the hub.
    """
    if not isinstance(model, str | os.PathLike):
        return model
    file = locate(model)
    if file.suffix != ".keras":
        from zoo.models.shipping import unpack

        return unpack(MODELS[str(model)], file, backbone_weights)
    import keras

    import layers  # noqa: F401 (registers the custom layers)

    try:
        return keras.models.load_model(file, compile=False)
    except (KeyError, OSError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(f"{file} cannot be loaded: {str(error).splitlines()[0][:300]}") from error
