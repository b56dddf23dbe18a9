import numpy as np
import pytest
from support.sound import ambix, clip_with_tracks, noise, sa3d
from support.videos import tone

from pano360 import View, open_source
from pano360.layouts import boxes
from pano360.source.sound import SoundReader

VOICE = tone(1, gains=[0.2])[0]
MUSIC = tone(1, 1500, gains=[0.2])[0]
QUIET = np.zeros_like(VOICE)
ON_THE_LEFT = ambix(VOICE, -90)


def heard(path, yaw, hertz=440, start=0.25, roll=0):
    """The amplitude of a tone on the left and the right, as a share of that of `VOICE`."""
    with SoundReader(open_source(path, "equirectangular")) as reader:
        stereo = reader.mix(View(yaw, 0, 90, roll)) @ reader.read(round(start * 48000), 24000)
    return np.abs(np.fft.rfft(stereo)[:, hertz // 2]) / (12000 * 0.2)


def assert_on_the_left(path):
    np.testing.assert_allclose([heard(path, 0), heard(path, 180)], [[0.93, 0.07], [0.07, 0.93]], atol=0.05)


@pytest.mark.parametrize(
    ("name", "track"),
    [
        ("a.mp4", ("aac", "4.0", ON_THE_LEFT, sa3d([0, 1, 2, 3]))),
        ("a.mp4", ("libopus", "quad", ON_THE_LEFT, sa3d([0, 1, 2, 3]))),
        ("a.mov", ("pcm_s24le", "quad", ON_THE_LEFT[[0, 3, 1, 2]], sa3d([0, 2, 3, 1]))),
        ("a.mkv", ("libopus", "ambisonic 1", ON_THE_LEFT)),
    ],
    ids=["aac", "opus", "channel map", "opus family 2"],
)
def test_tagged_ambisonics_turn_with_the_view(tmp_path, name, track):
    assert_on_the_left(clip_with_tracks(tmp_path / name, track))


@pytest.mark.parametrize(
    "tracks",
    [
        [("aac", "5.1", np.vstack([ON_THE_LEFT, QUIET, MUSIC]), sa3d(range(6)))],
        [("libopus", "5.1", np.vstack([ON_THE_LEFT, QUIET, MUSIC]), sa3d(range(6)))],
        [("pcm_s16le", "5.1", np.vstack([QUIET, MUSIC, ON_THE_LEFT]), sa3d([4, 5, 0, 1, 2, 3]))],
    ],
    ids=["aac", "opus", "pair first"],
)
def test_a_head_locked_pair_does_not_turn(tmp_path, tracks):
    path = clip_with_tracks(tmp_path / "a.mp4", *tracks)
    assert_on_the_left(path)
    np.testing.assert_allclose([heard(path, yaw, 1500) for yaw in (0, 180)], [[0, 1]] * 2, atol=0.06)


@pytest.mark.parametrize(("channels", "is_used"), [(ambix(VOICE, -60), True), (np.vstack([VOICE] * 4), False)])
def test_a_second_track_is_used_if_it_is_ambisonic(tmp_path, channels, is_used):
    stereo = "aac", "stereo", np.vstack([VOICE, VOICE]) / 2
    path = clip_with_tracks(tmp_path / "a.mov", stereo, ("pcm_s32le", "quad", channels))
    np.testing.assert_allclose(heard(path, 0), [1, 0.25] if is_used else [0.5, 0.5], atol=0.03)


@pytest.mark.parametrize(
    "channels",
    [
        [VOICE, VOICE, QUIET, QUIET],
        [VOICE, VOICE, noise(1, 1, 1e-3), noise(1, 2, 1e-3)],
        [VOICE, QUIET, QUIET, QUIET],
        [QUIET, QUIET, VOICE, QUIET],
        [VOICE, VOICE, VOICE, VOICE],
        [VOICE, VOICE, VOICE, QUIET],
        [noise(1, 1), noise(1, 2), noise(1, 3), VOICE],
        [2 * MUSIC, 2 * MUSIC, VOICE, noise(1)],
        [QUIET] * 9 + [VOICE],
    ],
    ids=["stereo", "open inputs", "mono", "centre", "four alike", "three alike", "lavalier", "under music", "ten"],
)
def test_channels_that_are_not_ambisonic_are_even_and_keep_their_speech(tmp_path, channels):
    layout = "quad" if len(channels) == 4 else "5.1.4"
    path = clip_with_tracks(tmp_path / "a.mov", ("pcm_s16le", layout, np.vstack(channels)))
    levels = np.array([heard(path, yaw) for yaw in (0, 90, 180)])
    assert 0.28 < levels.min() > 0.99 * levels.max() and levels.max() < 1.01


def test_stereo_in_four_channels_keeps_its_sides(tmp_path):
    path = clip_with_tracks(tmp_path / "a.mov", ("pcm_s16le", "quad", np.vstack([VOICE, MUSIC, QUIET, QUIET])))
    np.testing.assert_allclose([heard(path, 70), heard(path, 70, 1500)], np.eye(2), atol=0.01)


@pytest.mark.parametrize("gains", [(1, 1, 1, 1), (1, 1.3, 0, 1.3), (1, 0.3, 0.3, 0.3)], ids=["exact", "no Z", "weak"])
def test_an_untagged_sound_field_is_ambisonic_even_after_a_silent_start(tmp_path, gains):
    room = sum(ambix(noise(1, seed, 0.01), 77 * seed, 50 * np.sin(seed)) for seed in range(8))
    field = np.pad((room + ambix(VOICE, -60)) * np.array(gains)[:, None], [(0, 0), (2 * 48000, 0)])
    path = clip_with_tracks(tmp_path / "a.mkv", ("flac", "quad", field))
    ahead, behind = heard(path, 0, start=2.25), heard(path, 180, start=2.25)
    assert ahead[0] > 1.4 * ahead[1] and behind[1] > 1.4 * behind[0]


@pytest.mark.parametrize("box", [sa3d([0, 1, 2, 9]), sa3d([0, 1, 2]), boxes.box(b"SA3D", bytes(16))], ids=range(3))
def test_a_malformed_tag_counts_as_none(tmp_path, box):
    path = clip_with_tracks(tmp_path / "a.mp4", ("aac", "4.0", ambix(VOICE, -60), box))
    np.testing.assert_allclose(heard(path, 0), [1, 0.25], atol=0.05)


def test_ambisonic_sound_rolls_with_the_camera(tmp_path):
    # Rolled clockwise by a quarter turn, the camera has its left side up.
    path = clip_with_tracks(tmp_path / "a.mkv", ("libopus", "ambisonic 1", ambix(VOICE, 0, 90)))
    np.testing.assert_allclose([heard(path, 0), heard(path, 0, roll=90)], [[0.5, 0.5], [0.93, 0.07]], atol=0.05)
