"""The files of shipped weights. They hold what was trained here, and leave the backbone to the hub."""

import pkgutil
from pathlib import Path

import keras
import safetensors
import safetensors.numpy

from pano360.errors import InputError
from pano360.outputs import PathLike, whole_file
from zoo.entry import Entry
from zoo.models import mobilenet


def pack(model: keras.Model, file: PathLike) -> None:
    """Write the weights of a model that was built as in its `paper` preset."""
    arrays = {key: variable.numpy() for key, variable in _own_variables(model).items()}
    with whole_file(file) as partial:
        partial.write_bytes(safetensors.numpy.save(arrays))


def unpack(entry: Entry, file: Path, backbone_weights: PathLike | None = None) -> keras.Model:
    """The trained model."""
    # The file takes the place of every other source of weights but the backbone's.
    config = {key: None if key.endswith("_weights") else value for key, value in entry.presets["paper"].config.items()}
    model = pkgutil.resolve_name(entry.builder)(name=entry.name, **config | {"backbone_weights": backbone_weights})
    try:
        arrays = safetensors.numpy.load_file(file)
        for key, variable in _own_variables(model).items():
            variable.assign(arrays[key])
    except (KeyError, ValueError, safetensors.SafetensorError) as error:
        raise InputError(f"{file} is damaged ({error}). Install zoo360 again.") from error
    return model


def _own_variables(model: keras.Model) -> dict[str, keras.Variable]:
    found = {}
    for layer in model.layers:
        if not isinstance(layer, keras.Model):
            found |= {f"{layer.name}/{variable.name}": variable for variable in layer.weights}
        elif layer.name != mobilenet.NAME:
            found |= {f"{layer.name}/{key}": variable for key, variable in _own_variables(layer).items()}
    return found
