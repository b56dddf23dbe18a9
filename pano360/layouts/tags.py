"""The 360 tags: Spherical Video V1 and V2 for video, and Photo Sphere XMP for stills."""

import math
import re
import struct
from dataclasses import dataclass, replace

from pano360.layouts import boxes
from pano360.layouts.layout import Coverage, Layout
from pano360.shapes import Size
from pano360.source.track import Track

# The values of FFmpeg's AVSphericalProjection and AVStereo3DType.
_PROJECTIONS = ("equirectangular", "cubemap", "equirectangular", "180", "flat", "fisheye", "fisheye")
_STEREO = ("mono", "side-by-side", "top-bottom")
_XML_FIELD = re.compile(rb"""(?:GPano|GSpherical):(\w{1,40})\s*(?:=\s*["']|>)\s*([\w.+-]{1,40})""")
_XMP_REACH = 1 << 20


@dataclass(frozen=True)
class Tag:
    """A file's own account of its layout.

    Attributes:
        layout: The layout of one eye, if the tag gives one that can be shown.
        other: Otherwise the projection's name, such as "mesh", or None if there is no tag.
        stereo: None if the file does not say.
    """

    layout: Layout | None = None
    other: str | None = None
    stereo: str | None = None


def read_tag(track: Track) -> Tag:
    """The tag of a video or a still."""
    if track.is_still:
        return _photo_sphere(track)
    mode = struct.unpack_from("i", track.stereo)[0] if track.stereo else -1
    stereo = _STEREO[mode] if 0 <= mode < len(_STEREO) else None
    if boxes.has_mesh(track.path):
        return Tag(other="mesh", stereo=stereo)
    if track.spherical is None:
        return Tag(stereo=stereo)
    kind, yaw, pitch, roll, left, top, right, bottom, padding = struct.unpack_from("4i5I", track.spherical)
    name = _PROJECTIONS[kind] if 0 <= kind < len(_PROJECTIONS) else "unknown"
    if name not in ("equirectangular", "cubemap", "180"):
        return Tag(other=None if name == "flat" else name, stereo=stereo)
    layout = replace(Layout.parse(name), pose=(yaw / 65536, pitch / 65536, roll / 65536))
    if name == "cubemap":
        across, down = Layout(stereo=stereo or "mono").eyes
        shares = padding * across / track.size[0], padding * down / track.size[1]
        layout = replace(layout, padding=shares, turned_poles=True)
    elif name == "equirectangular":
        bounds = _bounds(*(share / 2**32 for share in (left, top, right, bottom)))
        if bounds.is_full:
            bounds = _cropped_area(_fields(boxes.spherical_xml(track.path)))
        layout = replace(layout, bounds=bounds)
    return Tag(layout, stereo=stereo)


def add_photo_sphere(jpeg: bytes, size: Size) -> bytes:
    """A JFIF file of a whole equirectangular panorama, with the tag that says so."""
    fields = {"ProjectionType": "equirectangular", "UsePanoramaViewer": "True"}
    for name, side in zip(("Width", "Height"), size, strict=True):
        fields |= {f"FullPano{name}Pixels": str(side), f"CroppedAreaImage{name}Pixels": str(side)}
    fields |= {"CroppedAreaLeftPixels": "0", "CroppedAreaTopPixels": "0"}
    xmp = (
        'http://ns.adobe.com/xap/1.0/\0<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description rdf:about="" xmlns:GPano="http://ns.google.com/photos/1.0/panorama/"'
        + "".join(f' GPano:{name}="{value}"' for name, value in fields.items())
        + "/></rdf:RDF></x:xmpmeta>"
    ).encode()
    after_jfif = 4 + int.from_bytes(jpeg[4:6])
    return jpeg[:after_jfif] + b"\xff\xe1" + (len(xmp) + 2).to_bytes(2) + xmp + jpeg[after_jfif:]


def _photo_sphere(track: Track) -> Tag:
    with track.path.open("rb") as file:
        fields = _fields(file.read(_XMP_REACH))
    if not fields.keys() & {"ProjectionType", "FullPanoWidthPixels"}:
        return Tag()
    if fields.get("ProjectionType", "equirectangular").lower() != "equirectangular":
        return Tag(other=fields["ProjectionType"])
    bounds = _cropped_area(fields)
    # Editors keep the tag of a picture that they crop, and the shape then gives that away.
    if not math.isclose(track.size[0] / track.size[1], bounds.width / bounds.height, rel_tol=0.02):
        return Tag()
    # The heading is a compass bearing, which has no effect on the picture.
    pose = 0.0, _number(fields, "PosePitchDegrees"), _number(fields, "PoseRollDegrees")
    return Tag(Layout(bounds=bounds, pose=pose), stereo="mono")


def _fields(xml: bytes) -> dict[str, str]:
    return {name.decode(): value.decode() for name, value in _XML_FIELD.findall(xml)}


def _number(fields: dict[str, str], name: str) -> float:
    try:
        value = float(fields.get(name, 0))
    except ValueError:
        return 0.0
    return value if math.isfinite(value) else 0.0


def _cropped_area(fields: dict[str, str]) -> Coverage:
    names = ("CroppedAreaLeft", "CroppedAreaTop", "CroppedAreaImageWidth", "CroppedAreaImageHeight")
    left, top, width, height = (_number(fields, f"{name}Pixels") for name in names)
    full_width = _number(fields, "FullPanoWidthPixels")
    full_height = _number(fields, "FullPanoHeightPixels") or full_width / 2
    if min(width, height, full_width, full_height) <= 0:
        return Coverage()
    return _bounds(
        left / full_width, top / full_height, 1 - (left + width) / full_width, 1 - (top + height) / full_height
    )


def _bounds(left: float, top: float, right: float, bottom: float) -> Coverage:
    """From the shares of the sphere that are cut off at each edge."""
    if left + right > 0.999 or top + bottom > 0.999:
        return Coverage()
    left, right = (left, right) if left + right > 1e-4 else (0, 0)
    top, bottom = (top, bottom) if top + bottom > 1e-4 else (0, 0)
    return Coverage(
        *(round(angle, 4) for angle in (360 * left - 180, 180 - 360 * right, 180 * bottom - 90, 90 - 180 * top))
    )
