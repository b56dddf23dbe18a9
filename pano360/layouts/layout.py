"""How a sphere is laid out in a stored picture. NumPy only."""

import re
from dataclasses import dataclass, replace

import numpy as np

from pano360.coordinates import rotation
from pano360.coverage import Coverage
from pano360.errors import InputError
from pano360.shapes import Size

LAYOUT_HELP = (
    "equirectangular, top-bottom, side-by-side, cubemap, eac, 180, or cropped-WxH in degrees; "
    "add -top-bottom or -side-by-side to the last four for stereo"
)

CUBE_ORDER = "rludfb"
# Yaw, pitch and roll of the camera that sees each face of a 3x2 picture.
_FACES = {"r": (90, 0, 0), "l": (-90, 0, 0), "u": (0, 90, 0), "d": (0, -90, 0), "f": (0, 0, 0), "b": (180, 0, 0)}
_EAC_FACES = [(-90, 0, 0), (0, 0, 0), (90, 0, 0), (0, -90, 90), (180, 0, -90), (0, 90, 90)]
_NAME = re.compile(
    r"(?:equirectangular|(?P<eac>eac)|(?P<cube>cubemap)(?:-(?P<order>[rludfb]{6}))?|(?P<half>180)"
    r"|cropped-(?P<width>\d{1,3})x(?P<height>\d{1,3}))?(?:(?:^|(?<=.)-)(?P<stereo>top-bottom|side-by-side))?"
)


@dataclass(frozen=True)
class Layout:
    """A projection ("equirectangular", "cubemap" or "eac") and its settings.

    Attributes:
        stereo: "mono", "top-bottom" or "side-by-side". The top or left picture is used.
        bounds: What an equirectangular picture spans, before the pose.
        pose: Yaw, pitch and roll of the camera that took the picture, as `coordinates.rotation` takes them.
        order: A cube map's faces, row by row, as initials of right, left, up, down, front and back.
        turned_poles: Whether a cube map's up and down faces are turned by half a turn from `v360`'s, as the
            Spherical Video specification has them.
        sideways: Whether each eye is stored a quarter turn clockwise, as in YouTube's stereo EAC.
        padding: The margin around each cube face, or each row of EAC, as shares of an upright eye's width and height.
    """

    projection: str = "equirectangular"
    stereo: str = "mono"
    bounds: Coverage = Coverage()  # noqa: RUF009 (frozen)
    pose: tuple[float, float, float] = (0.0, 0.0, 0.0)
    order: str = CUBE_ORDER
    turned_poles: bool = False
    sideways: bool = False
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
        """The name kept in plans. It leaves out what is read from the file again: pose, offsets, turns, padding."""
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
        """Degrees across and down one eye as it is stored."""
        if self.projection == "equirectangular":
            return self.bounds.width, self.bounds.height
        return (180.0, 270.0) if self.sideways else (270.0, 180.0)

    @property
    def aspect(self) -> float:
        """Width over height of a stored picture that has as many pixels to a degree across as down."""
        return self.eyes[0] * self.span[0] / (self.eyes[1] * self.span[1])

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
        across, down = 2 * self.eyes[0] / size[0], 2 * self.eyes[1] / size[1]
        return replace(self, padding=(down, across) if self.sideways else (across, down))

    def eye(self, picture: np.ndarray) -> np.ndarray:
        """The part of a stored picture that is used."""
        across, down = self.eyes
        return picture[: max(1, picture.shape[0] // down), : max(1, picture.shape[1] // across)]

    def locate(self, rays: np.ndarray, size: Size) -> tuple[np.ndarray, np.ndarray]:
        """Fractional columns and rows, in an eye of `size`, of rays (3, ...) of any length."""
        if any(self.pose):
            rays = np.einsum("ij,i...->j...", rotation(*self.pose).astype(rays.dtype), rays)
        if self.projection == "equirectangular":
            return self.bounds.locate(rays, size)
        width, height = size
        if not self.sideways:
            return self._locate_in_cube(rays, width, height)
        upright_column, upright_row = self._locate_in_cube(rays, height, width)
        return width - 1 - upright_row, upright_column

    def _locate_in_cube(self, rays: np.ndarray, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
        """Columns and rows in an upright picture of three faces across and two down."""
        is_eac = self.projection == "eac"
        faces = np.array(_EAC_FACES if is_eac else [_FACES[face] for face in self.order])
        is_pole = faces[:, 1] != 0
        faces[is_pole, 2] += 180 * self.turned_poles
        cameras = np.rint(rotation(*faces.T)).astype(rays.dtype)
        # A ray belongs to the face whose camera points most nearly along it.
        face = np.argmax(np.einsum("fi,i...->...f", cameras[:, :, 2], rays), axis=-1)
        right, up, forward = np.einsum("...ij,i...->j...", cameras[face], rays)
        x, y = right / forward, -up / forward
        across, down = face % 3, face // 3
        pad_x, pad_y = self.padding
        if is_eac:
            # A row of EAC is one continuous strip, padded as a whole.
            x = (np.arctan(x) * (4 / np.pi) + 2 * across - 2) / 3
            y = np.arctan(y) * (4 / np.pi)
            return _in_cell(x, 0, 1, pad_x, width), _in_cell(y, down, 2, pad_y, height)
        return _in_cell(x, across, 3, pad_x, width), _in_cell(y, down, 2, pad_y, height)


def _in_cell(place: np.ndarray, cell: np.ndarray | int, cells: int, padding: float, length: int) -> np.ndarray:
    """Pixel positions of places from -1 to 1 in one of several equal cells along a side."""
    position = ((cell + 0.5) / cells + place * (0.5 / cells - padding)) * length - 0.5
    # Neighbouring cells need not be neighbours on the sphere, so a sample stays inside its own.
    return np.clip(position, np.ceil(cell * length / cells), np.floor((cell + 1) * length / cells) - 1)
