"""The name under which a model is served by default. A shipped model and any other never share one.

Callers who ask for a name get its newest version. They would otherwise get another model without knowing it.
"""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pano360.errors import InputError
from pano360.support.command import log
from serving.folder import VARIABLES_PREFIX
from zoo.models.loading import ModelLike, is_shipped, load, name_of

if TYPE_CHECKING:
    import keras

TUNED_SUFFIX = "_tuned"
SHIPPED_FILE = "assets.extra/shipped_model"
"""In the export of a shipped model, it holds that model's name."""


def shipped_name(model: ModelLike) -> str | None:
    """Which shipped model this is, if any. A run folder or a file is never one."""
    if isinstance(model, str | os.PathLike):
        return str(model) if is_shipped(model) else None
    if not is_shipped(model.name):
        return None
    return model.name if _contents(model.get_weights()) == _contents(load(model.name).get_weights()) else None


def default_name(model: ModelLike, shipped: str | None) -> str:
    """The name of the shipped model, the run folder or the file, with a suffix if only a shipped model may have it."""
    name = shipped or name_of(model)
    if shipped is None and is_shipped(name):
        log.info("This is not the shipped %s, so it is exported as %s%s", name, name, TUNED_SUFFIX)
        return name + TUNED_SUFFIX
    return name


def mark_shipped(folder: Path, shipped: str) -> None:
    """Record in an export that it holds a shipped model."""
    (folder / SHIPPED_FILE).write_text(shipped, encoding="utf-8")


def check_succession(network: keras.Model, shipped: str | None, last: Path) -> None:
    """Refuse a shipped model as the next version of another model, and the reverse."""
    name, marked = last.parent.name, (last / SHIPPED_FILE).is_file()
    advice = f"Give another --name, or --name {name} to make this its next version all the same."
    if shipped is None and marked:
        raise InputError(f"{last} is a shipped model, and this is not. {advice}")
    if shipped is not None and not marked and not _holds_weights(last, network):
        raise InputError(f"{last} is not the shipped {shipped}, and may be a model of your own. {advice}")


def _holds_weights(folder: Path, network: keras.Model) -> bool:
    """Whether all of an export's variables are the network's. This tells for exports of 0.2.0, which have no mark."""
    import tensorflow as tf

    try:
        checkpoint = tf.train.load_checkpoint(str(folder / VARIABLES_PREFIX))
        dtypes = checkpoint.get_variable_to_dtype_map()
        saved = [checkpoint.get_tensor(key) for key, dtype in dtypes.items() if dtype.is_floating]
    except tf.errors.OpError, ValueError:
        return False
    return _contents(saved) <= _contents(network.get_weights())


def _contents(arrays: list[np.ndarray]) -> set[bytes]:
    return {array.tobytes() for array in arrays}
