"""Reels of several sources, and even loudness."""

import gc
import weakref
from fractions import Fraction

import av
import numpy as np
import pytest
from support.sound import ambix, clip_with_tracks, noise
from support.videos import (
    compass,
    difference,
    direction,
    footage,
    make_picture,
    make_video,
    number_in,
    numbered,
    read_frames,
    read_sound,
    scene,
    tone,
    v360,
)

from pano360 import Keyframe, Plan, Shot, project, render
from pano360.coordinates import angle_between, to_vectors
from pano360.errors import InputError, OutputError
from pano360.rendering import reel

SIZE = (160, 90)
NTSC = Fraction(30000, 1001)


def held(source, start, end, yaw=0, layout=None):
    return Shot(start, end, [Keyframe(start, yaw, 0, 90)], source=source, layout=layout)


def trip(folder, shots, loudness=None):
    return render(Plan(None, shots, layout="equirectangular", loudness=loudness), folder / "reel.mp4", size=SIZE)


def level(sound):
    """The LUFS of stereo sound at 1 kHz, where BS.1770's weighting cancels its offset."""
    return 10 * np.log10(np.mean(sound**2, axis=-1).sum(axis=0) + 1e-12)


def test_sources_of_any_rate_play_in_real_time_with_their_sound_in_step(tmp_path):
    def clip(name, rate, **settings):
        """Its sound beeps as frame 12 appears."""
        beep = tone(2, 2000, [0.4]) * (np.abs(np.arange(96000) / 48000 - float(12 / Fraction(rate)) - 0.01) < 0.01)
        return make_video(tmp_path / name, footage(2, rate), rate, sound=beep, **settings)

    main, fast, slow = clip("a.mp4", 25), clip("b.mkv", 2 * NTSC, start=1.001), clip("c.mp4", 10, pixels="yuv420p10le")
    mute = make_video(tmp_path / "d.mp4", footage(1, 25, size=(512, 256)), 25, full_range=True)
    still = make_picture(tmp_path / "e.png", numbered(scene(), 500))
    cycle = [(main, 0.2, 0.83), (fast, 0, 0.31), (mute, 0.4, 0.53), (slow, 1, 1.41), (still, 7, 7.21)]
    out = trip(tmp_path, [held(*span) for span in cycle * 4])

    numbers = np.array([number_in(frame, 90) for frame in read_frames(out)])
    assert len(numbers) == round(4 * 1.69 * 25)
    expected = [
        *range(5, 21),
        0,
        2,
        5,
        7,
        10,
        12,
        14,
        17,
        10,
        11,
        12,
        10,
        10,
        11,
        11,
        12,
        12,
        12,
        13,
        13,
        13,
        *[500] * 5,
    ]
    assert np.abs(numbers[:42] - expected).max() <= 1
    with av.open(str(out)) as container:
        assert container.streams.video[0].average_rate == 25
        assert container.streams.audio[0].duration == len(numbers) * 48000 // 25
    loud = np.flatnonzero(np.abs(read_sound(out)[0]) > 0.2)
    heard = loud[np.diff(loud, prepend=-9999) > 1000] / 48000
    assert len(heard) == 12 and set(numbers[np.rint(heard * 25).astype(int)]) == {12}


def test_each_shot_is_read_in_its_own_layout_and_heard_in_its_own_way(tmp_path):
    cube = make_video(tmp_path / "a.mp4", [v360(compass(), "e:c3x2:w=192:h=128")] * 5, sound=tone(0.5, gains=(0.4, 0)))
    sphere = make_video(tmp_path / "b.mkv", [compass()] * 5, sound=ambix(tone(0.5)[0], 100), sound_codec="flac")
    out = trip(tmp_path, [held(cube, 0, 0.5, 70, "cubemap"), held(sphere, 0, 0.5, 40)])
    frames, sound = read_frames(out), read_sound(out)
    for index, yaw in (4, 70), (5, 40):
        assert angle_between(direction(frames[index]), to_vectors(yaw, 0)) < 3
    levels = sound[:, :48000].reshape(2, 2, -1)[..., 2000:].std(axis=-1)
    np.testing.assert_allclose(levels.T, [[0.283, 0], [0.07, 0.283]], atol=0.02)
    assert np.abs(np.diff(sound)).max() < 2 * 0.4 * 2 * np.pi * 440 / 48000


def test_sound_fades_out_before_a_source_that_has_none(tmp_path):
    loud = make_video(tmp_path / "a.mp4", footage(1), sound=tone(1, 113))
    mute = make_video(tmp_path / "b.mp4", footage(0.5))
    sound = read_sound(trip(tmp_path, [held(loud, 0, 0.5), held(mute, 0, 0.5)]))
    assert np.abs(sound[:, 24000:]).max() < 0.02 and np.abs(sound[:, 23000:23500]).max() > 0.35


def test_stills_make_a_silent_video_and_roll_is_rendered(tmp_path):
    one, other = (make_picture(tmp_path / f"{seed}.png", scene(seed=seed)) for seed in (0, 1))
    rolled = Shot(0, 0.1, [Keyframe(0, 20, 10, 90, roll=30)], source=other)
    out = trip(tmp_path, [held(one, 0, 0.2), rolled])
    frames = read_frames(out)
    assert len(frames) == 9
    same, mirrored = (difference(frames[-1], project(scene(seed=1), 20, 10, 90, SIZE, roll)) for roll in (30, -30))
    assert mirrored > 2 * same
    with av.open(str(out)) as container:
        assert not container.streams.audio


def test_every_source_is_checked_before_anything_is_written(tmp_path):
    one, other = (make_video(tmp_path / name, footage(0.5)) for name in ("a.mp4", "b.mp4"))
    with pytest.raises(InputError, match=r'shot 2: "end" is 3, and .*b\.mp4'):
        trip(tmp_path, [held(one, 0, 0.5), held(other, 0, 3)])
    with pytest.raises(OutputError, match="also an input"):
        render(Plan(None, [held(one, 0, 0.5), held(other, 0, 0.5)], layout="equirectangular"), other)
    assert sorted(tmp_path.iterdir()) == [one, other]


def test_a_sources_camera_and_decoders_are_freed_before_the_next_but_one(tmp_path, monkeypatch):
    alive, counts = weakref.WeakSet(), []

    def counted(kind):
        def make(*arguments):
            alive.add(made := kind(*arguments))
            counts.append(len(alive))
            return made

        return make

    for name in "Camera", "Decoder", "SoundReader":
        monkeypatch.setattr(reel, name, counted(getattr(reel, name)))
    shots = [held(make_video(tmp_path / f"{n}.mp4", footage(0.3), sound=tone(0.3)), 0, 0.2) for n in range(6)]
    gc.disable()
    try:
        trip(tmp_path, shots)
    finally:
        gc.enable()
    assert len(counts) == 18 and max(counts) <= 3


def test_shots_come_out_equally_loud_without_clipping_and_hiss_stays_faint(tmp_path):
    def clip(name, sound):
        return clip_with_tracks(tmp_path / f"{name}.mov", ("pcm_s24le", "quad" if len(sound) == 4 else "stereo", sound))

    clatter = tone(1, 1000, (0.01, 0.01))
    clatter[:, 24000:24024] *= 30
    sounds = [tone(1, 1000, (0.9, 0.9)), tone(1, 1000, (0.006, 0.006)), clatter, ambix(tone(1, 1000)[0], 150)]
    sounds += [np.vstack([noise(1, seed, 3e-4) for seed in (0, 1)]), np.zeros((2, 48000))]
    shots = [held(clip(index, sound), 0, 1) for index, sound in enumerate(sounds)]
    sound = read_sound(trip(tmp_path, shots, loudness=-20))[:, : 6 * 48000]
    *shown, hiss, silence = level(sound.reshape(2, 6, -1)[..., 2400:-2400])
    assert shown == pytest.approx([-20] * 4, abs=1)
    assert hiss < -60 and silence < -90 and np.abs(sound).max() < 0.9
    assert np.abs(sound[0, 96000:144000]).argmax() == pytest.approx(24012, abs=24)
    unchanged = read_sound(trip(tmp_path, shots[:2]))[:, :96000].reshape(2, 2, -1)[..., 2400:-2400]
    assert level(unchanged) == pytest.approx([-0.9, -44.4], abs=0.2)


def test_the_gain_holds_across_a_cut_within_continuous_sound(tmp_path):
    sound = tone(2, 1000, (0.01, 0.01)) * np.linspace(1, 1.2, 96000, dtype=np.float32)
    source = clip_with_tracks(tmp_path / "a.mkv", ("flac", "stereo", sound))
    heard = read_sound(trip(tmp_path, [held(source, 0, 1), held(source, 1, 2, yaw=90)], loudness=-20))
    gains = level(heard[:, :96000].reshape(2, 20, -1)) - level(sound.reshape(2, 20, -1))
    assert gains[1:-1] == pytest.approx(19.6, abs=0.2)
