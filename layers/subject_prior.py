"""The prior for eye level, for a model that knows where its subjects are."""

from typing import Any

import keras
from keras import ops

from layers.constants import Tensor
from layers.eye_level import EquatorPrior, eye_level
from pano360.coordinates import grid_angles
from pano360.errors import InputError


@keras.saving.register_keras_serializable(package="zoo360")
class SubjectPrior(EquatorPrior):
    """An `EquatorPrior` that weighs all of a subject by the height of its head, and more gently than scenery.

    So it can choose between subjects, and never favours a body over its own head.

    Args:
        spread: Of the prior for scenery, in degrees. See `EquatorPrior`, as for `exponent`.
        subject_spread: The same for subjects.

    Shapes: `maps` (batch, H, W, 1), and `subjects` (batch, H, W, 2) -> as the maps. For each cell, `subjects` has the
    chance that it belongs to a subject, and the degrees by which that subject's head lies above it.
    """

    def __init__(self, spread: float, subject_spread: float, exponent: float = 1.0, **kwargs: Any) -> None:
        super().__init__(spread, exponent, **kwargs)
        if not subject_spread >= spread:
            raise InputError(f"subject_spread must be at least spread, {spread}, not {subject_spread}.")
        self.subject_spread = float(subject_spread)

    def build(self, maps_shape: tuple, subjects_shape: tuple) -> None:  # type: ignore[override]
        super().build(maps_shape)

    def call(self, maps: Tensor, subjects: Tensor) -> Tensor:  # type: ignore[override]
        pitch = grid_angles(maps.shape[1], 1)[1][..., None].astype("float32")
        chance, rise = ops.split(ops.cast(subjects, "float32"), 2, axis=-1)
        lift = eye_level(rise + pitch, self.subject_spread) / eye_level(pitch, self.spread)
        # A geometric blend keeps a slight chance from lifting the poles, where the two priors differ most.
        return super().call(maps) * ops.cast(ops.power(lift, chance), maps.dtype)

    def compute_output_shape(self, maps_shape: tuple, subjects_shape: tuple) -> tuple:  # type: ignore[override]
        return maps_shape

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"subject_spread": self.subject_spread}
