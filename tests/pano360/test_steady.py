import functools
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from support.videos import difference, make_video, read_frames, scene, tone, v360

from pano360 import Keyframe, Plan, Shot, View, project, render
from pano360.coordinates import angle_between, rotation, to_vectors
from pano360.layouts import Layout
from pano360.rectilinear import cell_centres, view_to_sphere
from pano360.rendering import reel, stabiliser
from pano360.rendering.camera_motion import Turn
from pano360.rendering.shake import shake_at
from pano360.rendering.stabiliser import MAX_CORRECTION, ReelFrame, corrected, stabilised
from pano360.sampling import PixelMap, panorama_map
from pano360.source.colour import Colour
from pano360.source.decoding import DecodedFrame
from pano360.source.opening import Source
from pano360.source.track import Orientation, Track
from pano360.writing.soundtrack import Soundtrack

SIZE, RATE, WIDE = (384, 192), 20, 16 / 9
TIMES = np.arange(24) / RATE
AHEAD = View(0, 0, 90)


def shake(times, degrees=2):
    """The recording camera's orientations: it swings about its three axes at 2 to 5 Hz."""
    return rotation(*degrees * np.sin(2 * np.pi * np.outer([2.3, 3.6, 5], times) + [[0], [1], [2]]))


@functools.cache
def place(seed=0):
    """A panorama with fine detail, as real ones have."""
    grain = cv2.GaussianBlur(np.random.default_rng(seed).normal(0, 60, SIZE[::-1]), (0, 0), 1.5)
    return np.clip(scene(SIZE, seed) + grain[..., None], 0, 255).astype(np.uint8)


def filmed(cameras, panorama):
    return [panorama_map(Layout(), SIZE, SIZE, camera).apply(panorama) for camera in cameras]


@functools.cache
def shaky():
    return tuple(filmed(shake(TIMES), place()))


def frames_and_source(pictures, layout="equirectangular", pixels="yuv420p", view=AHEAD):
    frames = [av.VideoFrame.from_ndarray(np.array(picture)).reformat(format=pixels, threads=1) for picture in pictures]
    size = frames[0].width, frames[0].height
    track = Track(Path("a.mp4"), False, size, Orientation(), Colour.of(frames[0]), None, rate=Fraction(RATE))
    reel_frames = [
        ReelFrame(index / RATE, DecodedFrame(index / RATE, frame), view, 0) for index, frame in enumerate(frames)
    ]
    return reel_frames, Source(track, Layout.parse(layout).fitted(size))


def steady_views(pictures, **settings):
    return [planned.view for planned in stabilised(*frames_and_source(pictures, **settings), WIDE)]


def jitter(cameras, views):
    """The root mean square, in degrees, of how far the views turn in the world from one frame to the next."""
    in_world = [camera @ rotation(view.yaw, view.pitch, view.roll) for camera, view in zip(cameras, views, strict=True)]
    steps = np.diff(in_world, axis=0)
    return np.degrees(np.sqrt(np.mean(np.sum(steps**2, axis=(1, 2))) / 2))


def share_left(views):
    return jitter(shake(TIMES), views) / jitter(shake(TIMES), [AHEAD] * len(TIMES))


@pytest.mark.parametrize("pixels", ["yuv420p", "yuv420p10le", "rgb24"])
def test_shake_is_cancelled(pixels):
    assert share_left(steady_views(shaky(), pixels=pixels)) < 0.1


def test_shake_is_cancelled_in_a_soft_picture_and_under_flickering_light():
    assert share_left(steady_views(filmed(shake(TIMES), scene(SIZE)))) < 0.1
    flickering = [cv2.add(picture, (15.0 * (index % 2),) * 3) for index, picture in enumerate(shaky())]
    assert share_left(steady_views(flickering)) < 0.1


def test_shake_is_cancelled_in_other_layouts():
    stereo = [np.vstack([picture, place(1)]) for picture in shaky()]
    assert share_left(steady_views(stereo, layout="top-bottom")) < 0.1
    assert share_left(steady_views([picture[:, 96:288] for picture in shaky()], layout="180")) < 0.1
    assert share_left(steady_views([v360(picture, "e:c3x2:line") for picture in shaky()], layout="cubemap")) < 0.1


@pytest.mark.parametrize("rider", [np.s_[96:], np.s_[:, 192:]], ids=["below", "beside"])
def test_a_rider_who_fills_half_the_picture_does_not_hold_the_view(rider):
    pictures = np.array(shaky())
    for picture in pictures:
        picture[rider] = place(1)[rider]
    assert share_left(steady_views(pictures)) < 0.1


def test_a_rider_is_told_from_surroundings_that_are_partly_blank():
    room = np.full_like(place(), 128)
    room[:, 24:168] = place()[:, 24:168]
    pictures = np.array(filmed(shake(TIMES), room))
    pictures[:, :, 192:] = place(1)[:, 192:]
    assert share_left(steady_views(pictures)) < 0.1


def test_a_tripod_is_left_alone_though_a_third_of_the_picture_swings():
    pictures = np.array([place(1)] * len(TIMES))
    pictures[:, :, :128] = np.array(shaky())[:, :, :128]
    assert set(steady_views(pictures)) == {AHEAD}


@pytest.mark.parametrize("speed", [10, 30])
def test_a_steady_turn_is_neither_fought_nor_lagged(speed):
    turning = rotation(speed * TIMES, 0)
    assert set(steady_views(filmed(turning, place()))) == {AHEAD}
    cameras = turning @ shake(TIMES)
    for time, camera, view in zip(TIMES, cameras, steady_views(filmed(cameras, place())), strict=True):
        assert angle_between(camera @ to_vectors(view.yaw, view.pitch), to_vectors(speed * time, 0)) < 0.4


@pytest.mark.parametrize("after", ["another place", "the same place, turned", "another place, with the same rider"])
def test_nothing_carries_across_a_cut(after):
    still = np.array(filmed([rotation(9, 0)], place())[0] if "turned" in after else place(1))
    if "rider" in after:
        pictures = np.array([*shaky(), *[still] * 8])
        pictures[:, 96:] = place(2)[96:]
    else:
        pictures = [*shaky(), *[still] * 8]
    views = steady_views(pictures)
    assert set(views[len(TIMES) :]) == {AHEAD}
    assert share_left(views[: len(TIMES)]) < 0.1


def test_a_blank_picture_or_a_single_frame_is_left_alone():
    assert set(steady_views([np.zeros_like(place())] * 5) + steady_views(shaky()[:1])) == {AHEAD}


@pytest.mark.parametrize("rate", [12, 30, 60])
@pytest.mark.parametrize("hertz", [2, 2.4, 3.5, 5])
def test_a_short_shot_is_steady_to_both_ends(rate, hertz):
    times = np.arange(round(1.5 * rate)) / rate
    for phase in 0, np.pi / 2:
        angles = 2 * np.sin(2 * np.pi * hertz * times + phase)
        turns = [Turn(np.array([0, step, 0]), 0.01, 0.0) for step in np.diff(angles, prepend=0)]
        left = angles - [shake_at(index, times, turns)[1] for index in range(len(times))]
        assert np.linalg.norm(np.diff(left)) < 0.15 * np.linalg.norm(np.diff(angles))


def test_a_correction_is_limited_and_more_so_in_a_narrow_view():
    jolt = np.array([0, 20.0, 0])
    assert corrected(AHEAD, jolt, Layout(), WIDE).yaw == pytest.approx(MAX_CORRECTION)
    assert corrected(View(0, 0, 8), jolt, Layout(), 9 / 16).yaw == pytest.approx(2)


def test_a_correction_stops_at_the_edge_of_a_partial_panorama():
    layout, places = Layout.parse("cropped-120x70"), cell_centres(400)
    near_corner = View(13, 4, 90)
    for jolt in np.random.default_rng(0).normal(0, 3, (20, 3)):
        view = corrected(near_corner, jolt, layout, WIDE)
        rays = view_to_sphere(places, places[::399, None], view.yaw, view.pitch, view.fov, WIDE, view.roll)
        assert layout.locate(np.moveaxis(rays, -1, 0), (120, 70))[1].min() >= 0
    assert corrected(near_corner, np.array([0, -3.0, 0]), layout, WIDE).yaw == pytest.approx(10)
    over_the_edge = View(16, 0, 90)
    assert corrected(over_the_edge, np.array([0, -3.0, 0]), layout, WIDE) == over_the_edge


@pytest.mark.parametrize(("budget", "most_waiting"), [(1 << 30, 26), (1 << 20, 10)])
def test_frames_wait_for_one_window_and_within_a_budget(monkeypatch, budget, most_waiting):
    monkeypatch.setattr(stabiliser, "_MAX_WAITING_BYTES", budget)
    reel_frames, source = frames_and_source([place()] * 30)
    unread = iter(reel_frames)
    for number, planned in enumerate(stabilised(unread, source, WIDE)):
        assert planned is reel_frames[number]
        assert len(reel_frames) - unread.__length_hint__() - number <= most_waiting


def rendered(source, shots, name):
    return read_frames(render(Plan(source, shots, layout="equirectangular"), source.with_name(name), size=(160, 90)))


def test_a_pan_is_steady_through_adjoining_shots_and_the_sound_faces_the_same_way(tmp_path, monkeypatch):
    heard, seen = [], []
    for owner, name, views in (Soundtrack, "next_frame", heard), (reel.Camera, "video_frame", seen):

        def recording(self, first, view, *rest, method=getattr(owner, name), views=views):  # noqa: B008
            views.append(view)
            return method(self, first, view, *rest)

        monkeypatch.setattr(owner, name, recording)
    source = make_video(tmp_path / "a.mp4", shaky(), RATE, sound=tone(1.2))
    pan = Keyframe(0, 170, 10, 90), Keyframe(1.2, -166, 10, 90)
    frames = rendered(source, [Shot(0, 0.2, pan, steady=True), Shot(0.2, 1.2, pan, steady=True)], "steady.mp4")
    assert heard == seen
    shaking = rendered(source, [Shot(0, 1.2, pan)], "shaking.mp4")
    wanted = np.array([project(place(), 170 + 20 * time, 10, 90, (160, 90)) for time in TIMES])
    assert difference(np.array(frames), wanted) < 0.4 * difference(np.array(shaking), wanted)


def test_tripod_footage_renders_to_the_same_bits_from_one_pair_of_maps(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    noisy = [cv2.add(place(), rng.integers(0, 12, place().shape, np.uint8)) for _ in range(15)]
    source, path = make_video(tmp_path / "a.mp4", noisy, RATE), [Keyframe(0, 30, 5, 90)]
    plain = rendered(source, [Shot(0, 0.75, path)], "plain.mp4")
    made = []
    monkeypatch.setattr("pano360.rendering.camera.PixelMap", lambda *given: made.append(1) or PixelMap(*given))
    np.testing.assert_array_equal(rendered(source, [Shot(0, 0.75, path, steady=True)], "steady.mp4"), plain)
    assert len(made) == 2
