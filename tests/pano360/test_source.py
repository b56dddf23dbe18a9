import os
import struct
import zlib
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image
from support.videos import difference, flat_scene, footage, make_picture, make_video, number_in, numbered, scene, tone

from pano360.errors import InputError
from pano360.segments import sample_frames
from pano360.source import media_files, open_flat, open_source
from pano360.source.decoding import Decoder
from pano360.source.nal_units import is_below_top_layer

ENCODINGS = {
    "h264.mp4": {},
    "h264-open-groups.mp4": {"options": {"x264-params": "open-gop=1:keyint=8:b-adapt=0"}},
    "h264-full-range.mov": {"full_range": True},
    "h264-601.mkv": {"matrix": "ITU601"},
    "h264-10-bit-422.mp4": {"pixels": "yuv422p10le"},
    "h264-late.ts": {"start": 100.0},
    "h264-late.mp4": {"start": 7.0},
    "h264-fragments.mp4": {"muxer": {"movflags": "frag_keyframe+empty_moov"}},
    "h264.avi": {},
    "hevc.mp4": {"codec": "libx265"},
    "hevc-10-bit.mkv": {"codec": "libx265", "pixels": "yuv420p10le", "full_range": True},
    "vp9-late.webm": {"codec": "libvpx-vp9", "start": 3.0},
    "av1-10-bit.mp4": {"codec": "libsvtav1", "pixels": "yuv420p10le"},
    "旅 行 100%d: a.mp4": {},
}


@pytest.mark.parametrize("name", ENCODINGS)
def test_every_encoding_gives_the_same_pictures_at_the_same_times(tmp_path, name):
    frames = list(footage(3))
    source = open_source(make_video(tmp_path / name, frames, **{"options": {"g": "8"}} | ENCODINGS[name]))
    assert (source.layout, source.size, source.rate, source.is_still) == ("equirectangular", (256, 128), 10, False)
    assert source.duration == pytest.approx(3, abs=0.01)
    assert difference(source.picture(1.0), frames[10]) < 2.5
    with Decoder(source.track) as decoder:
        for index in 29, 0, 15, 16, 7, 8, 23, 1, 28, 14:
            assert number_in(source.present(decoder.at(index / 10 + 0.03).picture, source.size)) == index


def test_a_seek_decodes_an_hevc_frame_that_only_a_higher_layer_refers_to(tmp_path):
    frames = (numbered(np.roll(scene(), index, axis=1), index) for index in range(24))
    options = {"g": "150", "x265-params": "log-level=none:pools=1:temporal-layers=3"}
    path = make_video(tmp_path / "a.mp4", frames, codec="libx265", options=options)
    data = bytearray(path.read_bytes())
    with av.open(path) as container:
        middle = [packet.pos + 4 for packet in container.demux() if bytes(packet)[4:6] == b"\6\2"]
    for position in middle:
        data[position] = 4  # TSA_R becomes TSA_N: no frame of its own layer refers to it.
    path.write_bytes(data)
    source = open_source(path)
    with Decoder(source.track) as decoder:
        in_order = [source.present(frame.picture, source.size) for frame in decoder.frames(0)]
    assert middle and len(in_order) == 24
    with av.open(path) as container:
        codec = container.streams.video[0].codec_context
        protected = [packet.pos + 4 for packet in container.demux() if is_below_top_layer(packet, codec)]
        assert set(middle) < set(protected) and len(protected) < 24
    for index in range(12):
        np.testing.assert_array_equal(source.picture(index / 10), in_order[index])


def test_a_webm_with_alpha_is_not_damaged(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (4, 128, 256, 1), np.uint8)
    frames = [np.dstack([image, alpha]) for image, alpha in zip(footage(0.4), noise, strict=True)]
    source = open_source(make_video(tmp_path / "a.webm", frames, 5, codec="libvpx-vp9", pixels="yuva420p"))
    assert [number_in(sample.image) for sample in sample_frames(source, source.size)] == [0, 1, 2, 3]


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_variable_rate_goes_by_timestamps(tmp_path, suffix):
    times = [0, 0.1, 0.15, 0.2, 2.0, 2.1, 2.13, 2.2, 2.3, 2.4]
    source = open_source(make_video(tmp_path / f"a.{suffix}", footage(1), times=times))
    assert [number_in(source.picture(time)) for time in (0.16, 1.9, 2.0, 2.15)] == [2, 3, 4, 6]
    assert 2.4 < source.duration < 3


@pytest.mark.parametrize(("transfer", "white"), [(16, 0.58), (18, 0.75)], ids=["pq", "hlg"])
def test_hdr_has_sane_colours(tmp_path, transfer, white):
    # Diffuse white, the brightest signal, 18% grey (ITU-R BT.2408), and both mixed as a red.
    patches = np.array([[white] * 3, [1] * 3, [0.38] * 3, [white, 0.38, 0.38]])
    image = np.repeat(np.repeat(np.rint(patches * 65535).astype(np.uint16)[None], 64, 0), 32, 1)
    colour = {"color_trc": transfer, "color_primaries": 9}
    path = make_video(tmp_path / "a.mp4", [image], pixels="yuv420p10le", matrix="BT2020", colour=colour)
    white, brightest, grey, red = open_source(path, "equirectangular").picture(0, (128, 64))[32, 16::32].astype(int)
    assert 210 < white.min() <= white.max() < 240 < brightest.min() and np.ptp(white) < 4
    assert 100 < grey.min() <= grey.max() < 125
    assert red[0] > 210 and red[1:].max() < grey.min()


@pytest.mark.parametrize("degrees", [90, 180, -90])
def test_a_rotated_phone_clip_comes_upright(tmp_path, degrees):
    source = open_flat(make_video(tmp_path / "a.mp4", [flat_scene()], rotation=degrees))
    assert difference(source.picture(), np.rot90(flat_scene(), degrees // 90)) < 2.5


def test_pixels_become_square(tmp_path):
    assert open_flat(make_video(tmp_path / "a.mp4", [flat_scene()], pixel_aspect=Fraction(3, 2))).size == (240, 120)


@pytest.mark.parametrize("name", ["a.jpg", "a%03d.PNG"])
def test_a_still_panorama(tmp_path, name):
    source = open_source(make_picture(tmp_path / name, scene()))
    assert source.is_still and difference(source.picture(3.0), scene()) < 2


def test_shrinking_does_not_alias(tmp_path):
    stripes = np.zeros((512, 1024, 3), np.uint8)
    stripes[:, ::2] = 255
    small = open_source(make_picture(tmp_path / "a.png", stripes), "equirectangular").picture(0, (100, 50))
    assert np.abs(small - 127.5).max() < 16


def refusal(path):
    with pytest.raises(InputError) as error:
        open_source(path)
    assert path.name in str(error.value) and "\n" not in str(error.value)
    return str(error.value).replace(str(path), "")


@pytest.mark.parametrize("suffix", ["ts", "mp4"])
def test_a_clip_cut_between_keyframes_starts_where_players_start_it(tmp_path, suffix):
    whole = make_video(tmp_path / f"whole.{suffix}", footage(4), options={"g": "10"})
    path = tmp_path / f"cut.{suffix}"
    with av.open(str(whole)) as reader, av.open(str(path), "w") as writer:
        stream = writer.add_stream_from_template(reader.streams.video[0])
        # A broadcast begins with frames that cannot be decoded; an MP4 file hides those before time zero.
        for packet in list(reader.demux(video=0))[5 if suffix == "ts" else 0 : -1]:
            shift = 0 if suffix == "ts" else round(0.5 / packet.time_base)
            packet.stream, packet.pts, packet.dts = stream, packet.pts - shift, packet.dts - shift
            writer.mux(packet)
    source, first = open_source(path), 10 if suffix == "ts" else 5
    assert source.duration == pytest.approx(4 - first / 10)
    assert [number_in(source.picture(time)) - first for time in (0, 0.2, 2)] == [0, 2, 20]


def test_what_is_not_a_video_is_refused(tmp_path):
    assert "does not exist" in refusal(tmp_path / "missing.mp4")
    assert "folder" in refusal(tmp_path)
    os.mkfifo(tmp_path / "pipe.mp4")
    assert "not a regular file" in refusal(tmp_path / "pipe.mp4")
    make_video(tmp_path / "real.mp4", footage(1))
    for name, content, cause in [
        ("a.mp4", b"", "empty"),
        ("b.mp4", b"some words\n" * 500, "not a video"),
        ("c.txt", b"some words\n" * 500, "not a video"),
        ("d.jpg", b"some words\n" * 500, "not a video or a picture"),
        ("e.mp4", b"ffconcat version 1.0\nfile real.mp4\n", "not a video"),
    ]:
        (tmp_path / name).write_bytes(content)
        assert cause in refusal(tmp_path / name)


@pytest.mark.parametrize(("name", "lengths"), [("a.ts", (40, 30)), ("a.mpg", (25, 800))])
def test_recordings_put_end_to_end_are_refused(tmp_path, name, lengths):
    path, codec = tmp_path / name, "libx264" if name == "a.ts" else "mpeg2video"
    parts = [make_video(path, [scene((64, 32))] * length, 25, codec=codec).read_bytes() for length in lengths]
    path.write_bytes(b"".join(parts))
    with pytest.raises(InputError, match="several recordings"):
        list(sample_frames(open_source(path, "equirectangular"), (64, 32)))


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("a.png", {"icc_profile": bytes(200)}),
        ("a.tif", {"dpi": (300, 300), "icc_profile": bytes(200)}),
        ("a.tif", {"compression": "jpeg", "quality": 95}),
        ("a.jpg", {"icc_profile": bytes(200), "progressive": True, "quality": 95}),
    ],
)
def test_pictures_as_editors_save_them(tmp_path, name, settings):
    Image.fromarray(scene()).save(tmp_path / name, **settings)
    assert difference(open_source(tmp_path / name).picture(), scene()) < 2
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:2000])
    assert "damaged" in refusal(tmp_path / name)


def test_sound_alone_is_refused(tmp_path):
    with av.open(str(tmp_path / "a.m4a"), "w") as container:
        stream = container.add_stream("aac", 48000, layout="stereo")
        block = av.AudioFrame.from_ndarray(tone(0.2), "fltp", "stereo")
        block.sample_rate = 48000
        container.mux(stream.encode(block) + stream.encode(None))
    assert "only sound" in refusal(tmp_path / "a.m4a")


@pytest.mark.parametrize("name", ["a.mp4", "faststart.mp4", "a.mkv", "a.flv", "a.jpg", "a.png"])
def test_a_truncated_file_is_refused(tmp_path, name):
    path = tmp_path / name
    if path.suffix in (".jpg", ".png"):
        make_picture(path, scene())
    else:
        make_video(path, footage(4), options={"g": "5"}, muxer={"movflags": "faststart"} if "fast" in name else None)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert "truncated" in refusal(path)


@pytest.mark.parametrize("size", [(16400, 8), (60000, 30000)])
def test_sizes_past_the_limit_are_refused(tmp_path, size):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header, rows = struct.pack(">2I5B", *size, 8, 0, 0, 0, 0), zlib.compress(bytes(8 * (size[0] + 1)))
    content = b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")
    (tmp_path / "a.png").write_bytes(content)
    assert "16384" in refusal(tmp_path / "a.png")


def test_media_files(tmp_path):
    for name in "b.MP4", "a/c.jpg", "a/._c.jpg", ".cache/d.png", "notes.txt":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    assert media_files(tmp_path) == [tmp_path / "a" / "c.jpg", tmp_path / "b.MP4"]
    with pytest.raises(InputError, match="does not exist"):
        media_files(tmp_path / "missing")


def test_a_title_that_is_not_utf8_is_no_obstacle(tmp_path):
    path = make_video(tmp_path / "a.mkv", [scene()])
    assert b"Lavf" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"Caf\xe9"))
    assert difference(open_source(path).picture(), scene()) < 3
