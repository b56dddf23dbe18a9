"""How a sphere is laid out in a stored picture."""

import re
from dataclasses import dataclass, replace

import numpy as np

from pano360.coordinates import rotation
from pano360.coverage import Coverage
from pano360.errors import InputError
from pano360.layouts.cubes import FACES, in_cell, locate_on_eac, locate_on_faces
from pano360.layouts.fisheyes import Fisheyes
from pano360.layouts.gopro import GoProFaces
from pano360.layouts.halves import Halves
from pano360.shapes import Size

LAYOUT_HELP = (
    "equirectangular, top-bottom, side-by-side, cubemap, eac, 180, or cropped-WxH in degrees; "
    "add -top-bottom or -side-by-side to the last four for stereo; "
    "or, unstitched, dual-fisheye, gopro, or fisheye-FOV in degrees"
)

CUBE_ORDER = "rludfb"
_NAME = re.compile(
    r"(?:equirectangular|(?P<eac>eac)|(?P<cube>cubemap)(?:-(?P<order>[rludfb]{6}))?|(?P<half>180)"
    r"|cropped-(?P<width>\d{1,3})x(?P<height>\d{1,3}))?(?:(?:^|(?<=.)-)(?P<stereo>top-bottom|side-by-side))?"
)


@dataclass(frozen=True)
class Layout:
    """A projection ("equirectangular", "cubemap", "eac", "dual-fisheye", "fisheye" or "gopro") and its settings.

    Attributes:
        stereo: "mono", "top-bottom" or "side-by-side". The top or left picture is used.
        bounds: What an equirectangular picture spans, before the pose.
        pose: Yaw, pitch and roll of the camera that took the picture, as `coordinates.rotation` takes them.
        order: A cube map's faces, row by row, as initials of right, left, up, down, front and back.
        turned_poles: Whether a cube map's up and down faces are turned by half a turn from `v360`'s, as the
            Spherical Video specification has them.
        sideways: Whether each eye is stored a quarter turn clockwise, as in YouTube's stereo EAC.
        padding: The margin around each cube face, or each row of EAC, as shares of an upright eye's width and height.
        lenses: For the last three projections, which are not stitched, all that there is to know.
    """

    projection: str = "equirectangular"
    stereo: str = "mono"
    bounds: Coverage = Coverage()  # noqa: RUF009 (frozen)
    pose: tuple[float, float, float] = (0.0, 0.0, 0.0)
    order: str = CUBE_ORDER
    turned_poles: bool = False
    sideways: bool = False
    padding: tuple[float, float] = (0.0, 0.0)
    lenses: Fisheyes | GoProFaces | None = None

    @classmethod
    def of_lenses(cls, lenses: Fisheyes | GoProFaces) -> Layout:
        """The layout of unstitched footage."""
        return cls(lenses.projection, lenses=lenses)

    @classmethod
    def parse(cls, name: str) -> Layout:
        """The layout with this name."""
        text = name.strip().lower()
        if lenses := GoProFaces() if text == GoProFaces.name else Fisheyes.parse(text):
            return cls.of_lenses(lenses)
        match = _NAME.fullmatch(text)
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
        if self.lenses:
            return self.lenses.name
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
    def halves(self) -> Halves | None:
        """The lenses, if there are two whose seam is to be blended."""
        return None if self.projection == "fisheye" else self.lenses

    @property
    def span(self) -> tuple[float, float]:
        """Degrees across and down one eye as it is stored."""
        if self.lenses:
            return self.lenses.span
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
        if self.lenses:
            return self.lenses.coverage
        yaw, pitch, _ = self.pose
        left, right, bottom, top = self.bounds.left, self.bounds.right, self.bounds.bottom, self.bounds.top
        if self.bounds.width >= 360:
            return self.bounds
        return Coverage(left + yaw, right + yaw, max(bottom + pitch, -90.0), min(top + pitch, 90.0))

    def fitted(self, size: Size) -> Layout:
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
        if self.lenses:
            return self.lenses.locate(rays, size)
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
        pad_x, pad_y = self.padding
        if self.projection == "eac":
            # A row of EAC is one continuous strip, padded as a whole.
            row, x, y = locate_on_eac(rays)
            return in_cell(x, 0, 1, pad_x, width), in_cell(y, row, 2, pad_y, height)
        faces = np.array([FACES[face] for face in self.order])
        is_pole = faces[:, 1] != 0
        faces[is_pole, 2] += 180 * self.turned_poles
        face, x, y = locate_on_faces(rays, faces)
        return in_cell(x, face % 3, 3, pad_x, width), in_cell(y, face // 3, 2, pad_y, height)
