"""Deciding a file's layout from the user's choice, its tag and its pictures, or saying why there is none."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import av
import numpy as np

from pano360.errors import InputError
from pano360.layouts.appearance import SIZE, Verdict, find_cube, find_stereo, look_at
from pano360.layouts.layout import Layout
from pano360.layouts.tags import Tag, read_tag
from pano360.source.decoding import Decoder, Demuxer
from pano360.source.track import Track

RAW_SUFFIXES = {
    ".insv": "Insta360 Studio",
    ".insp": "Insta360 Studio",
    ".360": "GoPro Player",
    ".osv": "DJI Studio",
}
"""Unstitched camera files, and the program that exports each."""

_PLACES = (0.3, 0.5, 0.7, 0.9)


def find_layout(track: Track, first: av.VideoFrame, chosen: Layout | None) -> Layout:
    """The layout of a 360 file. Raises `InputError` if it is flat, unsupported or in doubt."""
    _check_stitched(track, first_track_will_do=chosen is not None)
    tag = read_tag(track)
    if chosen is None:
        layout = _tagged(track, first, tag) if tag.layout else _recognised(track, first, tag)
    elif tag.layout is None:
        layout = chosen
    else:
        # A plan keeps only the name, so a name that agrees with the tag gets the tag's details.
        tagged = replace(tag.layout, stereo=chosen.stereo)
        layout = tagged if tagged.name == chosen.name else replace(chosen, pose=tagged.pose)

    if layout.projection == "cubemap":
        # The two conventions for the up and down faces share one name, and tags get them wrong.
        choices = layout, replace(layout, turned_poles=not layout.turned_poles)
        found = (find_cube(layout.eye(picture), choices) for picture in _pictures(track, first))
        return next(filter(None, found), layout)
    return layout.fitted(track.size)


def check_flat(track: Track, first: av.VideoFrame) -> None:
    """Raise `InputError` if the file is clearly 360 footage."""
    _check_stitched(track)
    tag = read_tag(track)
    if tag.layout or tag.other in ("mesh", "fisheye"):
        raise InputError(f"{track.path} is tagged as 360 footage, not flat. Move it to the folder of panoramas.")
    looks = _looks(track, first)
    if (look := next(looks)).kind != "flat":
        look = _verdict([look, *looks])
    if look.kind == "sphere" and look.is_clear:
        raise InputError(f"{track.path} looks like 360 footage, not flat. Move it to the folder of panoramas.")


def _check_stitched(track: Track, first_track_will_do: bool = False) -> None:
    if program := RAW_SUFFIXES.get(track.path.suffix.lower()):
        raise InputError(f"{track.path} is a raw camera file. Export it as equirectangular with {program} first.")
    if track.twin and not track.spherical and not first_track_will_do:
        raise InputError(
            f"{track.path} has two video tracks, as raw files from two lenses do. Stitch it to equirectangular "
            "first; or, if its first track is a whole sphere, give --layout."
        )


def _tagged(track: Track, first: av.VideoFrame, tag: Tag) -> Layout:
    assert tag.layout is not None
    if tag.stereo:
        return replace(tag.layout, stereo=tag.stereo)
    # Editors and converters often keep the 360 tag and lose the stereo one.
    pictures = _pictures(track, first)
    picture = next((picture for picture in pictures if picture.std(axis=1).mean() > 4), None)
    if picture is None or (stereo := find_stereo(picture, _aspect(track))) == "mono":
        return tag.layout
    votes = [stereo, *(find_stereo(picture, _aspect(track)) for picture in pictures)]
    return replace(tag.layout, stereo=Counter(votes).most_common(1)[0][0])


def _recognised(track: Track, first: av.VideoFrame, tag: Tag) -> Layout:
    looks = _looks(track, first)
    look = next(looks)
    if not (look == Verdict("sphere", Layout()) and track.size[0] == 2 * track.size[1]):
        look = _verdict([look, *looks])
    # YouTube describes its EAC with a mesh.
    if look.kind == "sphere" and look.layout and (tag.other is None or look.layout.projection == "eac"):
        return look.layout
    raise InputError(f"{track.path} {_advice(track, tag, look)}")


def _advice(track: Track, tag: Tag, look: Verdict) -> str:
    if tag.other:
        return (
            f"is tagged as a {tag.other} projection, which cannot be read. Convert it to equirectangular first; "
            "or, if the tag is wrong, give --layout."
        )
    stereo = look.layout.stereo if look.layout else "mono"
    return {
        "fisheye": "looks like raw fisheye circles. Stitch it to equirectangular first, with the camera's software.",
        "pair": f"looks like a stereo pair that is not a whole sphere. If it is VR180, give --layout 180-{stereo}.",
        "grid": "looks like a cube map whose faces do not join in the usual order. Give --layout cubemap or, with "
        "the initials of its faces (right, left, up, down, front, back) row by row, such as --layout cubemap-rludbf.",
        "half": "is not a whole sphere: its left and right edges do not join. If it is 180 degrees, give --layout 180.",
        "band": "looks like a panorama without its poles. If so, give its span in degrees, such as "
        f"--layout cropped-360x{max(1, round(360 / _aspect(track)))}.",
        "stretched": "may be a sphere, but has an unusual shape for one. If it is, give --layout equirectangular.",
        "flawed": "has no 360 tag, and does not join up as a sphere does. If it is from two fisheye lenses, stitch it "
        "first. If it is a sphere, give --layout equirectangular.",
        "blank": "has no 360 tag, and too little detail to tell if it is a sphere. If it is, give --layout "
        "equirectangular.",
        "flat": "looks like ordinary flat footage: it has no 360 tag, and its edges do not meet as a sphere's do. "
        "If it is 360 footage, name its layout with --layout.",
    }[look.kind]


def _verdict(looks: list[Verdict]) -> Verdict:
    """The commonest clear verdict, since titles and fades can look like anything."""
    return Counter([look for look in looks if look.is_clear] or looks).most_common(1)[0][0]


def _looks(track: Track, first: av.VideoFrame) -> Iterator[Verdict]:
    return (look_at(picture, track.size) for picture in _pictures(track, first))


def _aspect(track: Track) -> float:
    return track.size[0] / track.size[1]


def _pictures(track: Track, first: av.VideoFrame) -> Iterator[np.ndarray]:
    """Small pictures from the start and from across the video, on or soon after keyframes."""
    size = min(SIZE[0], track.size[0]), min(SIZE[1], track.size[1])
    yield track.picture(first, size)
    if track.is_still:
        return
    with Demuxer(track) as demuxer, Decoder(track) as decoder:
        time = 0.0
        for place in _PLACES:
            # Damage is reported by whatever reads that part; the rest of the file can still be used.
            with contextlib.suppress(InputError):
                keyframe = demuxer.packet_time(next(demuxer.packets(place * track.duration)))
                time = keyframe if keyframe > time else min(time + 0.5, place * track.duration)
                yield track.picture(decoder.at(time).picture, size)
