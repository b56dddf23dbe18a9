"""Recognising footage that is not stitched, and fitting its lenses. It is read only if its overlaps agree."""

from dataclasses import replace

import cv2
import numpy as np

from pano360.errors import InputError
from pano360.layouts.appearance import SIZE, find_cube
from pano360.layouts.bars import Bars
from pano360.layouts.fisheyes import Fisheyes
from pano360.layouts.gopro import GoProFaces
from pano360.layouts.layout import Layout
from pano360.layouts.previews import Previews
from pano360.layouts.upright import turned_upright
from pano360.shapes import Size

_FITTING_WIDTH = 1536
"""About four pixels to a degree."""
_LEAST_SIDE = 48


class MismatchError(InputError):
    """A file's pictures do not make a sphere in the way that was expected of them.

    Attributes:
        reason: Why not, as a clause about the file.
    """

    def __init__(self, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.reason = reason


def could_hold_two_circles(size: Size) -> bool:
    """Whether a picture is wide enough for two lenses side by side, and large enough to compare them."""
    return size[0] >= 1.3 * size[1] and size[1] >= _LEAST_SIDE


def find_lenses(previews: Previews, named: Fisheyes | GoProFaces) -> Layout:
    """The layout with these lenses, and with what their name leaves out found from the pictures.

    Raises `MismatchError` if the file has the wrong shape for them, or if its overlaps do not agree.
    """
    if isinstance(named, GoProFaces):
        return Layout.of_lenses(_checked_faces(previews))
    if named.count == 2 and not could_hold_two_circles(previews.size):
        raise _mismatch(
            previews, "does not have the shape of two lenses side by side", "For one, give --layout fisheye."
        )
    if named.circles:
        return Layout.of_lenses(named)
    if named.count == 1 or named.fov:
        return Layout.parse(_with_circles(previews, named).name)
    layout = recognise_dual_fisheye(previews, looks_like_it=True)
    if layout is None:
        raise _mismatch(
            previews,
            "has two lenses whose overlaps do not agree, or have too little detail to compare",
            "Stitch it with the camera's software; or give the field of view, such as --layout dual-fisheye-190.",
        )
    assert isinstance(layout.lenses, Fisheyes)
    return Layout.of_lenses(replace(layout.lenses, facing=named.facing)) if named.is_turned else layout


def recognise_dual_fisheye(previews: Previews, looks_like_it: bool) -> Layout | None:
    """The two lenses that the pictures show side by side, if their overlaps agree.

    Args:
        looks_like_it: Whether anything else says that these are fisheye circles. If not, the overlaps must be all
            but the same.
    """
    # SciPy's optimisers take longer to import than a stitched file takes to open.
    from pano360.layouts.calibration import fit_lenses

    pictures = _frames(previews)
    lenses = fit_lenses(pictures, previews.size[0] / previews.size[1], looks_like_it)
    # The name rounds the numbers, and a plan that keeps it must give the same pixels again.
    rounded = Fisheyes.parse(turned_upright(lenses, pictures).name) if lenses else None
    return Layout.of_lenses(rounded) if rounded else None


def _with_circles(previews: Previews, named: Fisheyes) -> Fisheyes:
    """Lenses whose field of view is taken on trust, with the circles that the pictures show."""
    from pano360.layouts.calibration import small_grey
    from pano360.layouts.circles import possible_circles

    greys = [small_grey(picture) for picture in _frames(previews)]
    circles = possible_circles(greys, named.count, previews.size[0] / previews.size[1])[0]
    return replace(named, fov=named.fov or 180.0, circles=circles)


def _checked_faces(previews: Previews) -> GoProFaces:
    faces = GoProFaces.of(previews.size)
    if faces is None or previews.size[1] < _LEAST_SIDE:
        raise _mismatch(previews, "does not have the shape of GoPro's two tracks", "Give another --layout.")
    if not any(_faces_agree(picture, faces) for picture in _frames(previews)):
        raise _mismatch(previews, "has faces that do not join as GoPro's do", "Export it with the camera's software.")
    return faces


def _faces_agree(picture: np.ndarray, faces: GoProFaces) -> bool:
    """Whether the two copies of the strips are alike, and the cube's faces join once one copy is left out."""
    width = picture.shape[1]
    strip, cuts = max(1, round(faces.strip * width)), np.rint(np.multiply(faces.cuts, width)).astype(int)
    before = cuts[:, None] - 1 - np.arange(strip)
    inner, copy, beside = (picture[:, (before + shift).ravel()].astype(np.float32) for shift in (0, strip, -strip))
    if np.abs(inner - copy).mean() > 0.8 * np.abs(inner - beside).mean() + 0.5:
        return False
    cube = np.delete(picture, (before + (strip + 1) // 2).ravel(), axis=1)
    size = min(SIZE[0], cube.shape[1]), min(SIZE[1], cube.shape[0])
    return find_cube(cv2.resize(cube, size, interpolation=cv2.INTER_AREA), [Layout("eac")]) is not None


def _frames(previews: Previews) -> list[np.ndarray]:
    width, height = previews.size
    scale = min(1.0, _FITTING_WIDTH / width)
    return list(previews.shrunk((round(width * scale), 2 * max(1, round(height * scale / 2))), Bars()))


def _mismatch(previews: Previews, reason: str, advice: str) -> MismatchError:
    return MismatchError(f"{previews.path} {reason}. {advice}", reason)
