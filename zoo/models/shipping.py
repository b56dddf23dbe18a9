"""The files of shipped weights. They hold what was trained here, and leave the rest of the backbone to the hub."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from pano360.errors import InputError
from pano360.support.outputs import PathLike, atomic_file
from zoo.models.backbones import dinov2, mobilenet
from zoo.models.deferred import keras, layers
from zoo.models.registry import Entry

BACKBONES: dict[str, Callable[[], keras.Model]] = {mobilenet.NAME: mobilenet.mobilenet, dinov2.NAME: dinov2.dinov2}
_IN_BACKBONE = re.compile(f"(?:^|/)(?P<backbone>{'|'.join(BACKBONES)})/(?P<place>.*)")


def pack(model: keras.Model, file: PathLike) -> None:
    """Write the weights of a model that has the shape of its `paper` preset. Tuned blocks are kept as float16."""
    pretrained, arrays = functools.cache(lambda backbone: _variables(BACKBONES[backbone]())), {}
    for key, variable in _variables(model).items():
        found = _IN_BACKBONE.search(key)
        if not found:
            arrays[key] = np.asarray(variable.numpy())
        elif not np.array_equal(variable.numpy(), pretrained(found["backbone"])[found["place"]].numpy()):
            arrays[key] = variable.numpy().astype(np.float16)
    with atomic_file(file) as partial:
        partial.write_bytes(safetensors.numpy.save(arrays))


def unpack(entry: Entry, file: Path, backbone_weights: PathLike | None = None) -> keras.Model:
    """The trained model."""
    # The file takes the place of every other source of weights but the backbone's.
    config = {key: None if key.endswith("_weights") else value for key, value in entry.config.items()}
    model = entry.build(config | {"backbone_weights": backbone_weights})
    try:
        arrays = safetensors.numpy.load_file(file)
        for key, variable in _variables(model).items():
            if key in arrays or not _IN_BACKBONE.search(key):
                variable.assign(arrays[key].astype(np.float32))
    except (KeyError, ValueError, safetensors.SafetensorError) as error:
        raise InputError(f"{file} is damaged ({error}). Install zoo360 again.") from error
    return model


def _variables(model: keras.Model) -> dict[str, keras.Variable]:
    """Every weight by its path, those that only the model's signatures use included."""
    found: dict[str, keras.Variable] = {}
    for layer in model.layers:
        for member in layer.extra_layers if isinstance(layer, layers.ModelSpec) else [layer]:
            named = _variables(member) if isinstance(member, keras.Model) else {v.name: v for v in member.weights}
            found |= {f"{member.name}/{key}": variable for key, variable in named.items()}
    return found
