"""The models by name: ours, those that a program registers, and those of installed packages."""

from __future__ import annotations

import annotationlib
import dataclasses
import importlib.metadata
import inspect
import pkgutil
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pano360.errors import InputError
from zoo.models.deferred import keras
from zoo.models.keras_settings import seeded_initializers, standard_keras
from zoo.models.migration import migrated
from zoo.models.presets import Preset
from zoo.models.spec import Spec, spec_of

ENTRY_POINTS = "zoo360.models"
SHIPPED_WEIGHTS = Path(__file__).parents[1] / "weights"

Builder = Callable[..., Any]


@dataclass(frozen=True)
class Entry:
    """A model that can be created by name. See `register` for the fields."""

    name: str
    builder: Builder
    summary: str = ""
    spec: Spec | None = None
    presets: Mapping[str, Preset] = dataclasses.field(default_factory=dict)
    objective: str | None = None
    weights: Path | None = None

    @property
    def config(self) -> Mapping[str, Any]:
        """The builder's arguments: those of the `paper` preset, or else its own defaults that text can spell."""
        if self.presets:
            return self.presets["paper"].config
        parameters = call_signature(self.builder).parameters.values()
        return {each.name: each.default for each in parameters if each.name != "name" and _is_plain(each.default)}

    def build(self, config: Mapping[str, Any]) -> keras.Model:
        """An untrained model with its spec."""
        signature = call_signature(self.builder)
        arguments = {"name": self.name, **config} if "name" in signature.parameters else config
        try:
            signature.bind(**arguments)
        except TypeError as error:
            raise InputError(f"The builder of {self.name} needs a default for each argument: {error}.") from None
        with standard_keras():
            model = self.builder(**arguments)
            if not isinstance(model, keras.Model):
                raise InputError(f"The builder of {self.name} returned {type(model).__name__}, not a Keras model.")
            model = migrated(model)
        model.name = self.name
        return model

    def completed(self) -> Entry:
        """The entry with a spec, presets and an objective. If it has no spec, the model is built to find it."""
        with seeded_initializers(0):
            spec = self.spec or spec_of(self.build(self.config))
        default = dataclasses.replace(spec.task.preset, config=self.config)
        presets = {"paper": default, "demo": self.presets.get("paper", default), **self.presets}
        return dataclasses.replace(self, spec=spec, presets=presets, objective=self.objective or spec.task.objective)


MODELS: dict[str, Entry] = {}


def register(
    name: str,
    builder: Builder,
    summary: str = "",
    *,
    spec: Spec | None = None,
    presets: Mapping[str, Preset] | None = None,
    objective: str | None = None,
    weights: Path | None = None,
) -> None:
    """Make a model known by name to `create`, `train` and the commands of this process.

    Args:
        builder: Returns an untrained Functional model with a task's inputs and outputs. Its keyword arguments are the
            model's settings. If one is called `name`, it is given the model's name.
        summary: One line for the list of models.
        spec: That of the model as its `paper` preset builds it. With it, the task is known without TensorFlow.
        presets: `paper`, for real data, and `demo`, for the generated sample. By default both are the task's.
        objective: The module of `zoo.training.objectives` that trains it, if not the task's usual one.
        weights: The file of trained weights that ships with it.
    """
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w.-]*", name, re.ASCII):
        raise InputError(f"{name!r} cannot name a model. Use letters, digits, '_', '.' and '-'.")
    if not callable(builder):
        raise InputError(f"The builder of {name} must be a function that returns a Keras model.")
    if presets and "paper" not in presets:
        raise InputError(f"The presets of {name} must include one called paper, which is used with real data.")
    # A notebook registers the same function again each time that its cell is run.
    if name in MODELS and _origin(MODELS[name].builder) != _origin(builder):
        raise InputError(f"There is already a model {name!r}. Register yours under another name.")
    MODELS[name] = Entry(name, builder, summary, spec, presets or {}, objective, weights)


def installed() -> dict[str, importlib.metadata.EntryPoint]:
    """The models that installed packages offer. Listing them imports none."""
    return {point.name: point for point in importlib.metadata.entry_points(group=ENTRY_POINTS)}


def model_names() -> list[str]:
    return list(dict.fromkeys([*MODELS, *installed()]))


def lookup(name: str) -> Entry:
    """The entry of a registered or installed model, or of a builder written `package.module:function`.

    The last two import code, so `name` must come from the user and never from a file.
    """
    if name in MODELS:
        return MODELS[name]
    if ":" in name:
        return Entry(name.rpartition(":")[2], _import_builder(name))
    point = installed().get(name)
    if point is None:
        raise InputError(
            f"There is no model {name!r}. The models are: {', '.join(model_names())}. "
            "A builder of your own is written package.module:function."
        )
    builder = _import_builder(f"{point.module}:{point.attr}")
    if name not in MODELS:  # Its module may have registered it, with presets.
        register(name, builder)
    return MODELS[name]


def create(name: str, **config: Any) -> keras.Model:
    """An untrained model, as in its `paper` preset except for `config`. A pretrained backbone is loaded."""
    entry = lookup(name)
    if unknown := config.keys() - entry.config.keys():
        raise InputError(f"{name} has no setting {min(unknown)!r}. It has: {', '.join(entry.config) or 'none'}.")
    return entry.build({**entry.config, **config})


def _import_builder(reference: str) -> Builder:
    try:
        builder = pkgutil.resolve_name(reference)
    except (AttributeError, ImportError, ValueError) as error:
        raise InputError(f"The builder {reference} cannot be imported: {error}.") from error
    if not callable(builder):
        raise InputError(f"{reference} is not a function that returns a Keras model.")
    return builder


def call_signature(function: Callable[..., Any]) -> inspect.Signature:
    """A function's signature with its annotations unevaluated, since they may name what is not imported yet."""
    return inspect.signature(function, annotation_format=annotationlib.Format.STRING)


def _is_plain(value: object) -> bool:
    if isinstance(value, tuple):
        return bool(value) and all(map(_is_plain, value))
    return value is None or isinstance(value, int | float | str)


def _origin(builder: Builder) -> tuple[object, object]:
    return getattr(builder, "__module__", None), getattr(builder, "__qualname__", builder)
