"""One fisheye lens, or two back to back: where a direction lies in their circles, and the text that names them.

The lenses are equidistant: the distance from a circle's centre is proportional to the angle from the lens's axis.
"""

import functools
import re
from dataclasses import astuple, dataclass, replace

import numpy as np

from pano360.coordinates import rotation
from pano360.coverage import OUTSIDE, Coverage
from pano360.layouts.halves import BACK, FRONT
from pano360.shapes import Size

Angles = tuple[float, float, float]
"""Yaw, pitch and roll in degrees, as `coordinates.rotation` takes them."""

_WIDEST_BLEND = 2.5
"""Degrees to each side of the seam. A wider blend would show more of each near thing twice."""
_FACINGS = {None: (0.0, 0.0, 0.0), "up": (0.0, 90.0, 0.0), "down": (0.0, -90.0, 0.0)}
_NUMBER = r"-?\d{1,3}(?:\.\d{1,8})?"
_NAME = re.compile(
    rf"(?P<dual>dual-)?fisheye(?:-(?P<fov>{_NUMBER}))?(?:-(?P<direction>up|down))?"
    rf"(?::circles=(?P<circles>{_NUMBER}(?:,{_NUMBER}){{3,7}}))?"
    rf"(?::back=(?P<back>{_NUMBER}(?:,{_NUMBER}){{2}}))?"
    rf"(?::facing=(?P<facing>{_NUMBER}(?:,{_NUMBER}){{2}}))?"
)


@dataclass(frozen=True)
class Circle:
    """A lens's image circle, in shares of the picture's width and height. In a stretched picture it is an ellipse."""

    x: float
    y: float
    radius_x: float
    radius_y: float

    @property
    def is_plausible(self) -> bool:
        return 0 < self.x < 1 and 0 < self.y < 1 and 0.05 < self.radius_x < 2 and 0.05 < self.radius_y < 2

    def moved(self, across: float, down: float) -> Circle:
        """This circle, moved by these shares of its radius."""
        return replace(self, x=self.x + across * self.radius_x, y=self.y + down * self.radius_y)

    def scaled(self, factor: float) -> Circle:
        return replace(self, radius_x=self.radius_x * factor, radius_y=self.radius_y * factor)


@dataclass(frozen=True)
class Fisheyes:
    """The lenses of a camera. Of two, the left circle looks back and the right one forward, as `v360` has them.

    Attributes:
        count: 1 or 2.
        fov: Degrees across a circle, or 0 if that is still to be found.
        circles: From left to right. Empty if they are still to be found.
        back: How the back lens is turned from looking exactly away from the front one.
        facing: Where the front lens looks.
    """

    count: int
    fov: float = 0.0
    circles: tuple[Circle, ...] = ()
    back: Angles = (0.0, 0.0, 0.0)
    facing: Angles = (0.0, 0.0, 0.0)

    @classmethod
    def parse(cls, name: str) -> Fisheyes | None:
        """The lenses with this name, or None if it names none."""
        match = _NAME.fullmatch(name)
        if not match:
            return None
        count = 2 if match["dual"] else 1
        fov = float(match["fov"] or 0)
        numbers = _numbers(match["circles"])
        if match["fov"] and not (180 if count == 2 else 60) <= fov <= 300:
            return None
        if (numbers and (len(numbers) != 4 * count or not fov)) or (match["back"] and (count == 1 or not fov)):
            return None
        circles = tuple(Circle(*numbers[start : start + 4]) for start in range(0, len(numbers), 4))
        if not all(circle.is_plausible for circle in circles):
            return None
        facing = _angles(match["facing"]) if match["facing"] else _FACINGS[match["direction"]]
        back = _angles(match["back"])
        return cls(count, fov, circles, back, facing) if max(abs(back[0]), abs(back[1])) < 45 else None

    @property
    def is_turned(self) -> bool:
        return any(self.facing)

    @property
    def projection(self) -> str:
        return "dual-fisheye" if self.count == 2 else "fisheye"

    @property
    def name(self) -> str:
        """The text that `parse` reads, with angles to a hundredth of a degree and shares to five places."""
        name = f"{self.projection}-{_text([self.fov], 2)}" if self.fov else self.projection
        if self.circles:
            name += f":circles={_text([share for circle in self.circles for share in astuple(circle)], 5)}"
        for key, angles in ("back", self.back), ("facing", self.facing):
            if any(round(angle, 2) for angle in angles):
                name += f":{key}={_text(list(angles), 2)}"
        return name

    @property
    def span(self) -> tuple[float, float]:
        """Degrees across and down the whole picture, at the scale of a circle's centre."""
        front = self.circles[-1]
        return self.fov / (2 * front.radius_x), self.fov / (2 * front.radius_y)

    @property
    def coverage(self) -> Coverage:
        """A range of yaw and pitch around what the lenses see. One lens leaves its corners black."""
        if self.count == 2:
            return Coverage()
        yaw, pitch, _ = self.facing
        reach = self.fov / 2
        bottom, top = max(pitch - reach, -90.0), min(pitch + reach, 90.0)
        if abs(pitch) > 45:
            return Coverage(bottom=bottom, top=top)
        return Coverage(yaw - reach, yaw + reach, bottom, top)

    @functools.cached_property
    def cameras(self) -> np.ndarray:
        """Matrices (2, 3, 3) from each lens's frame to the world's, indexed by `BACK` and `FRONT`."""
        front = rotation(*self.facing)
        return np.stack([front @ rotation(180, 0) @ rotation(*self.back), front])

    @functools.cached_property
    def seam_frame(self) -> np.ndarray:
        """The front lens's frame, turned so that the seam lies halfway between the two lenses' axes."""
        forward = self.cameras[FRONT, :, 2] - self.cameras[BACK, :, 2]
        right = np.cross(self.cameras[FRONT, :, 1], forward)
        frame = np.stack([right, np.cross(forward, right), forward], axis=1)
        return frame / np.linalg.norm(frame, axis=0)

    def locate(self, rays: np.ndarray, size: Size) -> tuple[np.ndarray, np.ndarray]:
        """Fractional columns and rows of rays (3, ...) in a picture of `size`, each in the lens that faces it."""
        if self.count == 2:
            is_front = self.front_share(rays) >= 0.5
            columns, rows = np.where(is_front, self.locate_in(FRONT, rays, size), self.locate_in(BACK, rays, size))
            return columns, rows
        x, y, radius = self.project(FRONT, rays)
        is_seen = (radius <= 1) & (x >= 0) & (x <= 1) & (y >= 0) & (y <= 1)
        columns, rows = self._to_pixels(FRONT, x, y, size)
        return columns, np.where(is_seen, rows, OUTSIDE)

    def locate_in(self, half: int, rays: np.ndarray, size: Size) -> tuple[np.ndarray, np.ndarray]:
        """Fractional columns and rows of rays (3, ...) in one lens's part of a picture of `size`."""
        x, y, _ = self.project(half, rays)
        return self._to_pixels(half, x, y, size)

    def front_share(self, rays: np.ndarray) -> np.ndarray:
        """The front lens's weight in the blend. It is not clipped, and runs past 0 and 1 away from the seam."""
        axis = self.seam_frame[:, 2]
        sine = np.einsum("i,i...->...", axis.astype(rays.dtype), rays) / np.sqrt((rays * rays).sum(axis=0))
        # The outer half of the overlap is left out: a lens is dark and soft at its rim.
        blend = min(max((self.fov - 180) / 4, 0.1), _WIDEST_BLEND)
        return 0.5 + sine * float(0.5 / np.sin(np.radians(blend)))

    def project(self, half: int, rays: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Where one lens shows rays (3, ...): shares across and down the picture, and the share of its radius."""
        right, up, forward = np.einsum("ij,i...->j...", self.cameras[half].astype(rays.dtype), rays)
        sideways = np.sqrt(right * right + up * up) + 1e-12
        radius = np.arctan2(sideways, forward) * float(2 / np.radians(self.fov))
        circle, scale = self._circle(half), radius / sideways
        return circle.x + circle.radius_x * scale * right, circle.y - circle.radius_y * scale * up, radius

    def unproject(self, half: int, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The unit rays (3, ...) that one lens shows at these shares across and down the picture."""
        circle = self._circle(half)
        right, up = (x - circle.x) / circle.radius_x, (circle.y - y) / circle.radius_y
        radius = np.hypot(right, up) + 1e-12
        angle = radius * np.radians(self.fov) / 2
        scale = np.sin(angle) / radius
        return np.einsum("ij,j...->i...", self.cameras[half], np.stack([scale * right, scale * up, np.cos(angle)]))

    def _circle(self, half: int) -> Circle:
        return self.circles[half if self.count == 2 else 0]

    def _to_pixels(self, half: int, x: np.ndarray, y: np.ndarray, size: Size) -> tuple[np.ndarray, np.ndarray]:
        """Shares of the picture as pixel positions, kept inside the lens's own part of it."""
        width, height = size
        first, last = 0, width - 1
        if self.count == 2:
            first, last = (width - width // 2, last) if half == FRONT else (first, width // 2 - 1)
        return np.clip(x * width - 0.5, first, last), np.clip(y * height - 0.5, 0, height - 1)


def _numbers(text: str | None) -> list[float]:
    return [float(number) for number in text.split(",")] if text else []


def _angles(text: str | None) -> Angles:
    yaw, pitch, roll = _numbers(text) or (0.0, 0.0, 0.0)
    return yaw, pitch, roll


def _text(numbers: list[float], places: int) -> str:
    # Adding zero turns a negative zero into a plain one.
    return ",".join(f"{round(number, places) + 0.0:.{places}f}".rstrip("0").rstrip(".") for number in numbers)
