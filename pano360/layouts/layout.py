"""How a sphere is laid out in a stored picture. NumPy only."""

import re
from dataclasses import dataclass, replace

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
    r"|cropped-(?P<width>\d{1,3})x(?P<height>\d{1,3}))?(?:(?:^|(?<=.)-)(?P<stereo>top-bottom|side-by-side))?"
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
        turned_poles: Whether a cube map's up and down faces are turned by half a turn from `v360`'s, as the
            Spherical Video specification has them.
        padding: The margin around each cube face, or each row of EAC, as shares of an eye's width and height.
    """

    projection: str = "equirectangular"
    stereo: str = "mono"
    bounds: Coverage = Coverage()
    pose: tuple[float, float, float] = (0.0, 0.0, 0.0)
    order: str = CUBE_ORDER
    turned_poles: bool = False
    padding: tuple[float, float] = (0.0, 0.0)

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
        """The name kept in plans. It leaves out what is read from the file again: pose, offsets and padding."""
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

    def fitted(self, size: Size) -> "Layout":
        """This layout for a stored picture of `size`. EAC has two pixels of padding, however large it is."""
        if self.projection != "eac":
            return self
        return replace(self, padding=(2 * self.eyes[0] / size[0], 2 * self.eyes[1] / size[1]))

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
        if bounds.width < 360:
            # A cropped area may run across the seam.
            start = (bounds.left + bounds.right) / 2 - 180
            yaw = (yaw - start) % 360 + start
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
        is_eac = self.projection == "eac"
        faces = np.array(_EAC_FACES if is_eac else [_FACES[face] for face in self.order])
        faces[faces[:, 1] != 0, 2] += 180 * self.turned_poles
        cameras = np.rint(rotation(*faces.T)).astype(rays.dtype)
        face = np.argmax(np.einsum("fi,i...->...f", cameras[:, :, 2], rays), axis=-1)
        right, up, forward = np.einsum("...ij,i...->j...", cameras[face], rays)
        x, y, across, down = right / forward, -up / forward, face % 3, face // 3
        pad_x, pad_y = self.padding
        if is_eac:
            # A row of EAC is one continuous strip, padded as a whole.
            x, y = (np.arctan(x) * (4 / np.pi) + 2 * across - 2) / 3, np.arctan(y) * (4 / np.pi)
            return _in_cell(x, 0, 1, pad_x, width), _in_cell(y, down, 2, pad_y, height)
        return _in_cell(x, across, 3, pad_x, width), _in_cell(y, down, 2, pad_y, height)


def _in_cell(place: np.ndarray, cell: np.ndarray | int, cells: int, padding: float, length: int) -> np.ndarray:
    """Pixel positions of places from -1 to 1 in one of several equal cells along a side."""
    position = ((cell + 0.5) / cells + place * (0.5 / cells - padding)) * length - 0.5
    # Neighbouring cells need not be neighbours on the sphere, so a sample stays inside its own.
    return np.clip(position, np.ceil(cell * length / cells), np.floor((cell + 1) * length / cells) - 1)
