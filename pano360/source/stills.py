"""Still pictures, which Pillow decodes: to 8-bit sRGB, with their orientation and their XMP."""

import contextlib
import io
import threading
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
import pillow_heif
from av.video.reformatter import ColorPrimaries, ColorTrc
from PIL import (  # noqa: F401 (a plugin registers itself; otherwise Pillow imports all fifty to find it)
    AvifImagePlugin,
    BmpImagePlugin,
    ExifTags,
    Image,
    ImageCms,
    JpegImagePlugin,
    PngImagePlugin,
    TiffImagePlugin,
    WebPImagePlugin,
)

from pano360.errors import InputError
from pano360.shapes import check_stored_size

_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "AVIF", "HEIF")
_DECODING_ERRORS = (OSError, ValueError, SyntaxError, EOFError, RuntimeError)
_pillow_settings = threading.Lock()

pillow_heif.register_heif_opener()


@dataclass(frozen=True)
class Still:
    """A decoded picture.

    Attributes:
        frame: RGB pixels, not yet turned upright.
        orientation: The EXIF orientation, from 1 (upright) to 8.
        xmp: The XMP metadata, which holds the Photo Sphere tag.
    """

    frame: av.VideoFrame
    orientation: int
    xmp: bytes


def read_still(path: Path) -> Still | None:
    """The main picture of a file, or None if the file is not a still. Raises `InputError` if it is damaged."""
    try:
        with _without_pillows_warnings():
            image = Image.open(_padded_if_jpeg(path), formats=_FORMATS)
        with image:
            if image.format == "AVIF" and getattr(image, "is_animated", False):
                return None
            check_stored_size(path, image.size)
            return _decoded(image)
    except Image.UnidentifiedImageError:
        return None
    except InputError:
        raise
    except _DECODING_ERRORS as error:
        raise InputError(f"{path} cannot be decoded: it is truncated or damaged. Copy or download it again.") from error


def _padded_if_jpeg(path: Path) -> Path | io.BytesIO:
    """A file for Pillow to open. Some phones leave out a JPEG's end marker, and libjpeg reads a few bytes ahead."""
    with path.open("rb") as file:
        start = file.read(2)
        return io.BytesIO(start + file.read() + bytes(16)) if start == b"\xff\xd8" else path


@contextlib.contextmanager
def _without_pillows_warnings() -> Iterator[None]:
    """Lift Pillow's limit on size, which is below ours, and silence its remarks on metadata. Both are global."""
    with _pillow_settings, warnings.catch_warnings(action="ignore"):
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = limit


def _decoded(image: Image.Image) -> Still:
    # Only TIFF checks its size again as it loads. Other pictures decode in parallel.
    with _without_pillows_warnings() if image.format == "TIFF" else contextlib.nullcontext():
        image.load()
    with _without_pillows_warnings():
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    frame = av.VideoFrame.from_numpy_buffer(np.asarray(_in_srgb(image)), "rgb24")
    if "icc_profile" not in image.info:
        # HEIF can describe its colours with the numbers that video uses.
        numbers = image.info.get("nclx_profile", {})
        frame.color_primaries = numbers.get("color_primaries", ColorPrimaries.BT709)
        frame.color_trc = numbers.get("transfer_characteristics", ColorTrc.BT709)
    return Still(frame, orientation, _xmp(image))


def _xmp(image: Image.Image) -> bytes:
    if isinstance(image, JpegImagePlugin.JpegImageFile):
        # Editors add packets of their own, and Pillow's `info` keeps only the last.
        return b"".join(data for _, data in image.applist if data.startswith(b"http://ns.adobe.com/"))
    xmp = image.info.get("xmp") or image.info.get("XML:com.adobe.xmp") or b""
    return xmp if isinstance(xmp, bytes) else str(xmp).encode()


def _in_srgb(image: Image.Image) -> Image.Image:
    """A picture of any mode as RGB, converted from its ICC profile if it has one. Transparency is ignored."""
    profile = image.info.get("icc_profile")
    image = _in_eight_bits(image)
    if profile:
        # Like a browser, show a picture as it is if its profile is damaged or made for other channels.
        with contextlib.suppress(ImageCms.PyCMSError):
            to_srgb = ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), image.mode, "RGB")
            if image.mode != "RGB" or _changes_colours(to_srgb):
                return to_srgb.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


def _in_eight_bits(image: Image.Image) -> Image.Image:
    """A picture as grey, RGB or CMYK, with 8 bits a channel. Pillow's own conversion would clip deeper greys."""
    if image.mode in ("L", "RGB", "CMYK"):
        return image
    if image.mode == "F" or image.mode.startswith("I"):
        white = 1 if image.mode == "F" else 65535
        levels = np.nan_to_num(np.asarray(image, np.float32) * (255 / white))
        return Image.fromarray(np.rint(levels).clip(0, 255).astype(np.uint8))
    if image.mode == "P":
        image = image.convert("RGBA")
    return image.convert("L" if image.mode in ("1", "LA") else "RGB")


def _changes_colours(transform: ImageCms.ImageCmsTransform) -> bool:
    """Whether a transform of RGB does more than round. Most profiles are sRGB, and applying one is slow."""
    levels = np.arange(0, 256, 51, dtype=np.uint8)
    colours = np.stack(np.meshgrid(levels, levels, levels), axis=-1).reshape(1, -1, 3)
    converted = np.asarray(transform.apply(Image.fromarray(colours)), int)
    return bool(np.abs(converted - colours).max() > 2)
