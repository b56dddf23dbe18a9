"""What training and the signatures need to know of any saliency model."""

import math
from dataclasses import dataclass
from typing import Any

import keras

import layers
from pano360.errors import InputError
from tfrecords.gaze.schema import VIDEO
from tfrecords.manifest import Manifest


@dataclass(frozen=True)
class SaliencyNetwork:
    """A saliency model, called in one way whether or not it takes a previous map.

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
    def of(cls, model: keras.Model) -> "SaliencyNetwork":
        inputs = {tensor.name: tensor for tensor in model.inputs}
        steps = [layer.step for layer in model.layers if isinstance(layer, layers.PreviousMap)]
        if len(steps) != ("previous" in inputs):
            raise InputError(f"{model.name} must take `previous` through one layers.PreviousMap, or not at all.")
        return cls(model, inputs["panorama"].shape[1:3], model.outputs[0].shape[1:3], steps[0] if steps else None)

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
        panorama = keras.ops.cast(panorama, "float32")
        inputs = panorama if self.step is None else {"panorama": panorama, "previous": previous}
        return keras.ops.cast(self.model(inputs, **keywords)["saliency"], "float32")
