"""The settings of a build of gaze records."""

import math
from dataclasses import dataclass

from pano360.errors import InputError
from pano360.layouts import Layout

FORMATS = {"csv": "point_files", "maps": "ready_maps", "sports360": "sports360", "salient360": "salient360"}
"""Each dataset layout, and the module that has its `recognises(source)` and `stimuli(source, options)`."""


@dataclass(frozen=True)
class GazeOptions:
    """How footage is sampled.

    Attributes:
        step: Seconds between the frames taken from a video.
        height: The most rows of a stored panorama. Smaller footage keeps its size.
        layout: How the footage is stored, if its tags and pictures do not say.
        frame_rate: Frames a second of a video that is stored as numbered pictures.
        most_frames: The most frames kept of one video, in short runs spread over it; None keeps all.
    """

    step: float = 0.2
    height: int = 512
    layout: str | None = None
    frame_rate: float = 25.0
    most_frames: int | None = None

    def __post_init__(self) -> None:
        if not 0.001 <= self.step < math.inf:
            raise InputError(f"step must be at least 0.001 seconds, not {self.step}.")
        if self.most_frames is not None and self.most_frames < 1:
            raise InputError(f"most_frames must be above zero, not {self.most_frames}.")
        if not (self.height > 0 and 0 < self.frame_rate < math.inf):
            raise InputError(f"height and frame_rate must be above zero, not {self.height} and {self.frame_rate}.")
        if self.layout is not None:
            Layout.parse(self.layout)
