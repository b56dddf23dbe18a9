"""The 360 tags: Spherical Video V1 and V2 for video, and Photo Sphere XMP for stills."""

import math
import re
import struct
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from pano360.coverage import Coverage
from pano360.layouts import boxes
from pano360.layouts.layout import Layout
from pano360.shapes import Size

# The values of FFmpeg's AVSphericalProjection and AVStereo3DType.
_PROJECTIONS = ("equirectangular", "cubemap", "equirectangular", "180", "flat", "fisheye", "fisheye")
_STEREO = ("mono", "side-by-side", "top-bottom")
_V1_STEREO = {"mono": "mono", "left-right": "side-by-side", "top-bottom": "top-bottom"}
_XML_FIELD = re.compile(rb"""(?:GPano|GSpherical):(\w{1,40})\s*(?:=\s*["']|>)\s*([\w.+-]{1,40})""")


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


def video_tag(path: Path, size: Size, side_data: Mapping[str, bytes], metadata: Mapping[str, str]) -> Tag:
    """The Spherical Video tag of a track of `size`. Where a file has both versions, V2 holds.

    Args:
        side_data: FFmpeg's side data of the first frame, by the name of its type.
        metadata: The text tags of the file and the track, among which Matroska keeps V1.
    """
    stereo = _stereo_mode(side_data.get("STEREO3D"))
    if boxes.has_mesh(path):
        return Tag(other="mesh", stereo=stereo)
    mp4_xml = boxes.spherical_xml(path)
    # FFmpeg presents an MP4 file's V1 tag as V2, without its crop.
    if "SPHERICAL" in side_data and (boxes.has_sphere_box(path) or not mp4_xml):
        return _version_2(side_data["SPHERICAL"], stereo, size)
    matroska_xml = "".join(text for name, text in metadata.items() if name.lower().startswith("spherical-video"))
    return _version_1(_fields(mp4_xml or matroska_xml.encode(errors="replace")), stereo, size)


def photo_tag(xmp: bytes, size: Size) -> Tag:
    """The Photo Sphere tag in the XMP of a picture of `size`."""
    fields = _fields(xmp)
    if not fields.keys() & {"ProjectionType", "FullPanoWidthPixels"}:
        return Tag()
    if fields.get("ProjectionType", "equirectangular").lower() != "equirectangular":
        return Tag(other=fields["ProjectionType"])
    area_size = _size(fields, "CroppedAreaImage", (0, 0))
    full_size = _size(fields, "FullPano", (0, _number(fields, "FullPanoWidthPixels") / 2))
    bounds = _cropped_area(fields, area_size, full_size)
    # Editors keep the tag of a picture that they crop, and the shape then gives that away.
    if not math.isclose(size[0] / size[1], bounds.width / bounds.height, rel_tol=0.02):
        return Tag()
    # The heading is a compass bearing, which has no effect on the picture.
    pose = 0.0, _number(fields, "PosePitchDegrees"), _number(fields, "PoseRollDegrees")
    return Tag(Layout(bounds=bounds, pose=pose), stereo="mono")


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


def _stereo_mode(stereo_3d: bytes | None) -> str | None:
    """The packing that FFmpeg's `AVStereo3D` gives, if it is one that is read."""
    mode = struct.unpack_from("i", stereo_3d)[0] if stereo_3d else -1
    return _STEREO[mode] if 0 <= mode < len(_STEREO) else None


def _version_2(mapping: bytes, stereo: str | None, size: Size) -> Tag:
    """The tag that FFmpeg's `AVSphericalMapping` holds."""
    kind, yaw, pitch, roll, left, top, right, bottom, padding = struct.unpack_from("4i5I", mapping)
    name = _PROJECTIONS[kind] if 0 <= kind < len(_PROJECTIONS) else "unknown"
    if name not in ("equirectangular", "cubemap", "180"):
        return Tag(other=None if name == "flat" else name, stereo=stereo)
    # The specification turns the picture by right-handed rotations about OpenGL's axes: a positive yaw takes its
    # centre to the left, pitch takes it up, and roll turns it anticlockwise. FFmpeg passes the numbers on unchanged,
    # though its header describes yaw and roll as the specification's first draft did, the other way round.
    layout = replace(Layout.parse(name), pose=(-yaw / 65536, pitch / 65536, -roll / 65536))
    if name == "cubemap":
        across, down = Layout(stereo=stereo or "mono").eyes
        shares = padding * across / size[0], padding * down / size[1]
        layout = replace(layout, padding=shares, turned_poles=True)
    elif name == "equirectangular":
        layout = replace(layout, bounds=_bounds(*(share / 2**32 for share in (left, top, right, bottom))))
    return Tag(layout, stereo=stereo)


def _version_1(fields: dict[str, str], stereo: str | None, size: Size) -> Tag:
    """The tag that V1's XML fields give. Its stereo mode overrides the container's, and its sizes are one eye's."""
    required = {"Spherical": "true", "Stitched": "true", "ProjectionType": "equirectangular"}
    if any(fields.get(name, "").lower() != value for name, value in required.items()):
        return Tag(stereo=stereo)
    stereo = _V1_STEREO.get(fields.get("StereoMode", "").lower(), stereo)
    across, down = Layout(stereo=stereo or "mono").eyes
    eye = size[0] / across, size[1] / down
    area_size, full_size = _size(fields, "CroppedAreaImage", eye), _size(fields, "FullPano", eye)
    # Converters keep the tag of a video that they shrink, whose size is then no default for a cropped area.
    names_area = any(_number(fields, name) for name in fields if name.startswith("CroppedArea"))
    if not names_area and math.isclose(eye[0] / eye[1], full_size[0] / full_size[1], rel_tol=0.02):
        return Tag(Layout(), stereo=stereo)
    return Tag(Layout(bounds=_cropped_area(fields, area_size, full_size)), stereo=stereo)


def _fields(xml: bytes) -> dict[str, str]:
    """The Photo Sphere or Spherical Video fields in XML, written as attributes or as elements."""
    return {name.decode(): value.decode() for name, value in _XML_FIELD.findall(xml)}


def _number(fields: dict[str, str], name: str) -> float:
    """A field as a finite number, or 0 if it is missing or anything else."""
    try:
        value = float(fields.get(name, 0))
    except ValueError:
        return 0.0
    return value if math.isfinite(value) else 0.0


def _size(fields: dict[str, str], prefix: str, default: tuple[float, float]) -> tuple[float, float]:
    """The fields `{prefix}WidthPixels` and `{prefix}HeightPixels`, each with a default."""
    return _number(fields, f"{prefix}WidthPixels") or default[0], _number(fields, f"{prefix}HeightPixels") or default[1]


def _cropped_area(fields: dict[str, str], size: tuple[float, float], full_size: tuple[float, float]) -> Coverage:
    """The directions in an area of `size`, placed by the fields in a whole panorama of `full_size`."""
    if min(*size, *full_size) <= 0:
        return Coverage()
    left = _number(fields, "CroppedAreaLeftPixels") / full_size[0]
    top = _number(fields, "CroppedAreaTopPixels") / full_size[1]
    return _bounds(left, top, 1 - left - size[0] / full_size[0], 1 - top - size[1] / full_size[1])


def _bounds(left: float, top: float, right: float, bottom: float) -> Coverage:
    """The directions that remain once these shares of the sphere are cut off at each edge."""
    if left + right > 0.999 or top + bottom > 0.999:
        return Coverage()
    left, right = (left, right) if left + right > 1e-4 else (0, 0)
    top, bottom = (top, bottom) if top + bottom > 1e-4 else (0, 0)
    angles = 360 * left - 180, 180 - 360 * right, 180 * bottom - 90, 90 - 180 * top
    return Coverage(*(round(angle, 4) for angle in angles))
