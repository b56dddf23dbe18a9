"""The spec of a plain Functional model, from its inputs and outputs."""

from __future__ import annotations

from pano360.errors import InputError
from pano360.glimpses import CLIP_SIZE
from zoo.models.deferred import keras, layers
from zoo.models.spec import Search, Spec, named_outputs
from zoo.models.tasks import SALIENCY, VIEW_SCORING, task_with

# What a model that takes any size is given.
FRAMES = 4
PANORAMA_GRID = (128, 256)
STEP = 0.2
"""Seconds between the maps of a model that takes `previous`, unless a `layers.PreviousMap` gives another step."""


def default_spec(model: keras.Model) -> Spec:
    """Refuses a model whose inputs and outputs are not those of a task."""
    inputs = {tensor.name: tensor.shape for tensor in getattr(model, "inputs", None) or ()}
    task = task_with(inputs, model.name)
    shapes = inputs | {task.output: named_outputs(model, task)[task.output].shape}
    if task == VIEW_SCORING:
        _check_shapes(model.name, shapes, {"clip": ("frames", "H", "W", 3), "score": (1,)})
        _, frames, height, width, _ = shapes["clip"]
        return Spec.view_scoring(frames or FRAMES, Search.GLIMPSES, (height or CLIP_SIZE[1], width or CLIP_SIZE[0]))

    grid = ("h", "w", 1)
    _check_shapes(model.name, shapes, {SALIENCY.input: ("H", "W", 3), "previous": grid, "saliency": grid})
    _, height, width, _ = shapes["panorama"]
    size = (height or PANORAMA_GRID[0], width or PANORAMA_GRID[1])
    if "previous" not in inputs:
        return Spec.saliency(size, None)
    if None in shapes["previous"][1:] or shapes["previous"] != shapes["saliency"]:
        raise InputError(f"{model.name} must take previous in the fixed shape of its saliency, {shapes['saliency']}.")
    steps = (layer.step for layer in model.layers if isinstance(layer, layers.PreviousMap))
    return Spec.saliency(size, next(steps, STEP))


def _check_shapes(model_name: str, shapes: dict[str, tuple], expected: dict[str, tuple]) -> None:
    """`expected` gives shapes without the batch, in which only the rank and the channels are fixed."""
    for name, shape in shapes.items():
        if name not in expected:
            raise InputError(f"{model_name} has an input {name!r}, which no job would give it.")
        if shape[0] is not None or len(shape) != 1 + len(expected[name]) or shape[-1] != expected[name][-1]:
            wanted = ", ".join(map(str, expected[name]))
            raise InputError(f"The {name} of {model_name} must be (batch, {wanted}) for any batch, not {shape}.")
