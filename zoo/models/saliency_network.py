"""One way to call any saliency model, whether or not it takes a previous map."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from pano360.errors import InputError
from tfrecords.gaze.schema import VIDEO
from tfrecords.manifest import Manifest
from zoo.models.deferred import keras, ops
from zoo.models.spec import spec_of
from zoo.models.tasks import SALIENCY


@dataclass(frozen=True)
class SaliencyNetwork:
    """A saliency model with its sizes.

    Attributes:
        size: Height and width of its panoramas.
        grid: Height and width of its maps.
        step: Seconds from the previous map to the frame, or None if it takes no previous map.
    """

    model: keras.Model
    size: tuple[int, int]
    grid: tuple[int, int]
    step: float | None

    @classmethod
    def of(cls, model: keras.Model) -> SaliencyNetwork:
        spec = spec_of(model)
        if spec.task != SALIENCY:
            raise InputError(f"{model.name} is a {spec.task.name} model, and this needs a {SALIENCY.name} model.")
        takes_previous = len(model.inputs) > 1
        saliency = model.output["saliency"] if takes_previous else model(keras.Input((*spec.size, 3)))["saliency"]
        return cls(model, spec.size, saliency.shape[1:3], spec.step if takes_previous else None)

    def check_step(self, records: Manifest) -> None:
        """Refuse video records whose frames are not one of the model's steps apart."""
        step = records.settings["step"] if records.count(part=VIDEO) else None
        if self.step and step and not math.isclose(self.step, step, rel_tol=1e-3):
            raise InputError(
                f"{self.model.name} steps by {self.step:g} s, and the frames in {records.folder} are {step:g} s apart. "
                f"Build the records with --step {self.step:g}, or train with --set step={step:g}."
            )

    def __call__(self, panorama: Any, previous: Any, **keywords: Any) -> Any:
        """The maps (batch, h, w, 1) of panoramas of any dtype."""
        panorama = ops.cast(panorama, "float32")
        inputs = panorama if self.step is None else {"panorama": panorama, "previous": previous}
        return ops.cast(self.model(inputs, **keywords)["saliency"], "float32")
