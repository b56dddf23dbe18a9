"""What the closer look finds in one second of video."""

import enum
from dataclasses import dataclass

import numpy as np


class Kind(enum.IntEnum):
    PLACE = 0
    """Whatever draws the eye and is none of the others, such as a landmark."""
    PERSON = 1
    OTHER = 2
    """A vehicle or an animal."""


@dataclass(frozen=True)
class Detections:
    """The n subjects and places in one frame. Angles are degrees of arc.

    Attributes:
        directions: Unit vectors (n, 3) to each one's head, or centre.
        kinds: Each one's `Kind`.
        radii: Of the disc that should be wholly in frame.
        bodies: The width and height (n, 2) of each one's box. They are 0 for a place.
        gaze: The density of gaze around each, which compares between frames.
        appearances: Unit vectors (n, any), whose dot product is high for the same subject.
    """

    directions: np.ndarray
    kinds: np.ndarray
    radii: np.ndarray
    bodies: np.ndarray
    gaze: np.ndarray
    appearances: np.ndarray


@dataclass(frozen=True)
class Look(Detections):
    """The detections in the middle frame of about a second, and how they and the camera move during it.

    Attributes:
        times: Of the m frames, from `start` up to `end`.
        trails: Each detection's direction (n, m, 3) in each frame, by optical flow.
        motion: How much each detection moves of itself, from 0 to 1.
        rotations: The matrices (m, 3, 3) that take a fixed thing's direction in the middle frame to that in each frame.
        heading: The direction in which the camera travels. Its length is from 0, if it stands still, to about 1.
        disturbance: The change that no motion explains, as in a fade or a dissolve, over the picture's contrast.
    """

    start: float
    end: float
    times: np.ndarray
    trails: np.ndarray
    motion: np.ndarray
    rotations: np.ndarray
    heading: np.ndarray
    disturbance: float

    @property
    def time(self) -> float:
        """Of the frame that the model saw."""
        return float(self.times[len(self.times) // 2])

    @property
    def tumble(self) -> float:
        """Degrees a second by which the camera tilts or rolls."""
        first_up, last_up = self.rotations[[0, -1], :, 1]
        return float(np.degrees(np.arccos(np.clip(first_up @ last_up, -1, 1)))) / (self.end - self.start)
