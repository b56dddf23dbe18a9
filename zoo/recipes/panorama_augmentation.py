"""Makes many labelled panoramas out of a few, all with a level horizon."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from pano360.coordinates import grid_angles, rotation
from pano360.source.tilt import turned

Labelled = tuple[np.ndarray, np.ndarray]
"""An RGB uint8 panorama, and its float32 map on a grid of any size."""


@dataclass(frozen=True)
class PanoramaAugmentation:
    """Random changes to a panorama and its map. A spread is the deviation of a factor's logarithm.

    Attributes:
        stretch: The spread of the scene's scale along two level axes, as in HorizonNet (Sun et al., CVPR 2019).
        exposure: The spread of the gamma.
        tint: The spread of each channel's own gamma.
        saturation: The spread of the colours' distance from grey.
        splice: How often half of the yaws come from a second panorama.
        fade: The degrees of yaw over which the two halves are cross-faded.
    """

    stretch: float = 0.35
    exposure: float = 0.25
    tint: float = 0.08
    saturation: float = 0.3
    splice: float = 0.5
    fade: float = 20.0

    def __call__(self, first: Labelled, others: Sequence[Labelled], random: np.random.Generator) -> Labelled:
        """A variant of `first`, perhaps spliced with one of `others`."""
        picture, heat = self._changed(first, random)
        if random.random() < self.splice:
            other_picture, other_heat = self._changed(others[int(random.integers(len(others)))], random)
            picture = picture + self._far_half(picture)[..., None] * (other_picture - picture)
            heat = heat + self._far_half(heat) * (other_heat - heat)
        return np.rint(picture.clip(0, 255)).astype(np.uint8), heat

    def _changed(self, labelled: Labelled, random: np.random.Generator) -> Labelled:
        """Turned, stretched, mirrored half of the time, and graded. The picture is float32."""
        across, along = random.lognormal(0, self.stretch, 2)
        before, after = (rotation(yaw, 0) for yaw in random.uniform(-180, 180, 2))
        warp = before @ np.diag([across * random.choice([-1, 1]), 1, along]) @ after
        picture, heat = (turned(image, warp) for image in labelled)
        gamma = random.lognormal(0, self.exposure) * random.lognormal(0, self.tint, 3)
        levels = 255 * np.linspace(0, 1, 256)[:, None, None] ** gamma
        graded = cv2.LUT(picture, levels.astype(np.float32))
        grey = cv2.cvtColor(graded, cv2.COLOR_RGB2GRAY)[..., None]
        return grey + random.lognormal(0, self.saturation) * (graded - grey), heat

    def _far_half(self, image: np.ndarray) -> np.ndarray:
        """For each column, 1 behind the viewer and 0 in front."""
        yaw, _ = grid_angles(1, image.shape[1])
        return np.clip((np.abs(yaw) - 90) / self.fade + 0.5, 0, 1).astype(np.float32)
