import io

import cv2
import numpy as np
import pytest
import tensorflow as tf
from PIL import Image, ImageOps
from support.served import encoded, pictures

from export.pictures import decode_all, shrink
from layers.clip_resampler import resize
from layers.still_resampler import StillResampler
from pano360.resampling import resize_picture
from zoo.inference.panoramas import Panorama
from zoo.synthetic.dancer_scenes import Scene

SIZE = (48, 64)
PICTURE = pictures((192, 256, 3))
traced = tf.function(lambda files: decode_all(files, *SIZE), input_signature=[tf.TensorSpec([None], tf.string)])


def decode(file):
    return traced([file])[0].numpy().astype(float)


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def as_pillow_shows(file):
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(file))).convert("RGB")
    return np.asarray(upright.resize(SIZE[::-1], Image.Resampling.BILINEAR), float)


@pytest.mark.parametrize("shape", [SIZE, (1, 1), (20, 31), (97, 129), (500, 1001), (700, 5)])
def test_shrinking_is_the_models_own_filter(shape):
    picture = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    exact = resize(picture.astype("float32"), *SIZE)
    in_an_export = shrink(tf.constant(picture), tf.constant(SIZE), tf.constant(shape, tf.float32))
    in_a_keras_file = StillResampler(SIZE)(picture[None])[0]
    for found in (in_an_export, in_a_keras_file, resize_picture(picture, SIZE[::-1])):
        np.testing.assert_allclose(found, exact, atol=0.51)


def test_python_gives_a_model_the_pixels_that_an_export_does(tmp_path):
    panorama = next(Scene(0).frames(None, (512, 256), np.zeros(1)))
    (tmp_path / "still.png").write_bytes(encoded(panorama))
    for image in (panorama, tmp_path / "still.png"):
        differences = np.abs(Panorama.of(image).picture(SIZE[::-1]) - decode(encoded(panorama)))
        assert differences.max() <= 1
        assert differences.mean() < 1e-3


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
@pytest.mark.parametrize("width", [300, 700, 2000])
def test_stripes_finer_than_the_result_become_grey(width, suffix):
    stripes = np.broadcast_to((np.arange(width) % 2 * 255).astype(np.uint8)[:, None], (width * 3 // 4, width, 3))
    plain = cv2.resize(np.ascontiguousarray(stripes), SIZE[::-1], interpolation=cv2.INTER_LINEAR)
    assert np.abs(plain - 127.5).max() > 50
    assert np.abs(decode(encoded(stripes, suffix))[:, 1:-1] - 127.5).max() < 6


@pytest.mark.parametrize(
    ("mode", "kind", "options"),
    [
        ("RGB", "JPEG", {}),
        ("RGB", "JPEG", {"progressive": True}),
        ("L", "JPEG", {}),
        ("CMYK", "JPEG", {}),
        ("RGBA", "PNG", {}),
        ("P", "PNG", {}),
        ("LA", "PNG", {}),
        ("1", "PNG", {}),
    ],
)
def test_files_as_people_save_them(mode, kind, options):
    file = saved(Image.fromarray(PICTURE).convert(mode), kind, **options)
    assert np.abs(decode(file) - as_pillow_shows(file)).mean() < 2


def test_a_size_that_the_jpeg_decoder_rounds_up_is_not_shifted():
    picture = np.zeros((577, 769, 3), np.uint8)
    picture[:, 700:] = 255
    file = encoded(picture, ".jpg")
    assert np.abs(decode(file) - as_pillow_shows(file)).max() < 20


def test_sixteen_bits_and_a_plain_picture_that_packs_very_small():
    assert np.abs(decode(encoded(PICTURE.astype(np.uint16) * 257)) - decode(encoded(PICTURE))).max() <= 1
    for kind, options in (("JPEG", {"progressive": True, "optimize": True}), ("PNG", {"optimize": True})):
        assert np.abs(decode(saved(Image.new("L", (5000, 2500), 90), kind, **options)) - 90).max() <= 1


@pytest.mark.parametrize(("kind", "endian"), [("JPEG", "<"), ("JPEG", ">"), ("PNG", ">")])
def test_exif_orientation_is_applied(kind, endian):
    for orientation in range(10):
        exif = Image.Exif()
        exif.endian = endian
        exif.update({0x10F: "Maker", 0x112: orientation, 0x131: "Software"})
        file = saved(Image.fromarray(PICTURE), kind, exif=exif)
        assert np.abs(decode(file) - as_pillow_shows(file)).mean() < 2, orientation


def test_broken_exif_is_ignored():
    plain = saved(Image.fromarray(PICTURE), "JPEG")
    for exif in (b"Exif\0\0", b"Exif\0\0II*\0\xff\xff\xff\xff", b"Exif\0\0MM\0*\0\0\0\x08\xff\xff"):
        np.testing.assert_array_equal(decode(saved(Image.fromarray(PICTURE), "JPEG", exif=exif)), decode(plain))


def test_no_slice_has_a_negative_stride_on_which_the_servers_layout_optimiser_fails():
    functions = traced.get_concrete_function().graph.as_graph_def().library.function
    strides = [
        tf.make_ndarray(node.attr["value"].tensor)
        for function in functions
        for node in function.node_def
        if node.op == "Const" and node.name.endswith("/stack_2")
    ]
    assert strides
    assert all((stride > 0).all() for stride in strides)
