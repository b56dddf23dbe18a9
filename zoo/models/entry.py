"""What the registry knows of a model."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from zoo.models.presets import Preset
from zoo.models.tasks import Task


@dataclass(frozen=True)
class Entry:
    """A model that can be created by name.

    Attributes:
        builder: `module:function`. It takes `name` and a preset's `config`, and returns an untrained model.
        presets: `paper`, for real data, and `demo`, for the generated sample.
        weights: The trained weights that ship in the package, if any.
    """

    name: str
    task: Task
    summary: str
    builder: str
    presets: Mapping[str, Preset]
    weights: Path | None = None
