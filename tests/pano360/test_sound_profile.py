import numpy as np
import pytest
from support.sound import ambix, clip_with_tracks, noise
from support.videos import tone

from pano360 import open_source
from pano360.source.sound_profile import sound_profile


def profile_of(folder, layout, samples, **span):
    path = clip_with_tracks(folder / "a.mkv", ("flac", layout, samples))
    return sound_profile(open_source(path, "equirectangular"), **span)


def test_loudness_is_in_lufs_and_on_time(tmp_path):
    # BS.1770: a 1 kHz tone on both sides, with peaks at -20 dBFS, measures -20 LUFS.
    sound = tone(7, 1000, (0.1, 0.1))
    sound[:, :48000] = 0
    sound[:, 5 * 48000 : 5 * 48000 + 19200] *= 4
    profile = profile_of(tmp_path, "stereo", sound)
    assert profile.times == pytest.approx(np.arange(70) / 10 + 0.05)
    assert profile.loudness[:7] == pytest.approx(-70) and profile.loudness[12:48] == pytest.approx(-20, abs=0.1)
    assert profile.times[profile.loudness.argmax()] == pytest.approx(5.2, abs=0.06)
    assert profile.intensity is None and profile.mean_direction(0, 7)[2] == 0 == profile.directions()[2].max()


@pytest.mark.parametrize("background", [0, 0.01])
def test_pauses_are_the_gaps_between_phrases_and_not_within_words(tmp_path, background):
    speech = noise(4).reshape(40, -1)
    speech[[5, *range(10, 14), *range(28, 30)]] = 0
    sound = speech.ravel() + noise(4, 1, background) + tone(4, 50, [0.2])[0]
    profile = profile_of(tmp_path, "mono", sound[None], start=0.2)
    assert profile.times[profile.is_pause] == pytest.approx([1.05, 1.15, 1.25, 1.35, 2.85, 2.95])


def test_direction_follows_a_source_and_not_the_wind(tmp_path):
    moving = np.hstack([ambix(noise(1), 120, 25), ambix(noise(1, 1), -45, -10)])
    diffuse = np.vstack([noise(1, seed) * gain for seed, gain in enumerate([1, *[3**-0.5] * 3])])
    profile = profile_of(tmp_path, "quad", np.hstack([moving, diffuse]) + ambix(tone(3, 40, [0.3])[0], 0))
    assert profile.mean_direction(0, 1) == pytest.approx((120, 25, 1), abs=0.05)
    assert [values[15] for values in profile.directions()] == pytest.approx((-45, -10, 1), abs=0.05)
    assert profile.mean_direction(2, 3)[2] < 0.1


def test_a_source_with_no_sound_or_next_to_none(tmp_path):
    assert sound_profile(open_source(clip_with_tracks(tmp_path / "a.mp4"), "equirectangular")) is None
    read = []
    assert len(profile_of(tmp_path, "stereo", tone(0.1), advance=read.append).loudness) == 1
    assert sum(read) == pytest.approx(0.1)
