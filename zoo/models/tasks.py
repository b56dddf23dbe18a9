"""The two tasks. Training, export and search go by a model's task, never by its name."""

import pkgutil
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pano360.errors import InputError

if TYPE_CHECKING:
    import keras


@dataclass(frozen=True)
class Task:
    """A kind of model, and the package that knows how to train and call it.

    Attributes:
        input: The name of the input by which a model of this task is known.
        records: The kind of records that train it.
        package: Holds `objective.create`, `sample.build_records` and `signatures.signatures`.
    """

    name: str
    input: str
    records: str
    parts: tuple[str, str, str]

    def part(self, reference: str) -> Any:
        """Import `module:name` from the task's package. This is what first imports TensorFlow."""
        part, name = reference.split(":")
        return pkgutil.resolve_name(f"zoo.{self.parts[['objective', 'sample', 'signatures'].index(part)]}:{name}")


VIEW_SCORING = Task(
    "view scoring",
    "clip",
    "triplets",
    ("training.objectives.ranking", "synthetic.triplet_records", "inference.view_signatures"),
)
SALIENCY = Task(
    "saliency",
    "panorama",
    "gaze",
    ("training.objectives.gaze", "synthetic.gaze_records", "inference.saliency_signatures"),
)


def task_of(model: "keras.Model") -> Task:
    """The task of a loaded model."""
    return task_with([tensor.name for tensor in getattr(model, "inputs", [])], model.name)


def task_with(inputs: list[str], model_name: str) -> Task:
    """The task of a model, local or served, with these inputs."""
    for task in (VIEW_SCORING, SALIENCY):
        if task.input in inputs:
            return task
    raise InputError(f"{model_name} is not a zoo360 model: its inputs {inputs} include no clip or panorama.")
