"""What a picture looks like: a sphere in some layout, fisheye circles, or flat footage.

A sphere gives itself away where the picture is cut open. Edges that meet on the sphere continue one
another, and at the poles a whole row shows a single point.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from pano360.layouts.layout import Layout
from pano360.shapes import Size

SIZE = (384, 384)
"""Pictures are judged at up to this size: small enough to hide noise and stitching flaws."""

_FLOOR = 0.5
"""Added to differences in grey levels before they are compared, so that two blank areas count as alike."""


@dataclass(frozen=True)
class Verdict:
    """A verdict on one picture.

    Attributes:
        kind: "sphere", with its `layout`; or "flat", "fisheye", "pair" (stereo, but not of spheres), "grid" (cube
            faces that do not join), "half" (poles but no seam), "band" (a seam but no poles), "stretched" (a
            sphere in an unusual shape), "flawed" (edges that nearly join, or a cut down the middle), or "blank"
            (too little to go on).
        is_clear: Whether the evidence is strong, and not just consistent with the verdict.
    """

    kind: str
    layout: Layout | None = None
    is_clear: bool = True


@dataclass(frozen=True)
class _Join:
    """How well two edges of a picture continue one another, as mean differences between lines of pixels.

    Attributes:
        jump: Between the two edges.
        near: Between an edge and the line beside it, which is what `jump` would be if they joined perfectly.
        far: Between an edge and a line well inside, which is about what `jump` would be if they were unrelated.
    """

    jump: float
    near: float
    far: float

    @classmethod
    def of(cls, one: np.ndarray, other: np.ndarray) -> _Join:
        """From three lines on each side: at the cut, one step in, and far in."""
        near, far = ((_distance(one[0], one[step]) + _distance(other[0], other[step])) / 2 for step in (1, 2))
        return cls(_distance(one[0], other[0]), near, far)

    @property
    def has_step(self) -> bool:
        return self.jump > 2.5 * self.near

    @property
    def is_broken(self) -> bool:
        return self.has_step and self.jump > self.far

    @property
    def is_clear(self) -> bool:
        return self.jump < 0.8 * self.far and self.jump < 6 * self.near

    @property
    def is_seamless(self) -> bool:
        return self.jump < 1.5 * self.near


def judge(picture: np.ndarray, stored: Size) -> Verdict:
    """Judge an RGB picture that was shrunk to about `SIZE` from its `stored` size."""
    aspect = stored[0] / stored[1]
    if min(picture.shape[:2]) < 16:
        return Verdict("sphere", Layout(), False) if _is_two_to_one(aspect) else Verdict("blank", is_clear=False)
    picture = picture.astype(np.float32)
    could_have_rims = _is_two_to_one(aspect) and not _has_poles(picture)
    if _has_fisheye_circles(picture, aspect) or (could_have_rims and _has_joined_rims(picture)):
        return Verdict("fisheye")
    # The eyes of YouTube's stereo EAC lie on their sides, where parallax keeps `find_stereo` from matching them.
    sideways = Layout("eac", "side-by-side", sideways=True).fitted(stored)
    if _has_two_strips(sideways.eye(picture).swapaxes(0, 1)) and find_cube(sideways.eye(picture), [sideways]):
        return Verdict("sphere", sideways)
    stereo = find_stereo(picture, aspect)
    pair, eac = Layout(stereo=stereo), Layout("eac", stereo).fitted(stored)
    if stereo == "mono":
        return _judge_eye(picture, aspect, eac)
    eye = _judge_eye(pair.eye(picture), None, eac)
    return Verdict("sphere", replace(eye.layout, stereo=stereo)) if eye.layout else Verdict("pair", pair)


def find_stereo(picture: np.ndarray, aspect: float) -> str:
    """Whether the two halves show the same thing: "top-bottom", "side-by-side" or "mono"."""
    small = cv2.resize(picture.astype(np.float32), (120, 120), interpolation=cv2.INTER_AREA)
    # Horizontal detail only: a horizon or a gradient matches itself anywhere.
    detail = cv2.blur(small, (3, 1)) - cv2.blur(small, (15, 1))

    def match(axis: int, shift: int) -> float:
        moved = np.roll(detail, shift, axis)
        parallax = (
            np.roll(moved, columns, 1)[:60, :] if axis == 0 else np.roll(moved, columns, 1)[:, :60]
            for columns in range(-2, 3)
        )
        return max(_correlation(detail[: len(half), : half.shape[1]], half) for half in parallax)

    # A room can look alike in opposite directions, so where a single panorama would fit, more is asked.
    for name, axis, least in ("top-bottom", 0, 0.6), ("side-by-side", 1, 0.6 if aspect > 3 else 0.85):
        # A repeating pattern matches at other shifts too.
        if (score := match(axis, 60)) > least and score > 0.2 + max(match(axis, shift) for shift in (12, 20, 30)):
            return name
    return "mono"


def find_cube(picture: np.ndarray, choices: Sequence[Layout]) -> Layout | None:
    """Of these cube layouts, the one in which the faces clearly join, if any."""
    joins = {layout: _cube_join(picture, layout) for layout in choices}
    best, join = min(joins.items(), key=lambda item: item[1].jump)
    return best if join.is_clear and join.jump < 2 * join.near else None


def _judge_eye(picture: np.ndarray, aspect: float | None, eac: Layout) -> Verdict:
    """Judge a picture that is not a stereo pair. `aspect` is None for one eye of a pair, which may have any shape."""
    cubes = eac, Layout("cubemap"), Layout("cubemap", turned_poles=True)
    if _has_two_strips(picture) and (cube := find_cube(picture, cubes)):
        return Verdict("sphere", cube)
    if _has_plain_sides(picture):
        return Verdict("flat")
    columns, far = picture.swapaxes(0, 1), picture.shape[1] // 16
    seam = _Join.of(columns[[0, 1, far]], columns[[-1, -2, -1 - far]])
    has_poles, is_usual = _has_poles(picture), aspect is None or 1.7 < aspect < 2.4
    if not has_poles or seam.is_broken:
        cuts = _join_at(picture, 1 / 2), _join_at(columns, 1 / 3), _join_at(columns, 2 / 3)
        if all(cut.is_broken for cut in cuts):
            return Verdict("grid")
    if seam.is_broken:
        is_square = aspect is not None and 0.9 < aspect < 1.1
        return Verdict("half" if has_poles and is_square else "flat")
    is_clear = has_poles and seam.is_clear
    signs = has_poles, seam.is_seamless
    # Hardly any flat footage is 2:1, so there one sign is enough. An eye of a pair needs both.
    if is_clear or (all(signs) if aspect is None else _is_two_to_one(aspect) and any(signs)):
        # A plain wall and floor, or two fisheye pictures, come close. A poor stitch still has true poles.
        if any(_is_cut_at(columns, index) for index in (0, len(columns) // 2)) and not _poles_converge(picture):
            return Verdict("flawed", is_clear=False)
        return Verdict("sphere", Layout(), is_clear) if is_usual else Verdict("stretched")
    if has_poles:
        return Verdict("blank", is_clear=False)
    if seam.is_clear and (aspect or 0) > 2:
        return Verdict("band", is_clear=seam.is_seamless)
    return Verdict("flat")


def has_true_poles(picture: np.ndarray) -> bool:
    """Whether the first and last rows are each far nearer to one colour than rows further in, as only poles are."""
    at_poles, further_in = _polar_spreads(picture.astype(np.float32))
    return bool(np.all(at_poles < np.maximum(0.2 * further_in, _FLOOR)))


def has_black_corners(picture: np.ndarray) -> bool:
    """Whether a picture is evenly black outside two circles that fill it side by side."""
    height, width = picture.shape[:2]
    x, y = (np.arange(0, width, 3) + 0.5) * 4 / width % 2 - 1, (np.arange(0, height, 3)[:, None] + 0.5) * 2 / height - 1
    corners = picture[::3, ::3][np.hypot(x, y) > 1.08]
    return bool(corners.size) and bool(corners.mean() < 20 and corners.std() < 3)


def _has_two_strips(picture: np.ndarray) -> bool:
    """Whether the top half ends abruptly. A cube's two rows do, and a photo whose plain border joins does not."""
    return not _join_at(picture, 1 / 2).is_seamless


def _has_plain_sides(picture: np.ndarray) -> bool:
    """Whether both sides are of one colour that the top or bottom row is not, as with side bars of any colour.

    Such sides join, but prove nothing: a sphere's seam runs from pole to pole, so both poles would have its colour.
    """
    depth = max(1, picture.shape[1] // 40)
    sides = np.hstack([picture[:, :depth], picture[:, -depth:]])
    colour = np.median(sides, axis=(0, 1))
    return _distance(sides, colour) < 2 and max(_distance(picture[row], colour) for row in (0, -1)) > 8


def _is_two_to_one(aspect: float) -> bool:
    return abs(aspect - 2) < 0.04


def _has_poles(picture: np.ndarray) -> bool:
    """Whether the first and last rows are far smoother than the middle ones."""
    roughness = np.abs(np.diff(picture, axis=1)).mean(axis=(1, 2))
    quarter = len(picture) // 4
    return bool(max(roughness[0], roughness[-1]) < 0.5 * (roughness[quarter:-quarter].mean() + 0.2))


def _poles_converge(picture: np.ndarray) -> bool:
    """Whether the first and last rows are each of one colour, or nearer to it than rows further in."""
    at_poles, further_in = _polar_spreads(picture)
    return bool(np.all(at_poles < np.maximum(0.8 * further_in, 2.0)))


def _polar_spreads(picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How much colour varies along the first and last rows, and along the two rows 11 degrees from them."""
    inward = len(picture) // 16
    rows = picture[[0, -1, inward, -1 - inward]]
    spread = np.abs(rows - np.median(rows, axis=1, keepdims=True)).mean(axis=(1, 2))
    return spread[:2], spread[2:]


def _is_cut_at(columns: np.ndarray, index: int) -> bool:
    """Whether the picture breaks off before this column. Fine detail still crosses a mere step in exposure."""
    steps = np.array([0, 1, len(columns) // 16])
    before, after = columns[index - 1 - steps], columns[index + steps]
    detail = (line - cv2.blur(line, (1, 15)) for line in (before[0], after[0]))
    return _Join.of(before, after).has_step and _correlation(*detail) < 0.35


def _cube_join(picture: np.ndarray, layout: Layout) -> _Join:
    """The join along those of the cube's twelve edges that are apart in the picture."""
    height, width = picture.shape[:2]
    along = np.linspace(-0.9, 0.9, 48)[:, None]
    # An EAC face has half as many pixels to a unit of length at its edge as on average, or a little more.
    face_side = min(width / 2, height / 3) if layout.sideways else min(width / 3, height / 2)
    pixel = 2 / face_side * (np.pi / 2 if layout.projection == "eac" else 1)
    depths = np.array([0.5 * pixel, 1.5 * pixel, 0.3])[:, None, None]
    axes = np.concatenate([np.eye(3), -np.eye(3)])
    rays = np.array(
        [
            [face + (1 - depths) * other + along * np.cross(a, b) for face, other in ((a, b), (b, a))]
            for a, b in itertools.combinations(axes, 2)
            if a @ b == 0
        ]
    )
    columns, rows = np.rint(layout.locate(np.moveaxis(rays, -1, 0), (width, height))).astype(int)
    apart = np.hypot(columns[:, 0, 0] - columns[:, 1, 0], rows[:, 0, 0] - rows[:, 1, 0]).max(axis=1) > 4
    lines = picture[rows[apart], columns[apart]].astype(np.float32)
    return _Join.of(*np.moveaxis(lines, 0, 2))


def _join_at(lines: np.ndarray, share: float) -> _Join:
    """The join across a line inside the picture, clear of the rows that blend both sides."""
    at, far = round(len(lines) * share), max(3, len(lines) // 12)
    steps = np.array([0, 3, far])
    return _Join.of(lines.take(at - 2 - steps, 0, mode="clip"), lines.take(at + 1 + steps, 0, mode="clip"))


def _has_joined_rims(picture: np.ndarray) -> bool:
    """Whether two circles side by side show the same ring, as opposite lenses do."""
    height, width = picture.shape[:2]
    around = np.linspace(0, 2 * np.pi, 256, endpoint=False)
    for rim in np.linspace(0.86, 0.99, 14):
        radii = rim - np.array([[0], [0.01], [0.2]])
        rows = (height / 2 * (1 + radii * np.sin(around))).astype(int)
        columns = (width / 4 * (1 + radii * np.cos(around))).astype(int)
        left, right = picture[rows, columns], picture[rows, width - 1 - columns]
        join = _Join.of(left, right)
        # A symmetric room matches its mirror image further in as well.
        if join.is_seamless and join.jump < 0.4 * min(join.far, _distance(left[2], right[2])):
            return True
    return False


def _has_fisheye_circles(picture: np.ndarray, aspect: float) -> bool:
    """Whether one circle, or two side by side, are lit all round and the corners beyond them are dark."""
    count = round(aspect)
    if count not in (1, 2) or not 0.85 < aspect / count < 1.05:
        return False
    # Every third pixel is plenty. Positions are in radii from the nearest circle's centre.
    light = picture[1::3, 1::3].max(axis=2)
    height, width = light.shape
    x = ((np.arange(width) + 0.5) * count / width % 1) * 2 - 1
    down = (np.arange(height)[:, None] + 0.5) / height * 2
    spare = max(count / aspect, 1)
    # In a frame that is higher than the circles, cameras leave a strip below them, centre them, or stretch them.
    for y in down * spare - 1, (down - 1) * spare, down - 1:
        radius = np.hypot(x, y)
        # Glare lights up a little of the lens's barrel.
        dark = np.percentile(light[radius > 1.12], 90)
        towards_corners = (radius > 0.7) & (radius < 0.9) & (np.abs(np.abs(x) - np.abs(y)) < 0.5)
        if dark < 40 and np.percentile(light[towards_corners], 25) > 2 * dark + 10:
            return True
    return False


def _distance(one: np.ndarray, other: np.ndarray) -> float:
    return float(np.abs(one - other).mean()) + _FLOOR


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    energy = (np.mean(one**2) + _FLOOR**2) * (np.mean(other**2) + _FLOOR**2)
    return float(np.mean(one * other) / np.sqrt(energy))
