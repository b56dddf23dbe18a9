"""The settings of a training run, as data."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pano360.errors import InputError

OPTIMIZERS = ("sgd", "adam")


@dataclass(frozen=True)
class Recipe:
    """How any model is trained.

    Attributes:
        batch_size: Examples in one update, over all devices.
        halve_every: Epochs after which the learning rate halves; 0 keeps it.
        l2: The weight of the kernels' squared norm in the loss.
        micro_batch: The most examples that a device holds at once; gradients add up over the batch.
            0 is no limit.
        patience: Stop after this many epochs without a better validation score; 0 never stops early.
    """

    epochs: int
    batch_size: int
    learning_rate: float
    optimizer: str = "adam"
    momentum: float = 0.0
    halve_every: int = 0
    l2: float = 0.0
    micro_batch: int = 0
    patience: int = 0
    seed: int = 0
    mixed_precision: bool = False

    def __post_init__(self) -> None:
        if self.optimizer not in OPTIMIZERS:
            raise InputError(f"optimizer must be {' or '.join(OPTIMIZERS)}, not {self.optimizer!r}.")
        for name, value in dataclasses.asdict(self).items():
            if not isinstance(value, str) and not 0 <= value < math.inf:
                raise InputError(f"{name} must be zero or more, not {value}.")
        if not (self.epochs and self.batch_size and self.learning_rate):
            raise InputError("epochs, batch_size and learning_rate must be above zero.")
        if self.seed >= 2**32:
            raise InputError(f"seed must be below 2**32, not {self.seed}.")
        if self.momentum >= 1:
            raise InputError(f"momentum must be below 1, not {self.momentum}.")

    def rate(self, epoch: int) -> float:
        """The learning rate in an epoch, counted from 0."""
        return self.learning_rate / 2 ** (epoch // self.halve_every if self.halve_every else 0)


@dataclass(frozen=True)
class Preset:
    """A recipe, the arguments of the model's builder, and the options of the task's objective."""

    recipe: Recipe
    config: Mapping[str, Any] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)

    def settings(self) -> dict[str, Any]:
        """Every setting by name."""
        return {**dataclasses.asdict(self.recipe), **self.config, **self.options}

    def changed(self, changes: Mapping[str, Any]) -> Preset:
        """A copy with other settings. A value given as text is read as the type of the one it replaces."""
        settings = self.settings()
        for name, value in changes.items():
            if name not in settings:
                raise InputError(f"There is no setting {name!r}. This model has: {', '.join(settings)}.")
            settings[name] = _like(settings[name], value, name)
        recipe, config, options = (
            {name: settings[name] for name in names}
            for names in (dataclasses.asdict(self.recipe), self.config, self.options)
        )
        return Preset(Recipe(**recipe), config, options)


def _like(default: Any, value: Any, name: str) -> Any:
    try:
        if isinstance(default, tuple):
            items = value.split(",") if isinstance(value, str) else value
            return tuple(_like(default[0], item, name) for item in items)
        if not isinstance(value, str) or default is None:
            return value
        if isinstance(default, bool):
            return {"true": True, "false": False}[value.lower()]
        return type(default)(value)
    except KeyError, TypeError, ValueError:
        raise InputError(f"{name} takes a value like {default}, not {value!r}.") from None
