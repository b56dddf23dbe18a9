"""The up direction in one picture: the model's votes, sharpened by the picture's vertical lines."""

from dataclasses import dataclass

import cv2
import numpy as np

from pano360.coordinates import angle_between, rotation
from pano360.source.tilt import UP, level_frame, turned
from zoo.inference.levelling.estimate import Estimate
from zoo.inference.levelling.lines import sharpened
from zoo.inference.levelling.settings import LevelSettings
from zoo.inference.levelling.votes import count_votes
from zoo.inference.predictor import Predictor

SIGNATURE = "up"
_GOLDEN_ANGLE = 137.5


@dataclass
class UpFinder:
    """Looks at pictures with a model that has the `up` signature.

    Each pass sees the sphere at another yaw, so that the backbone's bias to some yaws averages out.
    """

    predictor: Predictor
    settings: LevelSettings
    _passes: int = 0

    def look(self, panorama: np.ndarray, last: Estimate | None = None) -> Estimate:
        """The estimate for an RGB panorama of `lines.SIZE`. That of a frame shortly before, `last`, saves passes."""
        if last is not None and last.is_sure(self.settings):
            estimate = self._settled(panorama, last.up)
        else:
            estimate = self._either_way_up(panorama)
        return sharpened(estimate, panorama, self.settings) if estimate.is_sure(self.settings) else estimate

    def _either_way_up(self, panorama: np.ndarray) -> Estimate:
        """A ceiling can pass for a floor, so the first answer is tested on the sphere turned over."""
        first = self._settled(panorama, UP)
        check = self._vote(panorama, -first.up)
        if angle_between(check.up, first.up) < self.settings.significance * check.error:
            return first
        answers = first, self._settled(panorama, check.up)
        return min(answers, key=lambda each: each.error * (self.settings.upright_favour if each.up[1] < 0 else 1))

    def _settled(self, panorama: np.ndarray, guess: np.ndarray) -> Estimate:
        """The model is most exact on a sphere that is nearly level, so each pass starts from the last one's answer."""
        for _ in range(self.settings.most_passes):
            estimate = self._vote(panorama, guess)
            if angle_between(estimate.up, guess) < self.settings.settled:
                break
            guess = estimate.up
        return estimate

    def _vote(self, panorama: np.ndarray, guess: np.ndarray) -> Estimate:
        camera = level_frame(guess) @ rotation(self._passes * _GOLDEN_ANGLE, 0)
        self._passes += 1
        height, width, _ = self.predictor.signatures[SIGNATURE]["panorama"]
        small = cv2.resize(turned(panorama, camera), (width, height), interpolation=cv2.INTER_AREA)
        outputs = self.predictor.predict(SIGNATURE, panorama=small[None])
        return count_votes(outputs["votes"][0], outputs["weights"][0], self.settings).turned(camera)
