"""The models by name. Listing them does not import TensorFlow."""

import pkgutil
from typing import TYPE_CHECKING, Any

from pano360.errors import InputError
from zoo.models import gaze_presets as gaze_presets
from zoo.models import lite_presets as lite_presets
from zoo.models import view_presets as view_presets
from zoo.models.entry import Entry

if TYPE_CHECKING:
    import keras

MODELS: dict[str, Entry] = {
    entry.name: entry for entry in (*lite_presets.ENTRIES, *view_presets.ENTRIES, *gaze_presets.ENTRIES)
}


def lookup(name: str) -> Entry:
    """The entry of a model."""
    if name not in MODELS:
        raise InputError(f"There is no model {name!r}. The models are: {', '.join(MODELS)}.")
    return MODELS[name]


def create(name: str, **config: Any) -> "keras.Model":
    """An untrained model, as in its `paper` preset except for `config`. A pretrained backbone is loaded."""
    entry = lookup(name)
    defaults = entry.presets["paper"].config
    if unknown := config.keys() - defaults.keys():
        raise InputError(f"{name} has no setting {min(unknown)!r}. It has: {', '.join(defaults)}.")
    return pkgutil.resolve_name(entry.builder)(name=name, **{**defaults, **config})
