"""How a sphere is laid out in a stored picture. NumPy only."""

import re
from dataclasses import dataclass

import numpy as np

from pano360.coordinates import rotation
from pano360.errors import InputError
from pano360.shapes import Size

LAYOUT_HELP = (
    "equirectangular, top-bottom, side-by-side, cubemap, eac, 180, or cropped-WxH in degrees; "
    "add -top-bottom or -side-by-side to the last four for stereo"
)
OUTSIDE = -8.0
"""The row given to a direction that the picture does not cover."""

CUBE_ORDER = "rludfb"
# Yaw, pitch and roll of the camera that sees each face of a 3x2 picture.
_FACES = {"r": (90, 0, 0), "l": (-90, 0, 0), "u": (0, 90, 0), "d": (0, -90, 0), "f": (0, 0, 0), "b": (180, 0, 0)}
_EAC_FACES = [(-90, 0, 0), (0, 0, 0), (90, 0, 0), (0, -90, 90), (180, 0, -90), (0, 90, 90)]
_NAME = re.compile(
    r"(?:equirectangular|(?P<eac>eac)|(?P<cube>cubemap)(?:-(?P<order>[rludfb]{6}))?|(?P<half>180)"
    r"|cropped-(?P<width>\d{1,3})x(?P<height>\d{1,3}))?(?:(?:^|-)(?P<stereo>top-bottom|side-by-side))?"
)


@dataclass(frozen=True)
class Coverage:
    """The part of the sphere that a picture shows: yaw from `left` to `right`, pitch from `bottom` to `top`."""

    left: float = -180.0
    right: float = 180.0
    bottom: float = -90.0
    top: float = 90.0

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.top - self.bottom

    @property
    def is_full(self) -> bool:
        return self.width >= 360 and self.height >= 180


@dataclass(frozen=True)
class Layout:
    """A projection ("equirectangular", "cubemap" or "eac") and its settings.

    Attributes:
        stereo: "mono", "top-bottom" or "side-by-side". The top or left picture is used.
        bounds: What an equirectangular picture spans, before the pose.
        pose: Yaw, pitch and roll of the camera that took the picture.
        order: A cube map's faces, row by row, as initials of right, left, up, down, front and back.
        padding: The margin around each cube face, as a share of its cell's width.
    """

    projection: str = "equirectangular"
    stereo: str = "mono"
    bounds: Coverage = Coverage()
    pose: tuple[float, float, float] = (0.0, 0.0, 0.0)
    order: str = CUBE_ORDER
    padding: float = 0.0

    @classmethod
    def parse(cls, name: str) -> "Layout":
        """The layout with this name."""
        match = _NAME.fullmatch(name.strip().lower())
        if match and match[0]:
            width, height = int(match["width"] or match["half"] or 360), int(match["height"] or 180)
            order = match["order"] or CUBE_ORDER
            if 0 < width <= 360 and 0 < height <= 180 and len(set(order)) == 6:
                projection = match["eac"] or match["cube"] or "equirectangular"
                bounds = Coverage(-width / 2, width / 2, -height / 2, height / 2)
                return cls(projection, match["stereo"] or "mono", bounds, order=order)
        raise InputError(f"{name!r} is not a layout. Use {LAYOUT_HELP}.")

    @property
    def name(self) -> str:
        """The name kept in plans. It leaves out what only a tag can say: pose, offsets and padding."""
        name = self.projection if self.order == CUBE_ORDER else f"{self.projection}-{self.order}"
        if not self.bounds.is_full:
            span = f"{max(1, round(self.bounds.width))}x{max(1, round(self.bounds.height))}"
            name = "180" if span == "180x180" else f"cropped-{span}"
        if self.stereo == "mono":
            return name
        return self.stereo if name == "equirectangular" else f"{name}-{self.stereo}"

    @property
    def eyes(self) -> Size:
        """How many pictures are stored across and down."""
        return 1 + (self.stereo == "side-by-side"), 1 + (self.stereo == "top-bottom")

    @property
    def is_plain(self) -> bool:
        """Whether an eye is already an upright, whole, equirectangular panorama."""
        return self.projection == "equirectangular" and self.bounds.is_full and not any(self.pose)

    @property
    def span(self) -> tuple[float, float]:
        """Degrees across and down one eye."""
        if self.projection == "equirectangular":
            return self.bounds.width, self.bounds.height
        return 270.0, 180.0

    @property
    def coverage(self) -> Coverage:
        """The bounds after the pose. For a tilted partial panorama they are approximate."""
        yaw, pitch, _ = self.pose
        left, right, bottom, top = self.bounds.left, self.bounds.right, self.bounds.bottom, self.bounds.top
        if self.bounds.width >= 360:
            return self.bounds
        return Coverage(left + yaw, right + yaw, max(bottom + pitch, -90.0), min(top + pitch, 90.0))

    def eye(self, picture: np.ndarray) -> np.ndarray:
        """The part of a stored picture that is used."""
        across, down = self.eyes
        return picture[: max(1, picture.shape[0] // down), : max(1, picture.shape[1] // across)]

    def locate(self, rays: np.ndarray, size: Size) -> tuple[np.ndarray, np.ndarray]:
        """Fractional columns and rows, in an eye of `size`, of rays (3, ...) of any length."""
        if any(self.pose):
            rays = np.einsum("ij,i...->j...", rotation(*self.pose).astype(rays.dtype), rays)
        if self.projection == "equirectangular":
            return self._locate_in_panorama(rays, *size)
        return self._locate_in_cube(rays, *size)

    def _locate_in_panorama(self, rays: np.ndarray, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
        (x, y, z), bounds = rays, self.bounds
        # Multiplying keeps float32 on NumPy's vectorised path, which `degrees` and `hypot` leave.
        yaw, pitch = np.arctan2(x, z) * (180 / np.pi), np.arctan2(y, np.sqrt(x * x + z * z)) * (180 / np.pi)
        column = (yaw - bounds.left) * (width / bounds.width) - 0.5
        row = (bounds.top - pitch) * (height / bounds.height) - 0.5
        if bounds.is_full:
            return column, row
        inside = (pitch >= bounds.bottom) & (pitch <= bounds.top)
        if bounds.width < 360:
            inside &= (yaw >= bounds.left) & (yaw <= bounds.right)
            column = np.clip(column, 0, width - 1)
        return column, np.where(inside, np.clip(row, 0, height - 1), OUTSIDE)

    def _locate_in_cube(self, rays: np.ndarray, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
        faces = _EAC_FACES if self.projection == "eac" else [_FACES[face] for face in self.order]
        cameras = np.rint(rotation(*np.transpose(faces))).astype(rays.dtype)
        face = np.argmax(np.einsum("fi,i...->...f", cameras[:, :, 2], rays), axis=-1)
        right, up, forward = np.einsum("...ij,i...->j...", cameras[face], rays)
        x, y = right / forward, -up / forward
        if self.projection == "eac":
            x, y = np.arctan(x) * (4 / np.pi), np.arctan(y) * (4 / np.pi)
        cell_width, cell_height = width / 3, height / 2
        x = (0.5 + x * (0.5 - self.padding)) * cell_width - 0.5
        y = (0.5 + y * (0.5 - self.padding)) * cell_height - 0.5
        # Neighbouring cells need not be neighbours on the sphere, so a sample stays inside its own.
        left, top = face % 3 * cell_width, face // 3 * cell_height
        column = np.clip(left + x, np.ceil(left), np.floor(left + cell_width) - 1)
        return column, np.clip(top + y, np.ceil(top), np.floor(top + cell_height) - 1)
