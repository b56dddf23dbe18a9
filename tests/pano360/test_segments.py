import gc
import threading

import av
import numpy as np
import pytest
from support.videos import difference, footage, make_picture, make_video, number_in, numbered, scene

from pano360.errors import InputError
from pano360.segments import read_segments, sample_frames, sample_video
from pano360.segments.gop_scan import scan_gops
from pano360.source import open_source
from pano360.source.colour import Colour
from pano360.source.decoding import Decoder

SIZE = (256, 128)
CUTS = (3.3, 15.0, 15.6)
BOUNDS = [(0, 3.3, False), (3.3, 8.3, True), (8.3, 15, False), (15, 15.6, True), (15.6, 20.6, True), (20.6, 23, False)]
FIXED = {"g": "10", "sc_threshold": "0"}
ENCODINGS = {
    "fixed-groups.mp4": {"options": FIXED},
    "scene-cuts.mkv": {"options": {"g": "10"}},
    "two-seconds.ts": {"options": FIXED | {"g": "20"}, "start": 50.0},
    "four-seconds.mp4": {"options": FIXED | {"g": "40"}},
    "one-group.mp4": {"options": FIXED | {"g": "999"}},
    "all-keyframes.mp4": {"options": {"g": "1"}},
    "open-groups.mp4": {"codec": "libx265", "options": {"g": "12"}},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"g": "10"}},
    "av1.mp4": {"codec": "libsvtav1", "options": {"g": "10"}},
}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return open_source(make_video(tmp_path_factory.mktemp("clips") / "a.mp4", footage(23, cuts=CUTS), options=FIXED))


@pytest.fixture
def skim(monkeypatch):
    monkeypatch.setattr("pano360.segments.reading.SKIM_PIXELS", 0)


def summary(items):
    return [
        (round(item.start, 3), round(item.end, 3), item.after_cut, [number_in(frame) for frame in item.frames])
        for item in items
    ]


def test_segments_tile_the_shots_and_sample_at_five_a_second(source):
    found = summary(read_segments(source, SIZE))
    assert [item[:3] for item in found] == BOUNDS
    for start, end, _, numbers in found:
        samples = range(round(start * 10), round(end * 10), 2)
        assert numbers == [samples[int((i + 0.5) * len(samples) / 16)] for i in range(16)]


def test_start_and_end_limit_the_work(source):
    assert [item[:3] for item in summary(read_segments(source, SIZE, 1, 2.05, 9))] == [
        (2.05, 3.3, False),
        (3.3, 9, True),
    ]
    for start, end in (23, None), (-1, None), (5, 5), (float("nan"), None):
        with pytest.raises(InputError):
            read_segments(source, SIZE, 1, start, end)


def test_a_restart_gives_the_same_segments(source):
    whole = summary(read_segments(source, SIZE, 8))
    for index in 1, 2, 4:
        assert summary(read_segments(source, SIZE, 8, whole[index][0])) == whole[index:]


@pytest.mark.parametrize("name", ENCODINGS)
def test_skimming_finds_the_same_cuts_and_restarts_exactly(tmp_path, skim, name):
    source = open_source(make_video(tmp_path / name, footage(23, cuts=CUTS), **ENCODINGS[name]))
    found = summary(read_segments(source, SIZE, 3))
    assert [item[:3] for item in found] == BOUNDS
    for start, end, _, numbers in found:
        edges = np.linspace(start * 10, end * 10, 4)
        assert (edges[:-1] - 1 < numbers).all() and (numbers < edges[1:]).all() and numbers[0] >= round(start * 10)
    for index in 2, 3:
        assert summary(read_segments(source, SIZE, 3, found[index][0])) == found[index:]


def test_only_gops_with_a_cut_and_the_last_are_decoded(source):
    assert [gop.start for gop in scan_gops(source.track, 0, 23) if not gop.keyframe] == [3, 14, 15, 22]


def test_skimming_finds_a_cutaway_between_two_keyframes(tmp_path, skim):
    frames = [numbered(scene(seed=int(70 <= index < 80)), index) for index in range(150)]
    source = open_source(make_video(tmp_path / "a.mp4", frames, 30, options=FIXED | {"g": "30"}))
    assert [item[0] for item in summary(read_segments(source, SIZE, 1))] == [0, 2.333, 2.667]


def test_flashes_and_pans_are_not_cuts(tmp_path):
    frames = [np.roll(scene(), 3 * index, axis=1) | np.uint8(224 * (index == 20)) for index in range(40)]
    assert len(list(read_segments(open_source(make_video(tmp_path / "a.mp4", frames)), SIZE))) == 1


def test_a_slight_shift_of_colour_is_not_a_cut(tmp_path):
    dark = np.repeat(scene()[..., :1] // 3, 3, axis=2)
    frames = [dark + np.uint8([20, 0, 0] if index < 10 else [0, 0, 12]) for index in range(20)]
    assert len(list(read_segments(open_source(make_video(tmp_path / "a.mp4", frames)), SIZE))) == 1


def test_a_slight_shift_of_colour_is_not_a_cut_while_the_camera_turns(tmp_path):
    dark = np.repeat(scene()[..., :1] // 3, 3, axis=2)
    tints = [np.uint8([20, 0, 0] if index < 10 else [0, 0, 12]) for index in range(20)]
    frames = [np.roll(dark, 6 * index, axis=1) + tint for index, tint in enumerate(tints)]
    assert len(list(read_segments(open_source(make_video(tmp_path / "a.mp4", frames)), SIZE))) == 1


def test_cuts_next_to_the_ends_are_found(tmp_path):
    source = open_source(make_video(tmp_path / "a.mp4", footage(2, cuts=(0.1, 1.9))))
    assert [item[0] for item in summary(read_segments(source, SIZE))] == [0, 0.1, 1.9]


def test_a_still_and_a_single_frame_give_one_segment(tmp_path):
    for path in make_picture(tmp_path / "a.png", scene()), make_video(tmp_path / "a.mp4", [scene()]):
        (segment,) = read_segments(open_source(path), (64, 32), 4)
        assert segment.frames.shape == (4, 32, 64, 3) and (segment.frames == segment.frames[0]).all()
        assert len(list(sample_frames(open_source(path), (64, 32)))) == 1


def test_samples(source):
    samples = list(sample_frames(source, SIZE, 2, 2.5, 4.5))
    found = [(sample.time, number_in(sample.image), sample.after_cut) for sample in samples]
    assert found == [(2.5, 25, False), (3, 30, False), (3.5, 35, True), (4, 40, False)]
    assert [number_in(sample.image) for sample in sample_frames(source, SIZE, source.rate)] == list(range(230))


@pytest.mark.parametrize(
    ("settings", "layout"),
    [
        ({}, None),
        ({"full_range": True, "matrix": "ITU601"}, None),
        ({"pixels": "yuv420p10le", "matrix": "BT2020", "colour": {"color_trc": 18, "color_primaries": 9}}, None),
        ({"rotation": 180}, None),
        ({}, "top-bottom"),
    ],
    ids=str,
)
def test_video_samples_show_what_rgb_samples_do(tmp_path, settings, layout):
    source = open_source(make_video(tmp_path / "a.mp4", [scene((1024, 512)) // 2 + 64], **settings), layout)
    for size in (1024, 512), (256, 128), (300, 150):
        (sample,) = sample_video(source, size, 5)
        assert (sample.image.format.name, sample.image.width, sample.image.height) == ("yuv420p", *size)
        assert difference(Colour().to_rgb(sample.image, size), source.picture(size=size)) < 2


def test_closing_or_dropping_the_iterator_stops_its_thread(source):
    before = threading.active_count()
    with sample_frames(source, SIZE) as samples:
        next(samples)
        assert threading.active_count() == before + 1
    assert list(samples) == []
    next(sample_frames(source, SIZE))
    assert threading.active_count() == before


@pytest.mark.parametrize("frames", [1, 16], ids=["skimmed", "in-full"])
@pytest.mark.parametrize("fill", ["zeros", "noise"])
@pytest.mark.parametrize(
    "name", ["fixed-groups.mp4", "scene-cuts.mkv", "two-seconds.ts", "open-groups.mp4", "vp9.webm"]
)
def test_damage_part_way_is_an_error(tmp_path, skim, name, fill, frames):
    moving = (np.roll(scene(), index, axis=1) for index in range(100))
    path = make_video(tmp_path / name, moving, **ENCODINGS[name])
    data = bytearray(path.read_bytes())
    with av.open(str(path)) as container:
        start = [packet.pos for packet in container.demux(video=0)][53]
    length = len(data) // 20
    data[start : start + length] = bytes(length) if fill == "zeros" else np.random.default_rng(0).bytes(length)
    path.write_bytes(data)
    source = open_source(path)
    with pytest.raises(InputError, match=r"damaged at about [3-6]\.\d s"):
        list(read_segments(source, SIZE, frames))
    assert len(list(read_segments(source, SIZE, frames, end=2))) == 1


@pytest.mark.parametrize("frames", [1, 16], ids=["skimmed", "in-full"])
@pytest.mark.parametrize("name", ["fixed-groups.mp4", "open-groups.mp4"])
def test_a_hole_inside_one_frame_is_an_error(tmp_path, skim, name, frames):
    noise = np.random.default_rng(0).integers(0, 256, (40, 32, 64, 3), np.uint8)
    path = make_video(tmp_path / name, noise, **ENCODINGS[name])
    data = bytearray(path.read_bytes())
    with av.open(str(path)) as container:
        middle = [packet.pos + packet.size // 2 for packet in container.demux(video=0) if packet.size][26]
    data[middle : middle + 80] = bytes(80)
    path.write_bytes(data)
    with pytest.raises(InputError, match=r"damaged at about 2\.\d s"):
        list(read_segments(open_source(path, "equirectangular"), SIZE, frames))


def test_a_finished_reader_leaves_no_decoder_for_the_garbage_collector(tmp_path):
    source = open_source(make_video(tmp_path / "a.mp4", footage(3)), "equirectangular")
    gc.collect()
    gc.disable()
    try:
        with read_segments(source, SIZE, frames=2) as reader:
            assert list(reader)
        assert not [item for item in gc.get_objects() if type(item) is Decoder and item.track is source.track]
    finally:
        gc.enable()
