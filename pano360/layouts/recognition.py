"""Deciding a file's layout and bars from the user's choice, its tag and its pictures, or saying why there is none."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pano360.errors import InputError
from pano360.layouts.appearance import SIZE, Verdict, find_cube, find_stereo, has_black_corners, has_true_poles, judge
from pano360.layouts.bars import THIN, Bars, find_bars, has_black_edge
from pano360.layouts.layout import Layout
from pano360.layouts.previews import Previews
from pano360.layouts.tags import Tag
from pano360.layouts.unstitched import could_hold_two_circles, recognise_dual_fisheye
from pano360.shapes import Size

_SAMPLES_A_LINE = 64
_SQUEEZED_ASPECTS = (2, 16 / 9)
"""The shapes at which every layout is commonly stored, whatever its own."""


def find_layout(previews: Previews, tag: Tag, chosen: Layout | None) -> tuple[Layout, Bars]:
    """The layout of a 360 file, and the bars around it. Raises `InputError` if it is flat, unsupported or in doubt.

    Given the resulting layout's name as `chosen`, as a plan does, it gives the same result again.
    """
    bars = _visible_bars(previews)
    if chosen is not None:
        layout = _with_details_of(tag, chosen)
    elif tag.layout is not None:
        layout = replace(tag.layout, stereo=tag.stereo or _voted_stereo(previews, bars))
    else:
        layout = _recognised(previews, bars, tag)
    if layout.lenses:
        return layout, Bars()
    bars = _bars_outside(layout, previews, bars)
    return _with_turns(layout, previews, bars), bars


def check_flat(previews: Previews, tag: Tag) -> None:
    """Raise `InputError` if the file is clearly 360 footage."""
    if tag.layout or tag.other in ("mesh", "fisheye"):
        raise InputError(f"{previews.path} is tagged as 360 footage, not flat. Move it to the folder of panoramas.")
    verdicts = _verdicts(previews, _visible_bars(previews))
    verdict = next(verdicts)
    if verdict.kind != "flat":
        verdict = _commonest([verdict, *verdicts])
    if verdict.kind == "sphere" and verdict.is_clear:
        raise InputError(f"{previews.path} looks like 360 footage, not flat. Move it to the folder of panoramas.")


def _visible_bars(previews: Previews) -> Bars:
    """The black bars in the frames, whether they frame the sphere or are part of it."""
    width, height = previews.size
    with_rows, with_columns = previews.picked((_SAMPLES_A_LINE, height)), previews.picked((width, _SAMPLES_A_LINE))
    first_rows, first_columns = next(with_rows), next(with_columns)
    if not has_black_edge(first_rows, first_columns):
        # On an editor's timeline, a title may fill a frame that later has bars.
        has_own_shape = width in (height, 2 * height, 4 * height)
        if has_own_shape or next(_verdicts(previews, Bars())).kind == "sphere":
            return Bars()
    bars = find_bars([first_rows, *with_rows], [first_columns, *with_columns])
    # A tripod's patch under a night sky looks like a bar whose twin is hidden, but has no pole beside it.
    if bars.is_guess and not _mostly(map(has_true_poles, _pictures(previews, bars))):
        return Bars()
    return bars


def _bars_outside(layout: Layout, previews: Previews, bars: Bars) -> Bars:
    """Of the visible bars, those that lie outside the layout. The others are directions that were not filmed."""
    if not bars:
        return bars
    sides = Bars(bars.left, bars.right)
    if _has_aspect(sides.inside(previews.size), layout.aspect):
        return sides
    aspects = [layout.aspect] if _has_aspect(previews.size, layout.aspect) else [layout.aspect, *_SQUEEZED_ASPECTS]
    if any(_has_aspect(bars.inside(previews.size), aspect) for aspect in aspects):
        return bars
    if not sides or layout.span[0] < 360:
        return Bars()
    is_line = max(bars.left, bars.right) <= THIN * previews.size[0] + 1
    return sides if is_line or _commonest(list(_verdicts(previews, sides))).kind == "sphere" else Bars()


def _has_aspect(size: Size, aspect: float) -> bool:
    """Whether a size has this width over height, as nearly as bars can be measured."""
    width, height = size
    return math.isclose(width / aspect, height, rel_tol=0.01, abs_tol=4)


def _with_details_of(tag: Tag, chosen: Layout) -> Layout:
    """A layout that was chosen by name, with the tag's pose and, if their names agree, the tag's other details."""
    if tag.layout is None:
        return chosen
    tagged = replace(tag.layout, stereo=chosen.stereo)
    return tagged if tagged.name == chosen.name else replace(chosen, pose=tagged.pose)


def _with_turns(layout: Layout, previews: Previews, bars: Bars) -> Layout:
    """A cube layout with its faces turned to whichever way joins. Names do not say, and tags get it wrong."""
    if layout.projection == "cubemap":
        choices = [layout, replace(layout, turned_poles=not layout.turned_poles)]
    elif layout.projection == "eac" and layout.stereo == "side-by-side":
        choices = [replace(layout, sideways=True), replace(layout, sideways=False)]
    else:
        return layout.fitted(bars.inside(previews.size))
    choices = [choice.fitted(bars.inside(previews.size)) for choice in choices]
    found = (find_cube(layout.eye(picture), choices) for picture in _pictures(previews, bars))
    return next(filter(None, found), choices[0])


def _voted_stereo(previews: Previews, bars: Bars) -> str:
    """The stereo mode that the pictures show. Editors and converters often keep the 360 tag and lose the stereo one."""
    width, height = bars.inside(previews.size)
    pictures = itertools.dropwhile(lambda picture: picture.std(axis=1).mean() <= 4, _pictures(previews, bars))
    votes = (find_stereo(picture, width / height) for picture in pictures)
    first = next(votes, "mono")
    return first if first == "mono" else Counter([first, *votes]).most_common(1)[0][0]


def _recognised(previews: Previews, bars: Bars, tag: Tag) -> Layout:
    """The layout that the pictures show."""
    width, height = bars.inside(previews.size)
    verdicts = _verdicts(previews, bars)
    verdict = next(verdicts)
    if not (verdict == Verdict("sphere", Layout()) and width == 2 * height):
        verdict = _commonest([verdict, *verdicts])
    if bars.top and verdict.is_clear and verdict.kind in ("band", "stretched", "pair"):
        # What joins all the way round between two bars may be a sphere whose poles are painted black.
        with_poles = _commonest(list(_verdicts(previews, Bars(bars.left, bars.right))))
        verdict = with_poles if with_poles.kind == "sphere" else verdict
    # The black around two circles can pass for bars, or for a seam and two poles.
    has_rims = verdict.kind != "fisheye" and all(map(has_black_corners, _pictures(previews, Bars())))
    if has_rims and _commonest(list(_verdicts(previews, Bars()))).kind == "fisheye":
        verdict = Verdict("fisheye")
    if (has_rims or verdict.kind != "sphere") and _may_be_two_lenses(previews, bars, tag):
        layout = recognise_dual_fisheye(previews, looks_like_it=has_rims or verdict.kind == "fisheye")
        if layout is not None:
            return layout
    # YouTube describes its EAC with a mesh.
    if verdict.kind == "sphere" and verdict.layout and (tag.other is None or verdict.layout.projection == "eac"):
        return verdict.layout
    raise InputError(f"{previews.path} {_advice(tag, verdict, width / height)}")


def _may_be_two_lenses(previews: Previews, bars: Bars, tag: Tag) -> bool:
    """Whether a file has the shape of two circles side by side, with or without its bars, and no tag against it."""
    has_the_shape = any(1.7 < width / height < 2.4 for width, height in (previews.size, bars.inside(previews.size)))
    return has_the_shape and could_hold_two_circles(previews.size) and tag.other in (None, "fisheye")


def _advice(tag: Tag, verdict: Verdict, aspect: float) -> str:
    """Why a file is refused and what to do about it, as the rest of a sentence that begins with its name."""
    if tag.other:
        return (
            f"is tagged as a {tag.other} projection, which cannot be read. Convert it to equirectangular first; "
            "or, if the tag is wrong, give --layout."
        )
    stereo = verdict.layout.stereo if verdict.layout else "mono"
    return {
        "fisheye": "looks like raw fisheye circles, but not two whose overlaps agree. Stitch it with the camera's "
        "software; or give the field of view, such as --layout dual-fisheye-190, or for one lens --layout fisheye-180.",
        "pair": f"looks like a stereo pair that is not a whole sphere. If it is VR180, give --layout 180-{stereo}.",
        "grid": "looks like a cube map whose faces do not join in the usual order. Give --layout cubemap or, with "
        "the initials of its faces (right, left, up, down, front, back) row by row, such as --layout cubemap-rludbf.",
        "half": "is not a whole sphere: its left and right edges do not join. If it is 180 degrees, give --layout 180.",
        "band": "looks like a panorama without its poles. If so, give its span in degrees, such as "
        f"--layout cropped-360x{max(1, round(360 / aspect))}.",
        "stretched": "may be a sphere, but has an unusual shape for one. If it is, give --layout equirectangular.",
        "flawed": "has no 360 tag, and does not join up as a sphere does. If it is from two fisheye lenses, stitch it "
        "first. If it is a sphere, give --layout equirectangular.",
        "blank": "has no 360 tag, and too little detail to tell if it is a sphere. If it is, give --layout "
        "equirectangular.",
        "flat": "looks like ordinary flat footage: it has no 360 tag, and its edges do not meet as a sphere's do. "
        "If it is 360 footage, name its layout with --layout.",
    }[verdict.kind]


def _commonest(verdicts: list[Verdict]) -> Verdict:
    """The commonest clear verdict, since titles and fades can look like anything."""
    clear = [verdict for verdict in verdicts if verdict.is_clear]
    return Counter(clear or verdicts).most_common(1)[0][0]


def _mostly(answers: Iterator[bool]) -> bool:
    return bool(np.mean(list(answers)) > 0.5)


def _verdicts(previews: Previews, bars: Bars) -> Iterator[Verdict]:
    return (judge(picture, bars.inside(previews.size)) for picture in _pictures(previews, bars))


def _pictures(previews: Previews, bars: Bars) -> Iterator[np.ndarray]:
    """What lies inside the bars, at the size at which it is judged."""
    width, height = bars.inside(previews.size)
    return previews.shrunk((min(SIZE[0], width), min(SIZE[1], height)), bars)
