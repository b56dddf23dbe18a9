from fractions import Fraction

import av
import numpy as np
import pytest
from support.videos import (
    compass,
    difference,
    direction,
    footage,
    make_picture,
    make_video,
    number_in,
    read_frames,
    read_sound,
    scene,
    sphere_tag,
    tone,
)

from pano360 import Keyframe, Plan, Shot, open_source, project, render
from pano360.coordinates import angle_between, to_vectors
from pano360.errors import InputError, OutputError
from pano360.rendering import output_size
from pano360.source import open_flat
from pano360.writing import write_picture, write_video

SIZE = (160, 90)
NTSC = Fraction(30000, 1001)


def held(start, end, yaw=0, pitch=0, fov=90):
    return Shot(start, end, (Keyframe(start, yaw, pitch, fov),))


def reel(source, shots, **settings):
    plan = Plan(source, shots, layout="equirectangular")
    return render(plan, source.with_name("reel.mp4"), **{"size": SIZE} | settings)


def numbers(path):
    return [number_in(frame, 90) for frame in read_frames(path)]


def loudness(sound):
    return np.sqrt(np.mean(sound**2, axis=-1))


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_shots_hold_exactly_their_frames_in_any_order(tmp_path, suffix):
    source = make_video(tmp_path / f"a.{suffix}", footage(8, NTSC), NTSC, options={"g": "30"}, start=2.002)
    spans = [(200, 210), (31, 35), (35, 50), (33, 34), (230, 240)]
    shots = [held(*(round(float(index / NTSC), 3) for index in span)) for span in spans]
    assert numbers(reel(source, shots)) == [index for span in spans for index in range(*span)]
    assert numbers(reel(source, [held(1, 1.25), held(1.25, 1.5)])) == list(range(30, 45))


def test_a_variable_rate_keeps_real_time(tmp_path):
    times = [*np.arange(20) / 10, 2.5, 2.6, 2.7]
    source = make_video(tmp_path / "a.mkv", footage(2.3), times=times)
    assert numbers(reel(source, [held(1.8, 2.7), held(2.2, 2.4)])) == [18, *[19] * 6, 20, 21, 19, 19]


def test_the_camera_follows_the_path_across_the_seam(tmp_path):
    shot = Shot(0, 1, (Keyframe(0, 150, -20, 90), Keyframe(1, -150, 40, 60)))
    for index, frame in enumerate(read_frames(reel(make_video(tmp_path / "a.mp4", [compass()] * 10), [shot]))):
        assert angle_between(direction(frame), to_vectors(150 + 6 * index, -20 + 6 * index)) < 2.5


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"full_range": True},
        {"matrix": "ITU601"},
        {"matrix": "ITU601", "full_range": True, "pixels": "yuv444p"},
        {"pixels": "yuv420p10le"},
        {"pixels": "yuv420p10le", "matrix": "BT2020", "colour": {"color_trc": 18, "color_primaries": 9}},
        {"codec": "libvpx-vp9", "size": (255, 127)},
        {"rotation": 180},
    ],
    ids=str,
)
def test_output_is_plain_bt709_with_the_sources_colours(tmp_path, settings):
    settings = dict(settings)
    source = make_video(
        tmp_path / "a.mp4", [scene(settings.pop("size", (256, 128))) // 2 + 64] * 2, NTSC, tag=sphere_tag(), **settings
    )
    out = reel(source, [held(0, 0.06, 30, 10)])
    expected = project(open_source(source).picture(), 30, 10, 90, SIZE)
    assert difference(open_flat(out).picture(), expected) < 3
    with av.open(str(out)) as container:
        assert container.streams.video[0].average_rate == NTSC and not container.streams.audio
        frame = next(container.decode(video=0))
    tags = frame.format.name, frame.colorspace, frame.color_range, frame.color_trc, frame.color_primaries
    assert tags == ("yuv420p", 1, 1, 1, 1) and "SPHERICAL" not in frame.side_data


def test_a_small_view_of_a_fine_source_does_not_alias(tmp_path):
    stripes = np.zeros((1024, 2048, 3), np.uint8)
    stripes[:, ::3] = 255
    (frame,) = read_frames(reel(make_video(tmp_path / "a.mp4", [stripes]), [held(0, 0.1)]))
    assert frame[:, 20:-20].std() < 4 < 40 < project(stripes, 0, 0, 90, SIZE).std()


def test_a_still_gives_a_picture_and_another_aspect_keeps_the_longer_side(tmp_path):
    plan = Plan(make_picture(tmp_path / "a.png", scene()), [held(0, 5, 170, 20)])
    out = render(plan, tmp_path / "view.png", "9:16", (91, 161))
    expected = project(scene(), 170, 20, np.degrees(2 * np.arctan(9 / 16)), (91, 161))
    assert difference(open_flat(out).picture(), expected) < 0.5
    with pytest.raises(OutputError, match=r"\.jpg"):
        render(plan, tmp_path / "view.mp4")


@pytest.mark.parametrize("pixels", ["gray", "gray16be", "pal8", "rgba", "rgb48be"])
def test_any_kind_of_png_keeps_its_levels(tmp_path, pixels):
    levels = scene()[..., 0]
    if pixels == "pal8":
        palette = np.stack([np.full(256, 255), *[np.arange(256)] * 3], axis=1).astype(np.uint8)
        frame = av.VideoFrame.from_ndarray((levels.copy(), palette), "pal8")
    else:
        frame = av.VideoFrame.from_ndarray(np.dstack([levels] * 3), "rgb24").reformat(format=pixels)
    encoder = av.CodecContext.create("png", "w")
    encoder.width, encoder.height, encoder.pix_fmt = 256, 128, pixels
    (tmp_path / "a.png").write_bytes(bytes((encoder.encode(frame) + encoder.encode(None))[0]))
    assert difference(open_source(tmp_path / "a.png").picture(), np.dstack([levels] * 3)) < 1
    out = render(Plan(tmp_path / "a.png", [held(0, 5)]), tmp_path / "view.png", size=SIZE)
    assert difference(open_flat(out).picture()[..., 1], project(levels, 0, 0, 90, SIZE)) < 1


def test_sizes(tmp_path):
    large = open_source(make_picture(tmp_path / "a.png", np.zeros((16, 4096, 3), np.uint8)), "equirectangular")
    sizes = [output_size(large, aspect) for aspect in ("16:9", "9:16", "1:1", "4:3")]
    assert sizes == [(1920, 1080), (1080, 1920), (1080, 1080), (1440, 1080)]
    small = open_source(make_video(tmp_path / "a.mp4", footage(0.1)))
    assert output_size(small, "16:9") == (640, 360) and output_size(small, "16:9", (854, 480)) == (854, 480)
    for size, cause in ((720, 1280), "--aspect 9:16"), ((853, 480), "even"):
        with pytest.raises(InputError, match=cause):
            output_size(small, "16:9", size)


@pytest.mark.parametrize(
    ("name", "settings"),
    [("a.mp4", {"sound_rate": 44100}), ("a.webm", {"codec": "libvpx-vp9", "start": 1.001}), ("a.ts", {"start": 9.009})],
)
@pytest.mark.slow
def test_sound_stays_with_the_picture_over_a_hundred_cuts(tmp_path, name, settings):
    # A beep marks every tenth frame, and each shot holds one such frame.
    rate = settings.get("sound_rate", 48000)
    sound = tone(6, 2000, rate=rate) * ((np.arange(6 * rate) / rate * float(NTSC)) % 10 < 0.3)
    source = make_video(tmp_path / name, footage(6, NTSC), NTSC, sound=sound, options={"g": "10"}, **settings)
    rng = np.random.default_rng(0)
    marks = rng.integers(1, 17, 101) * 10 / float(NTSC)
    out = reel(source, [held(mark - rng.uniform(0.04, 0.09), mark + rng.uniform(0.04, 0.09)) for mark in marks])
    seen = np.flatnonzero(np.array(numbers(out)) % 10 == 0) / float(NTSC)
    loud = np.flatnonzero(np.abs(read_sound(out)[0]) > 0.2)
    heard = loud[np.diff(loud, prepend=-9999) > 1000] / 48000
    assert len(seen) == len(heard) == 101
    assert np.abs(seen - heard).max() < 0.005


def test_cuts_do_not_click_and_adjoining_shots_do_not_dip(tmp_path):
    source = make_video(tmp_path / "a.mp4", footage(4), sound=tone(4, 113))
    sound = read_sound(reel(source, [held(1.1, 1.5), held(1.5, 1.9), held(0.2, 0.5), held(3.1, 3.4), held(2, 2.3)]))[0]
    assert np.abs(np.diff(sound, prepend=0, append=0)).max() < 2 * 0.4 * 2 * np.pi * 113 / 48000
    np.testing.assert_allclose(sound[1000:38000], tone(4, 113)[0, 53800:90800], atol=0.02)


def test_sound_that_starts_late_and_ends_early_is_padded(tmp_path):
    source = make_video(tmp_path / "a.mkv", footage(3), sound=tone(1, gains=[0.4]), sound_start=1.0, sound_codec="flac")
    sound = read_sound(reel(source, [held(0, 3)]))[:, :144000]
    np.testing.assert_allclose(loudness(sound.reshape(2, 3, -1)), [[0, 0.283, 0]] * 2, atol=0.02)


@pytest.mark.parametrize("settings", [{"sound_codec": "pcm_s16le"}, {"sound_codec": "libopus"}, {}], ids=str)
def test_ambisonic_sound_faces_the_view(tmp_path, settings):
    # AmbiX is W, Y, Z, X, and Y points left: this voice is at yaw -80.
    source = make_video(tmp_path / "a.mkv", footage(2), sound=tone(2, gains=(0.4, 0.394, 0, 0.069)), **settings)
    shots = [held(index / 2, index / 2 + 0.5, yaw) for index, yaw in enumerate((0, 180, -80, 100))]
    sound = read_sound(reel(source, shots))[:, :96000].reshape(2, 4, -1)
    ahead, behind, facing, away = loudness(sound[..., 6000:]).T
    assert ahead[0] > 5 * ahead[1] and behind[1] > 5 * behind[0]
    assert facing[0] == pytest.approx(facing[1], rel=0.05) and facing[0] > 2 * away[0]


def add_sound(source, tracks):
    """A copy of a video with Opus tracks, each given as (layout, samples, whether it is the default)."""
    with av.open(str(source)) as old, av.open(str(source.with_suffix(".mkv")), "w") as new:
        video = new.add_stream_from_template(old.streams.video[0])
        streams = [new.add_stream("libopus", 48000, layout=layout) for layout, _, _ in tracks]
        for stream, (layout, _, is_default) in zip(streams, tracks, strict=True):
            stream.disposition = int(is_default)
            stream.codec_context.options = {"mapping_family": "2" if "ambisonic" in layout else "0"}
        for packet in old.demux():
            if packet.size:
                packet.stream = video
                new.mux(packet)
        for stream, (layout, samples, _) in zip(streams, tracks, strict=True):
            block = av.AudioFrame.from_ndarray(samples.T.reshape(1, -1), "flt", layout)
            block.sample_rate, block.pts = 48000, 0
            new.mux(stream.encode(block) + stream.encode(None))
    return source.with_suffix(".mkv")


@pytest.mark.parametrize(
    "tracks",
    [
        [("stereo", tone(1, gains=(0, 0.4)), False), ("stereo", tone(1, gains=(0.4, 0)), True)],
        [("ambisonic 1+stereo", tone(1, gains=(0, 0, 0, 0, 0.4, 0)), True)],
    ],
    ids=["default-track", "head-locked"],
)
def test_the_sound_is_what_a_player_gives(tmp_path, tracks):
    source = add_sound(make_video(tmp_path / "a.mp4", footage(1)), tracks)
    np.testing.assert_allclose(loudness(read_sound(reel(source, [held(0, 1, 120)]))), [0.283, 0], atol=0.02)


def test_surround_sound_is_mixed_down_without_clipping(tmp_path):
    source = make_video(tmp_path / "a.mkv", footage(1), sound=tone(1, gains=[0.8] * 6), sound_codec="flac")
    assert 0.6 < np.abs(read_sound(reel(source, [held(0, 1)]))).max() < 0.95


def test_a_failed_render_leaves_nothing(tmp_path):
    source = make_video(tmp_path / "a.mp4", (np.roll(scene(), index, 1) for index in range(60)), options={"g": "10"})
    with pytest.raises(InputError, match='shot 2: "end" is 9'):
        reel(source, [held(0, 1), held(5, 9)])
    with pytest.raises(OutputError, match="also an input"):
        render(Plan(source, [held(0, 1)]), source)
    data = bytearray(source.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 2000] = bytes(2000)
    source.write_bytes(data)
    with pytest.raises(InputError, match="damaged"):
        reel(source, [held(0, 6)])
    assert list(tmp_path.iterdir()) == [source]
    assert len(read_frames(reel(source, [held(0, 1), held(5, 6)]))) == 20


def test_the_writer_keeps_the_tag_and_the_sound(tmp_path):
    source = open_source(make_video(tmp_path / "a.mp4", footage(2), sound=tone(2) * (np.arange(96000) > 72000)))
    with write_video(tmp_path / "b.mp4", (256, 128), 10, spherical=True, sound=source, start=1) as video:
        for frame in footage(1):
            video.write(frame)
    written = open_source(tmp_path / "b.mp4")
    assert written.track.tag.layout and written.duration == 1
    assert difference(written.picture(0.9), frame) < 3
    np.testing.assert_allclose(loudness(read_sound(written.path)[0, :48000].reshape(2, -1)), [0, 0.28], atol=0.02)


def test_pictures_are_written_as_rgb(tmp_path):
    write_picture(tmp_path / "вид.png", scene())
    assert difference(open_source(tmp_path / "вид.png").picture(), scene()) == 0


def test_a_jpeg_can_be_tagged_as_a_sphere(tmp_path):
    write_picture(tmp_path / "a.jpg", scene(), spherical=True)
    with pytest.raises(InputError, match="tagged as 360"):
        open_flat(tmp_path / "a.jpg")
    assert difference(open_source(tmp_path / "a.jpg").picture(), scene()) < 2
