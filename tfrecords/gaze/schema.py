"""A gaze record: one panorama, with the points looked at or a ready map, or both. docs/gaze-data.md has the format."""

from dataclasses import dataclass

import cv2
import numpy as np

from pano360.coordinates import rotation
from pano360.errors import InputError
from pano360.projection import rotate
from pano360.writing import encode_picture
from tfrecords.gaze.points import SIGMA, Points
from tfrecords.resizing import resized
from tfrecords.source import Record

KIND = "gaze"
STILLS, VIDEO = "stills", "video"
"""The parts of a folder of gaze records."""

Turn = tuple[float, float, float]
"""A camera's yaw, pitch and roll, as `pano360.projection.rotate` takes them."""
UPRIGHT = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Frame:
    """One gaze record. In its methods, `grid` is (height, width), and `turn` rotates the camera.

    Attributes:
        follows: The record before it is the same shot, one step earlier.
        image: The equirectangular picture, as JPEG.
        ready_map: The dataset's own map, as 16-bit PNG, or nothing.
    """

    source: str
    time: float
    follows: bool
    image: bytes
    points: Points
    ready_map: bytes = b""

    @classmethod
    def of(
        cls, source: str, time: float, follows: bool, image: np.ndarray, points: Points, heat: np.ndarray | None = None
    ) -> Frame:
        """A frame from RGB uint8 pixels and, if there is one, a map of any size with something above zero."""
        ready = b""
        if heat is not None:
            height, width = map(min, heat.shape[:2], image.shape[:2], strict=True)
            heat = resized(heat.astype(np.float32), (width, height))
            levels = np.rint(heat / heat.max() * 65535).astype(np.uint16)
            ready = encode_picture(levels, ".png")
        return cls(source, time, follows, encode_picture(image, ".jpg", 90), points, ready)

    def record(self) -> Record:
        return {
            "source": [self.source.encode(errors="surrogateescape")],
            "time": np.array([self.time], float),
            "follows": np.array([self.follows], int),
            "image": [self.image],
            "map": [self.ready_map],
            "points/yaw": self.points.yaw,
            "points/pitch": self.points.pitch,
            "points/time": self.points.time,
            "points/viewer": [viewer.encode() for viewer in self.points.viewer],
        }

    def picture(self, grid: tuple[int, int], turn: Turn = UPRIGHT) -> np.ndarray:
        """The panorama as RGB uint8."""
        return _rotated_and_resized(self._decoded(self.image, cv2.IMREAD_COLOR_RGB), grid, turn)

    def gaze(self, turn: Turn = UPRIGHT) -> Points:
        """The gaze points, in the panorama of a camera that is rotated by `turn`."""
        return self.points if turn == UPRIGHT else self.points.seen_by(rotation(*turn))

    def truth(self, grid: tuple[int, int], sigma: float = SIGMA, turn: Turn = UPRIGHT) -> np.ndarray:
        """The ground-truth map, with its peak at 1: from the points if there are any, and otherwise the ready one."""
        return self.gaze(turn).density(grid, sigma) if len(self.points) else self.ready(grid, turn)

    def ready(self, grid: tuple[int, int], turn: Turn = UPRIGHT) -> np.ndarray:
        """The dataset's own map, with its peak at 1. The frame must have one."""
        stored = self._decoded(self.ready_map, cv2.IMREAD_UNCHANGED)
        heat = _rotated_and_resized(stored.astype(np.float32), grid, turn)
        return heat / (heat.max() or 1)

    def _decoded(self, content: bytes, flags: int) -> np.ndarray:
        pixels = cv2.imdecode(np.frombuffer(content, np.uint8), flags) if content else None
        if pixels is None:
            raise InputError(f"The record of {self.source} at {self.time:g} s lacks a readable picture or map.")
        return pixels


def _rotated_and_resized(image: np.ndarray, grid: tuple[int, int], turn: Turn) -> np.ndarray:
    if turn != UPRIGHT:
        # Turning blurs, so it is done on a finer grid than the result's.
        if len(image) > 2 * grid[0]:
            image = resized(image, (2 * grid[1], 2 * grid[0]))
        image = rotate(image, *turn)
    return resized(image, grid[::-1])
