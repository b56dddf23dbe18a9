import av
import numpy as np
import pytest
from support.videos import make_video, number_in, numbered, scene

from pano360.segments import read_segments, thinning
from pano360.segments import reading as segments
from pano360.segments.playback import play
from pano360.source import open_source
from pano360.source.decoding import Decoder

RATE, FRAMES, CUTS = 30, 400, (71, 150, 233, 290)
ENCODINGS = {
    "h264.mp4": {"options": {"g": "150", "sc_threshold": "0", "x264-params": "b-adapt=0"}},
    "hevc-layers.mkv": {
        "codec": "libx265",
        "options": {"g": "150", "x265-params": "log-level=none:pools=1:temporal-layers=3"},
    },
}


@pytest.fixture(scope="module", params=ENCODINGS)
def source(request, tmp_path_factory):
    """A slow pan, with one cut on a keyframe and three between them."""
    places = (np.roll(scene(seed=sum(index >= cut for cut in CUTS)), index // 4, axis=1) for index in range(FRAMES))
    frames = (numbered(place, index) for index, place in enumerate(places))
    path = tmp_path_factory.mktemp("long") / request.param
    return open_source(make_video(path, frames, RATE, **ENCODINGS[request.param]))


@pytest.fixture(params=["foreseen", "unforeseen"])
def cuts(request, monkeypatch):
    """Without peers to compare with, no packet looks large, and only the pictures show a cut."""
    monkeypatch.setattr(segments, "SKIM_PIXELS", 0)
    if request.param == "unforeseen":
        monkeypatch.setattr(
            "pano360.segments.gop_scan.spare_times", lambda sizes: thinning.spare_times(dict.fromkeys(sizes, 1))
        )


def test_fewer_frames_give_the_same_cuts_and_pictures(source, cuts):
    whole, thin = (
        {round(item.frame.time * RATE): item for item in play(source.track, 0, source.duration, skim)}
        for skim in (False, True)
    )
    assert len(thin) < 0.9 * len(whole)
    assert tuple(index for index, item in thin.items() if item.is_cut) == CUTS
    for index, item in thin.items():
        np.testing.assert_array_equal(item.frame.picture.to_ndarray(), whole[index].frame.picture.to_ndarray())


def test_a_restart_inside_a_thinned_group_gives_the_same_segments(source, cuts):
    def read(start):
        found = read_segments(source, (256, 128), 4, start)
        return [(item.start, item.end, [number_in(frame) for frame in item.frames]) for item in found]

    whole = read(0)
    for index in 1, 3, 4:
        assert read(whole[index][0]) == whole[index:]


def test_an_hevc_frame_that_only_a_higher_layer_refers_to_is_decoded(tmp_path):
    frames = (numbered(np.roll(scene(), index, axis=1), index) for index in range(24))
    path = make_video(tmp_path / "a.mp4", frames, **ENCODINGS["hevc-layers.mkv"])
    data = bytearray(path.read_bytes())
    with av.open(path) as container:
        middle = [packet.pos + 4 for packet in container.demux() if bytes(packet)[4:6] == b"\6\2"]
    for position in middle:
        data[position] = 4  # TSA_R becomes TSA_N: no frame of its own layer refers to it.
    path.write_bytes(data)
    source = open_source(path)
    with Decoder(source.track, is_spare=lambda time: time < 1.05) as decoder:
        numbers = [number_in(source.present(frame.picture, source.size)) for frame in decoder.frames(0)]
    assert middle and numbers == [0, 2, 4, 6, 8, 10, *range(11, 24)]


def test_frames_near_the_ends_and_near_a_large_packet_are_not_spare():
    sizes = dict.fromkeys(range(100), 10) | {50: 16}
    assert thinning.spare_times(sizes) == [*range(13, 38), *range(63, 87)]
    assert thinning.spare_times(dict.fromkeys(range(60), 10)) == []
