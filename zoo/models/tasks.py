"""The two tasks. Training, export and search go by a model's task, never by its name."""

from collections.abc import Collection
from dataclasses import dataclass

from pano360.errors import InputError
from zoo.models.presets import Preset, Recipe


@dataclass(frozen=True, eq=False)
class Task:
    """A kind of model.

    Attributes:
        input: The name of the input that every model of this task takes.
        output: The name of the output that every one returns.
        records: The kind of records that train it.
        objective: The module of `zoo.training.objectives` that trains a model which names no other.
        preset: How a model with no presets of its own is trained.
    """

    name: str
    input: str
    output: str
    records: str
    objective: str
    preset: Preset

    def __repr__(self) -> str:
        return f"Task({self.name!r})"


RANKING_OPTIONS = {"alpha": 0.3, "loss": "triplet", "bad_crops": True}
GAZE_OPTIONS = {"sigma": 3.34, "tilt": 15.0, "unroll": 3, "teacher": 0.2, "spherical_loss": True}
_RECIPE = Recipe(epochs=8, batch_size=8, learning_rate=1e-3, halve_every=3)

VIEW_SCORING = Task("view scoring", "clip", "score", "triplets", "ranking", Preset(_RECIPE, {}, RANKING_OPTIONS))
SALIENCY = Task("saliency", "panorama", "saliency", "gaze", "gaze", Preset(_RECIPE, {}, GAZE_OPTIONS))
TASKS = {task.name: task for task in (VIEW_SCORING, SALIENCY)}


def task_with(inputs: Collection[str], model_name: str) -> Task:
    """The task of a model that has no spec, from the names of its inputs."""
    for task in TASKS.values():
        if task.input in inputs:
            return task
    raise InputError(
        f"{model_name} is not a zoo360 model: its inputs are {list(inputs)}. It must be a Functional model with an "
        'input named "clip", to score views, or "panorama", to predict saliency.'
    )
