"""Where a saliency model takes in its last map."""

import math
from typing import Any

import keras

from layers.peak_normalization import PeakNormalization
from pano360.errors import InputError


@keras.saving.register_keras_serializable(package="zoo360")
class PreviousMap(PeakNormalization):
    """Normalises the previous map as `PeakNormalization` does, and stores with the model how old that map is.

    Args:
        step: Seconds from the previous map to the frame.
    """

    def __init__(self, step: float = 0.2, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not 0 < step < math.inf:
            raise InputError(f"step must be above zero seconds, not {step}.")
        self.step = float(step)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"step": self.step}
