"""The spec: what a model says of itself, in its `.keras` file, its export and the registry."""

from __future__ import annotations

import dataclasses
import enum
import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pano360.errors import InputError
from pano360.glimpses import CLIP_SIZE, PANORAMA_SIZE
from zoo.models.deferred import keras, layers
from zoo.models.tasks import SALIENCY, TASKS, VIEW_SCORING, Task

VERSION = 1
LAYER = "spec"
"""The name of the `layers.ModelSpec` that holds the spec in a model."""


class Search(enum.StrEnum):
    """How a view-scoring model finds the best view of a sphere."""

    GLIMPSES = "glimpses"
    """It only scores clips, so each of AutoCam's 198 glimpses is cut out and scored."""
    WINDOWS = "windows"
    """It has a score map, over which a window slides. That only approximates the scores of clips."""
    WHOLE = "whole"
    """Its own `search` and `candidates` signatures do the whole search."""


@dataclass(frozen=True)
class Spec:
    """All that generic code may know of a model.

    Attributes:
        size: Height and width of the panoramas that a job decodes for it.
        frames: How many frames of a segment it reads.
        step: Seconds from one saliency map to the next, if it remembers earlier frames.
        clip_size: Height and width of the views that it scores, if it scores views.
        search: How it finds the best view, if it scores views.
        subjects: Whether it has the `subjects` signature, which finds people, vehicles and animals.
        refresh: Its `video` signature is needed once in this many steps. If that is more than 1, its cheap `carry`
            signature serves for the others.
        up: Whether it has the `up` signature, by which tilted footage is levelled.
    """

    task: Task
    size: tuple[int, int]
    frames: int = 1
    step: float | None = None
    clip_size: tuple[int, int] | None = None
    search: Search | None = None
    subjects: bool = False
    refresh: int = 1
    up: bool = False

    @classmethod
    def view_scoring(cls, frames: int, search: Search, clip_size: tuple[int, int] = CLIP_SIZE[::-1]) -> Spec:
        return cls(VIEW_SCORING, PANORAMA_SIZE[::-1], frames, clip_size=clip_size, search=search)

    @classmethod
    def saliency(cls, size: tuple[int, int], step: float | None, refresh: int = 1) -> Spec:
        return cls(SALIENCY, size, step=step, refresh=refresh)

    def to_data(self) -> dict[str, Any]:
        """The spec as JSON data."""
        fields = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return {"version": VERSION, **fields, "task": self.task.name}

    @classmethod
    def from_data(cls, data: Mapping[str, Any], model_name: object) -> Spec:
        """The inverse of `to_data`."""
        try:
            fields: dict[str, Any] = {
                name: tuple(value) if isinstance(value, list) else value for name, value in data.items()
            }
            if (version := fields.pop("version")) != VERSION:
                raise ValueError(f"its version is {version}, and this zoo360 reads {VERSION}")
            fields["task"] = TASKS[fields["task"]]
            fields["search"] = fields["search"] and Search(fields["search"])
            return cls(**fields)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"The spec of {model_name} cannot be read: {error}. Upgrade zoo360.") from error


def with_spec(
    model: keras.Model,
    spec: Spec,
    signatures: Mapping[str, keras.Model] | None = None,
    parts: Mapping[str, Any] | None = None,
    name: str | None = None,
) -> keras.Model:
    """A model on the same layers that carries the spec, and returns its outputs by name.

    Args:
        signatures: The model's own graphs, which take the place of its task's usual ones. They are saved with it, as
            is any layer with weights that only they use. See `layers.saved_signatures`.
        parts: The names of the layers that training treats apart, by their role.
    """
    outputs = named_outputs(model, spec.task)
    spec = dataclasses.replace(spec, subjects="subjects" in (signatures or {}), up="up" in (signatures or {}))
    carrier = layers.ModelSpec.describing(model, spec.to_data(), parts or {}, signatures or {})
    outputs[spec.task.output] = carrier(outputs[spec.task.output])
    inputs = model.inputs[0] if len(model.inputs) == 1 else {tensor.name: tensor for tensor in model.inputs}
    return keras.Model(inputs, outputs, name=name or model.name)


def named_outputs(model: keras.Model, task: Task) -> dict[str, keras.KerasTensor]:
    """A model's outputs by name. A single one is its task's, whatever it is called."""
    if len(model.outputs) == 1:
        return {task.output: model.outputs[0]}
    if not isinstance(model.output, dict) or task.output not in model.output:
        raise InputError(f'{model.name} has several outputs, so it must return a dict that includes "{task.output}".')
    return dict(model.output)


def has_spec(model: keras.Model) -> bool:
    return any(isinstance(layer, layers.ModelSpec) and layer.name == LAYER for layer in model.layers)


def spec_of(model: keras.Model) -> Spec:
    """The spec of a model from `zoo.create` or `zoo.load`."""
    return Spec.from_data(model.get_layer(LAYER).spec, model.name)


def parts_of(model: keras.Model) -> dict[str, Any]:
    """The names of the layers that training treats apart, by their role."""
    return model.get_layer(LAYER).parts


def read_spec(file: Path) -> Spec | None:
    """The spec in a `.keras` file, read without TensorFlow. None if only loading the file can tell."""
    try:
        with zipfile.ZipFile(file) as archive:
            configs = [layer["config"] for layer in json.loads(archive.read("config.json"))["config"]["layers"]]
        data = next(config["spec"] for config in configs if config["name"] == LAYER)
    except KeyError, StopIteration, TypeError, ValueError, zipfile.BadZipFile:
        return None
    return Spec.from_data(data, file)
