import gc
import weakref

import av
import cv2
import numpy as np
import pytest
from support.lenses import SIZE, circles, detailed_scene, gopro_tracks, psnr
from support.spheres import SPHERE, assert_shows, clip
from support.videos import difference, make_picture, make_tracks, number_in, numbered, v360

from pano360 import Keyframe, Plan, Shot, View, project, rotate
from pano360.coordinates import grid_angles, to_vectors
from pano360.errors import InputError
from pano360.layouts import Coverage, Layout
from pano360.rendering.camera import Camera
from pano360.segments import read_segments, reading
from pano360.source import media_files, open_flat, open_source
from pano360.source.decoding import Decoder
from pano360.source.listing import list_inputs, open_readable

PLACE = detailed_scene()
BACK, FRONT = circles(PLACE)
OTHER_BACK, _ = circles(detailed_scene(1))
BOTH = np.hstack([BACK, FRONT])
KNOWN = "dual-fisheye-195:circles=0.25,0.5,0.25,0.5,0.75,0.5,0.25,0.5"
ACROSS_THE_SEAM = ((80, 10), (-150, 70))


def still(folder, image, layout=None):
    return open_source(make_picture(folder / "a.png", image), layout)


def lens_pair(folder, back=BACK):
    paths = [folder / f"VID_20260101_120000_{lens}_007.insv" for lens in ("00", "10")]
    return [make_tracks(path, [image] * 3) for path, image in zip(paths, (back, FRONT), strict=True)]


@pytest.mark.parametrize(("fov", "dark_corners"), [(185, True), (193.5, False), (205, False)])
def test_the_field_of_view_is_found(tmp_path, fov, dark_corners):
    source = still(tmp_path, np.hstack(circles(PLACE, fov, dark_corners)))
    assert source.sphere.lenses.fov == pytest.approx(fov, abs=0.2)
    assert psnr(source.picture(0, SIZE), PLACE) > 36


def test_a_scene_without_detail_is_fitted_by_its_shading(tmp_path):
    assert psnr(still(tmp_path, np.hstack(circles(SPHERE, 190))).picture(0, SIZE), SPHERE) > 40
    with pytest.raises(InputError, match="overlaps agree"):
        still(tmp_path, np.hstack([circles(SPHERE[::-1], 190)[0], circles(SPHERE, 190)[1]]))


@pytest.mark.parametrize("rows", [(0, 0), (0, 32), (16, 16)], ids=["stretched", "band-below", "centred"])
def test_circles_in_a_16_to_9_frame_with_glare(tmp_path, rows):
    image = BOTH.copy()
    image[10:30, :20] = 150
    image = np.pad(cv2.resize(image, (512, 288 - sum(rows))), (rows, (0, 0), (0, 0)))
    assert psnr(still(tmp_path, image).picture(0, SIZE), PLACE) > 33


def test_small_circles_off_centre_and_a_crooked_back_lens(tmp_path):
    crooked, _ = circles(rotate(PLACE, 1.5, -1, 2))
    image = np.zeros((280, 560, 3), np.uint8)
    image[16:272, 8:264], image[9:265, 295:551] = crooked, FRONT
    assert psnr(still(tmp_path, image).picture(0, SIZE), PLACE) > 33


@pytest.mark.parametrize("turns", [(1, 1), (-1, 1), (1, 0)], ids=["alike", "opposite", "one"])
def test_circles_on_their_sides_come_out_upright(tmp_path, turns):
    landscape = (PLACE * 0.5 + np.linspace((60, 100, 125), (40, 20, 0), 256)[:, None]).astype(np.uint8)
    image = np.hstack([np.rot90(lens, turn) for lens, turn in zip(circles(landscape), turns, strict=True)])
    assert psnr(still(tmp_path, image).picture(0, SIZE), landscape) > 36


def test_a_room_lit_from_one_side_is_not_turned(tmp_path):
    rightward = to_vectors(*grid_angles(256, 512))[..., :1]
    room = (PLACE * (0.65 + 0.35 * rightward)).astype(np.uint8)
    assert not still(tmp_path, np.hstack(circles(room))).sphere.lenses.is_turned


def test_dark_circles_do_not_pass_for_a_stitched_sphere(tmp_path):
    assert still(tmp_path, BOTH // 8).sphere.projection == "dual-fisheye"


def test_the_fit_goes_by_far_things(tmp_path):
    # Each lens sees a near thing further from its own axis, as a narrower lens would.
    image = BOTH.copy()
    near = np.hstack(circles(PLACE, 192))
    image[:, :40], image[:, -40:], image[:, 216:296] = near[:, :40], near[:, -40:], near[:, 216:296]
    assert still(tmp_path, image).sphere.lenses.fov == pytest.approx(195, abs=0.5)


def test_a_plan_keeps_the_fit_and_every_reader_shows_the_sphere(tmp_path):
    source = open_source(clip(tmp_path, BOTH))
    assert source.layout.startswith("dual-fisheye-19") and source.coverage.is_full
    Plan(source.path, [Shot(0, 0.1, (Keyframe(0, 0, 0, 90),))], layout=source.layout).save(tmp_path / "plan.json")
    assert open_source(source.path, Plan.load(tmp_path / "plan.json").layout) == source
    assert_shows(source, PLACE, tmp_path, ACROSS_THE_SEAM)


@pytest.mark.parametrize("pixels", ["yuv420p", "yuv420p10le"])
def test_a_darker_lens_is_lifted(tmp_path, pixels):
    source = open_source(clip(tmp_path, np.hstack([(BACK * 0.75).astype(np.uint8), FRONT]), pixels=pixels), KNOWN)
    assert_shows(source, PLACE, tmp_path, [(90, 0), (180, 0)])


def test_glare_in_one_lens_leaves_no_step(tmp_path):
    image = np.full((256, 512, 3), 100, np.uint8)
    image[:128, :256] = np.linspace(150, 100, 128)[:, None, None]
    panorama = still(tmp_path, image, KNOWN).picture(0, (360, 180)).astype(int)
    assert np.abs(panorama[40:, 266] - panorama[40:, 274]).max() < 8
    assert difference(panorama[80:100, 170:190], np.full((20, 20, 3), 100)) < 1


def test_the_seam_is_blended(tmp_path):
    image = np.hstack([np.full((256, 256, 3), colour, np.uint8) for colour in ((200, 100, 0), (0, 100, 200))])
    source = still(tmp_path, image, KNOWN)
    with Decoder(source.track) as decoder:
        red = Camera(source, (400, 40)).picture(decoder.at(0).picture, View(90, 0, 40))[20, :, 0].astype(int)
    assert (red[0], red[-1]) == (0, 200) and np.abs(np.diff(red)).max() <= 6


@pytest.mark.parametrize("left", [OTHER_BACK, np.roll(FRONT, 2, axis=1)], ids=["another-place", "stereo"])
def test_circles_that_make_no_sphere_are_refused(tmp_path, left):
    with pytest.raises(InputError, match="fisheye circles"):
        still(tmp_path, np.hstack([left, FRONT]))


def test_lenses_with_nothing_to_compare_need_their_field_of_view(tmp_path):
    band = np.abs(to_vectors(*grid_angles(256, 512))[..., 2:]) < 0.5
    sphere = np.where(band, 120, PLACE).astype(np.uint8)
    image = np.hstack(circles(sphere))
    with pytest.raises(InputError, match=r"too little detail.*--layout dual-fisheye-190"):
        still(tmp_path, image, "dual-fisheye")
    assert psnr(still(tmp_path, image, "dual-fisheye-195").picture(0, SIZE), sphere) > 33


def test_one_fisheye(tmp_path):
    path = clip(tmp_path, np.pad(FRONT, ((0, 0), (100, 100), (0, 0))))
    source = open_source(path, "fisheye-195")
    assert source.coverage == Coverage(-97.5, 97.5) and open_source(path, source.layout) == source
    panorama = source.picture(0, SIZE)
    assert difference(panorama[:, 128:384], PLACE[:, 128:384]) < 3 and not panorama[64:192, :100].any()
    with Decoder(source.track) as decoder:
        view = Camera(source, (160, 120)).picture(decoder.at(0).picture, View(30, 20, 80))
    assert difference(view, project(PLACE, 30, 20, 80, (160, 120))) < 3

    upward = open_source(path, "fisheye-195-up")
    assert upward.coverage == Coverage(bottom=-7.5)
    assert difference(upward.picture(0, SIZE)[:128], rotate(PLACE, 0, -90)[:128]) < 3


@pytest.mark.parametrize("name", ["a.mp4", "a.osv"])
def test_a_track_for_each_lens(tmp_path, name):
    source = open_source(make_tracks(tmp_path / name, [BACK] * 3, [FRONT] * 3))
    assert_shows(source, PLACE, tmp_path, ACROSS_THE_SEAM)
    with pytest.raises(InputError, match="flat footage is wanted"):
        open_flat(source.path)


def test_both_tracks_keep_time_when_seeking_and_skimming(tmp_path, monkeypatch):
    halves = [numbered(PLACE, number)[:, 128:384] for number in range(24)]
    path = make_tracks(tmp_path / "a.mp4", halves, halves, options={"g": "6", "sc_threshold": "0"})
    source = open_source(path, KNOWN)
    with Decoder(source.track) as decoder:
        for number in 17, 3, 4, 23:
            stored = source.track.picture(decoder.at(number / 10).picture, SIZE)
            lenses = np.split(stored, 2, axis=1)
            assert [number_in(np.pad(lens, ((0, 0), (128, 128), (0, 0)))) for lens in lenses] == [number] * 2

    monkeypatch.setattr(reading, "SKIM_PIXELS", 0)
    path = make_tracks(tmp_path / "b.mp4", [BACK] * 24, [FRONT] * 24, options={"g": "6"})
    (segment,) = read_segments(open_source(path, KNOWN), SIZE, 2)
    assert max(difference(frame, PLACE) for frame in segment.frames) < 3


def test_a_file_for_each_lens_is_one_source(tmp_path):
    first, second = lens_pair(tmp_path)
    make_tracks(tmp_path / "LRV_20260101_120000_11_007.insv", [BOTH])
    assert media_files(tmp_path) == [first]
    assert [path for path, _ in list_inputs([first, second], [])] == [first]
    source = open_source(second)
    assert source == open_source(first, source.layout) and source.path == first
    assert_shows(source, PLACE, tmp_path, ACROSS_THE_SEAM)

    second.unlink()
    for layout in None, source.layout:
        with pytest.raises(InputError, match=f"{second.name}, is not beside it.*Insta360 Studio"):
            open_source(first, layout)


def test_a_raw_file_is_passed_over_for_its_export(tmp_path):
    raw, _ = lens_pair(tmp_path)
    export, failures = clip(tmp_path, SPHERE, f"{raw.stem}.mp4"), []
    assert [source.path for source in open_readable(media_files(tmp_path), None, failures)] == [export]
    assert [path for path, _ in list_inputs([tmp_path], failures)] == [export]
    assert not failures
    export.write_bytes(b"cut short")
    assert [path for path, _ in list_inputs([tmp_path], failures)] == [raw, export]


def test_a_raw_photo(tmp_path):
    path = make_picture(tmp_path / "a.jpg", BOTH).rename(tmp_path / "a.insp")
    assert psnr(open_source(path).picture(0, SIZE), PLACE) > 33


def test_gopro(tmp_path):
    source = open_source(make_tracks(tmp_path / "a.360", *([track] * 3 for track in gopro_tracks(PLACE))))
    assert (source.layout, source.size) == ("gopro", SIZE)
    assert_shows(source, PLACE, tmp_path, ACROSS_THE_SEAM)


@pytest.mark.parametrize(
    ("name", "tracks", "advice"),
    [
        ("a.insv", [OTHER_BACK, FRONT], "do not agree.*Insta360 Studio"),
        ("a.insv", [PLACE], "do not agree.*Insta360 Studio"),
        ("a.osv", [FRONT], "shape of two lenses.*DJI Studio"),
        ("a.360", [gopro_tracks(PLACE)[0], gopro_tracks(detailed_scene(1))[1]], "do not join.*GoPro Player"),
        ("a.360", np.split(v360(PLACE, "e:eac:w=400:h=256"), 2), "do not join.*GoPro Player"),
        ("a.mp4", [PLACE, PLACE], "two video tracks.*--layout"),
    ],
    ids=["two-places", "stitched", "one-lens", "two-gopro-places", "no-strips", "two-spheres"],
)
def test_a_raw_file_that_makes_no_sphere_names_its_program(tmp_path, name, tracks, advice):
    with pytest.raises(InputError, match=advice):
        open_source(make_tracks(tmp_path / name, *([track] for track in tracks)))


def test_recordings_of_two_lengths_are_not_joined(tmp_path):
    with pytest.raises(InputError, match="differ in size or in length"):
        open_source(make_tracks(tmp_path / "a.insv", [BACK] * 15, [FRONT]))


def test_the_first_of_two_spheres_can_be_named(tmp_path):
    source = open_source(make_tracks(tmp_path / "a.mp4", [PLACE], [SPHERE]), "equirectangular")
    assert difference(source.picture(), PLACE) < 3


def test_names():
    for name in "gopro", "fisheye", "dual-fisheye-190", KNOWN, f"{KNOWN}:back=0.5,-1,180:facing=0,0,-90":
        assert Layout.parse(name).name == name
    wrong = "dual-fisheye-170", "fisheye-0", "fisheye-nan", "gopro-top-bottom", "fisheye-190:circles=0.5,0.5,0,0.5"
    for name in *wrong, KNOWN[:-9], KNOWN.replace("-195", ""), f"{KNOWN}:back=180,0,0":
        with pytest.raises(InputError, match="not a layout"):
            Layout.parse(name)


def test_a_camera_is_freed_without_the_garbage_collector(tmp_path):
    camera = Camera(still(tmp_path, BOTH, KNOWN), (32, 32))
    camera.picture(av.VideoFrame.from_ndarray(BOTH, "rgb24"), View(0, 0, 90))
    reference = weakref.ref(camera)
    gc.disable()
    try:
        del camera
        assert reference() is None
    finally:
        gc.enable()
