"""Stills as phones, cameras and editors write them."""

import struct
import warnings
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms
from support.videos import difference, flat_scene, make_picture, scene

from pano360 import Keyframe, Plan, Shot, project, render
from pano360.errors import InputError
from pano360.segments import read_segments
from pano360.source import media_files, open_flat, open_source

pillow_heif.register_heif_opener()

SUFFIXES = ["jpg", "png", "webp", "tif", "heic", "avif"]
GOOD = {"quality": 95, "speed": 10, "enc_params": {"preset": "ultrafast"}}
P3_TO_XYZ = [(0.5151, 0.2412, -0.0011), (0.2920, 0.6922, 0.0419), (0.1571, 0.0666, 0.7841)]
"""Display P3's red, green and blue under D50, as ICC profiles give them."""
P3_COLOUR, IN_SRGB = (200, 100, 60), (215, 93, 47)


def save(path, image, **settings):
    Image.fromarray(image).save(path, **({} if path.suffix == ".tif" else GOOD) | settings)
    return path


def display_p3():
    """An ICC profile: sRGB's, with other primaries."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    for name, primary in zip((b"rXYZ", b"gXYZ", b"bXYZ"), P3_TO_XYZ, strict=True):
        (offset,) = struct.unpack_from(">I", profile, profile.index(name) + 4)
        struct.pack_into(">3i", profile, offset + 8, *(round(value * 65536) for value in primary))
    return bytes(profile)


@pytest.mark.parametrize("suffix", [*SUFFIXES, "bmp"])
def test_each_format_is_listed_shown_and_refused_if_cut_short(tmp_path, suffix):
    path = save(tmp_path / f"a.{suffix}", scene())
    assert media_files(tmp_path) == [path]
    source = open_source(path)
    assert source.is_still and difference(source.picture(), scene()) < 2.5
    (segment,) = read_segments(source, (256, 128), 2)
    assert difference(segment.frames[1], scene()) < 2.5
    plan = Plan(path, [Shot(0, 1, (Keyframe(0, 170, 20, 90),))], "1:1", source.layout)
    view = cv2.imread(str(render(plan, tmp_path / "view.png", size=(100, 100))), cv2.IMREAD_COLOR_RGB)
    assert difference(view, project(scene(), 170, 20, 90, (100, 100))) < 2.5
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match=r"truncated|damaged"):
        open_source(path)


@pytest.mark.parametrize("second", [scene((64, 32), seed=1), scene(seed=1)[..., 0]], ids=["preview", "gain-map"])
def test_a_jpeg_with_a_second_picture_gives_the_first(tmp_path, second):
    path = save(tmp_path / "a.jpg", scene(), format="MPO", save_all=True, append_images=[Image.fromarray(second)])
    assert difference(open_source(path).picture(), scene()) < 2


@pytest.mark.parametrize("ending", [b"", b"\xff\xd9\0\0\0\x18ftypmp42" + bytes(range(256))], ids=["none", "video"])
def test_a_jpeg_may_lack_its_end_marker_or_go_on_after_it(tmp_path, ending):
    path = save(tmp_path / "a.jpg", scene())
    path.write_bytes(path.read_bytes()[:-2] + ending)
    assert difference(open_source(path).picture(), scene()) < 2


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_icc_profile_is_applied(tmp_path, suffix):
    path = save(tmp_path / f"a.{suffix}", np.full((32, 32, 3), P3_COLOUR, np.uint8), icc_profile=display_p3())
    assert open_flat(path).picture()[16, 16].tolist() == pytest.approx(IN_SRGB, abs=4)


def test_a_heic_may_name_its_primaries_by_number(tmp_path):
    numbers = {"color_primaries": 12, "transfer_characteristics": 13, "matrix_coefficients": 6, "full_range_flag": 1}
    path = save(tmp_path / "a.heic", np.full((32, 32, 3), P3_COLOUR, np.uint8), **numbers)
    assert open_flat(path).picture()[16, 16].tolist() == pytest.approx(IN_SRGB, abs=4)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_agrees_with_opencv(tmp_path, orientation):
    path = make_picture(tmp_path / "a.jpg", flat_scene(), orientation=orientation)
    assert difference(open_flat(path).picture(), cv2.imread(str(path))[..., ::-1]) < 1.5


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_each_format_is_turned_upright_once(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x112] = 6
    path = save(tmp_path / f"a.{suffix}", np.rot90(flat_scene()), exif=exif.tobytes())
    assert difference(open_flat(path).picture(), flat_scene()) < 2.5


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("kind", ["grey", "16-bit", "16-bit-grey", "alpha"])
def test_depths_and_channels(tmp_path, kind, suffix):
    bgr, grey = scene()[..., ::-1], scene()[..., 0]
    stored = {
        "grey": grey,
        "16-bit": bgr * np.uint16(257),
        "16-bit-grey": grey * np.uint16(257),
        "alpha": np.dstack([bgr, grey | 255]),
    }[kind]
    cv2.imwrite(str(tmp_path / f"a.{suffix}"), stored)
    expected = np.dstack([grey] * 3) if "grey" in kind else scene()
    assert difference(open_source(tmp_path / f"a.{suffix}").picture(), expected) < 1


@pytest.mark.parametrize(("name", "mode"), [("a.png", "P"), ("a.jpg", "CMYK")])
def test_palettes_and_inks(tmp_path, name, mode):
    Image.fromarray(scene()).convert(mode, palette=Image.Palette.ADAPTIVE).save(tmp_path / name, quality=95)
    assert difference(open_source(tmp_path / name).picture(), scene()) < 3


def cropped_xmp(padding=0):
    fields = {"FullPanoWidth": 384, "FullPanoHeight": 192, "CroppedAreaTop": 32}
    fields |= {"CroppedAreaImageWidth": 384, "CroppedAreaImageHeight": 128}
    attributes = " ".join(f'GPano:{name}Pixels="{value}"' for name, value in fields.items())
    return f"<x:xmpmeta>{' ' * padding}<rdf:Description {attributes}/></x:xmpmeta>".encode()


@pytest.mark.parametrize("suffix", ["webp", "tif", "heic", "avif"])
def test_xmp_is_found_however_far_into_the_file(tmp_path, suffix):
    xmp = cropped_xmp(padding=1 << 20)
    settings = {"tiffinfo": {700: xmp}} if suffix == "tif" else {"xmp": xmp}
    path = save(tmp_path / f"a.{suffix}", scene((384, 192))[32:160], **settings)
    assert open_source(path).layout == "cropped-360x120"


def test_compressed_xmp_after_the_pixels_of_a_png(tmp_path):
    path = save(tmp_path / "a.png", scene((384, 192))[32:160])
    chunk = b"iTXtXML:com.adobe.xmp\0\1\0\0\0" + zlib.compress(cropped_xmp())
    data = path.read_bytes()
    path.write_bytes(data[:-12] + (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) + data[-12:])
    assert open_source(path).layout == "cropped-360x120"


@pytest.mark.parametrize("suffix", ["jpg", "tif"])
def test_pillows_own_limit_on_size_neither_applies_nor_changes(tmp_path, monkeypatch, suffix):
    path = save(tmp_path / f"a.{suffix}", scene(), compression="tiff_lzw")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    with warnings.catch_warnings(action="error"):
        assert difference(open_source(path).picture(), scene()) < 2
    assert Image.MAX_IMAGE_PIXELS == 1000
