import os
import pickle
import random

import numpy as np
import pytest
from support.commands import refusal
from support.gaze import GRID, centre, save_moving_spot, save_spot, spot

from pano360.coordinates import angle_between, grid_angles, to_vectors
from pano360.errors import InputError
from pano360.writing import write_picture
from tfrecords.gaze import point_files, preview, reading, salient360, sports360
from tfrecords.gaze.builder import build_gaze
from tfrecords.gaze.options import GazeOptions
from tfrecords.gaze.points import Points
from tfrecords.gaze.schema import Frame


def built(source, folder, **keywords):
    return list(reading.frames(build_gaze(source, folder / "records", validation=0, **keywords)))


def brightest(frame, *turn):
    return centre(frame.picture(GRID, *turn).min(axis=2))


@pytest.mark.parametrize("sigma", [3.34, 50])
def test_a_map_is_a_sum_of_great_circle_gaussians(sigma):
    chance = np.random.default_rng(0)
    points = Points.of([179.9, 0, *chance.uniform(-180, 180, 70)], [0, 90, *chance.uniform(-90, 90, 70)])
    distances = angle_between(to_vectors(*grid_angles(45, 90))[:, :, None], to_vectors(points.yaw, points.pitch))
    expected = np.exp(-0.5 * (distances / sigma) ** 2).sum(axis=2)
    np.testing.assert_allclose(points.density((45, 90), sigma), expected / expected.max(), atol=2e-5)


def test_points_at_the_seam_and_the_poles_are_counted():
    counts = Points.of([-180, 179.9, 180, 10], [90, -90, 89, -1]).counts((2, 4))
    assert counts.tolist() == [[2, 0, 0, 0], [0, 0, 1, 1]]


def test_picture_points_and_ready_map_turn_together():
    image, turn = spot(60, 20), (100.0, -35.0, 25.0)
    frame = Frame.of("a", 0, False, image, Points.of(60, 20), (image[..., 0] == 255) * 1.0)
    gaze = frame.gaze(turn)
    assert abs(gaze.yaw[0] - 60) > 30
    for place in brightest(frame, turn), centre(frame.truth(GRID, 8, turn)), centre(frame.ready(GRID, turn)):
        assert angle_between(to_vectors(*place), to_vectors(gaze.yaw[0], gaze.pitch[0])) < 3


def test_a_videos_points_go_to_the_nearest_frame_and_gaps_and_cuts_are_marked(tmp_path):
    save_moving_spot(tmp_path / "clips" / "v.mp4", cut=13)
    times = [0.0, 0.19, 0.25, 0.41, 1.0, 1.2, 1.4, 1.6, 2.0]
    rows = [f"clips\\v.mp4,{time},p{index % 2},{50 * time},0" for index, time in enumerate(times)]
    (tmp_path / "gaze.csv").write_text("\n".join(["file,time,viewer,yaw,pitch", *reversed(rows)]))
    frames = built(tmp_path / "gaze.csv", tmp_path)
    assert [frame.time for frame in frames] == pytest.approx([0, 0.2, 0.4, 1.0, 1.2, 1.4, 1.6, 1.8])
    assert [frame.follows for frame in frames] == [False, True, True, False, True, False, True, True]
    assert np.concatenate([frame.points.time for frame in frames]) == pytest.approx(times)
    assert (frames[1].source, frames[1].points.viewer.tolist()) == ("clips/v.mp4", ["p1", "p0"])
    assert [brightest(frame)[0] for frame in frames] == pytest.approx([50 * frame.time for frame in frames], abs=2)


def test_a_cap_keeps_runs_from_all_over_a_video_and_the_work_can_be_pickled(tmp_path):
    save_moving_spot(tmp_path / "v.mp4", frames=60, rate=5)
    (tmp_path / "gaze.csv").write_text("file,time,x,y\n" + "".join(f"v.mp4,{n / 5},0.5,0.5\n" for n in range(60)))
    frames = built(tmp_path, tmp_path, options=GazeOptions(most_frames=20))
    assert [round(5 * frame.time) for frame in frames] == [*range(10, 20), *range(40, 50)]
    assert [frame.follows for frame in frames] == [False, *[True] * 9] * 2
    (stimulus,) = point_files.stimuli(tmp_path, GazeOptions())
    assert len(list(pickle.loads(pickle.dumps(stimulus.capped(3).records))())) == 3


def test_stills_are_found_by_name_and_an_unreadable_one_is_listed(tmp_path):
    for index in range(4):
        save_spot(tmp_path / "in" / "images" / f"{index}.png", 40 * index)
    (tmp_path / "in" / "images" / "4.png").write_text("not a picture")
    (tmp_path / "in" / "g.csv").write_text("file,yaw,pitch\n" + "".join(f"{n}.png,{40 * n},0\n" for n in range(5)))
    manifest = build_gaze(tmp_path / "in", tmp_path / "out", validation=0.25, options=GazeOptions(height=16))
    assert (manifest.count("train"), manifest.count("validation")) == (3, 1)
    assert ["4.png" in line for line in manifest.unreadable] == [True]
    for frame in reading.frames(manifest):
        assert centre(frame.truth(GRID))[0] == pytest.approx(brightest(frame)[0], abs=4)
    assert [picture.shape for picture in preview.pictures(manifest, 3)] == [(160, 320, 3)] * 3


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("gone.mp4,0,0,0", "line 3: gone.mp4 is not in"),
        ("v.mp4,1500,0,0", "line 3: time is 1500, and v.mp4 lasts 2.00 s"),
        ("v.mp4,,0,0", "line 3: v.mp4 is a video, so the point needs a time"),
    ],
)
def test_the_command_names_file_and_line_at_once(tmp_path, row, message):
    save_moving_spot(tmp_path / "v.mp4")
    (tmp_path / "gaze.csv").write_text(f"file,time,yaw,pitch\nv.mp4,0,0,0\n{row}\n")
    assert f"gaze.csv, {message}" in refusal("tfrecords", "gaze", "gaze.csv", "--out", "out", cwd=tmp_path)
    assert not list(tmp_path.glob("out*"))


def test_ready_maps(tmp_path):
    for name in ("good", "coloured", "black", "alone"):
        save_spot(tmp_path / "images" / f"{name}.png", -100, 30)
    heat = Points.of(-100, 30).density(GRID, 10)
    write_picture(tmp_path / "maps" / "good.png", (heat * 200).astype(np.uint16))
    write_picture(tmp_path / "maps" / "coloured.png", spot())
    write_picture(tmp_path / "maps" / "black.png", np.zeros(GRID, np.uint8))
    manifest = build_gaze(tmp_path, tmp_path / "out", validation=0)
    (frame,) = reading.frames(manifest)
    np.testing.assert_allclose(frame.truth(GRID), heat, atol=0.006)
    for line, cause in zip(manifest.unreadable, ["has no map", "all black", "in colour"], strict=True):
        assert cause in line


def test_sports360(tmp_path):
    gaze = {f"{n:04}": [(0.5 + n / 100, 0.25), (0.5, 0.5)] for n in range(1, 22) if n != 11}
    for n in range(1, 22):
        save_spot(tmp_path / "skate" / f"{n:04}.jpg", 3.6 * n, 45)
    (tmp_path / "vinfo.pkl").write_bytes(pickle.dumps({"skate": gaze}, protocol=2))
    frames = built(tmp_path, tmp_path)
    assert [frame.time for frame in frames] == pytest.approx([0, 0.2, 0.6, 0.8])
    assert [frame.follows for frame in frames] == [False, True, False, True]
    for frame in frames:
        assert brightest(frame) == pytest.approx((frame.points.yaw[0], frame.points.pitch[0]), abs=3)


def test_sports360_keeps_its_authors_split(tmp_path):
    names = [f"v{n}" for n in range(104)]
    for name in names:
        (tmp_path / name).mkdir()
        (tmp_path / name / "0001.jpg").touch()
    (tmp_path / "vinfo.pkl").write_bytes(pickle.dumps({name: {"0001": [(0, 0)]} for name in names}))
    training = {item.name for item in sports360.stimuli(tmp_path, GazeOptions()) if item.split == "train"}
    assert training == set(random.Random(367643).sample(sorted(names), 80))


def test_sports360_runs_no_code_and_checks_its_points(tmp_path):
    class Call:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    save_spot(tmp_path / "v" / "0001.jpg")
    for content, message in (Call(), "only plain data"), ({"v": {"0001": [(640, 0.5)]}}, "video v, frame 1.*640"):
        (tmp_path / "vinfo.pkl").write_bytes(pickle.dumps(content))
        with pytest.raises(InputError, match=message):
            built(tmp_path, tmp_path)
    assert not (tmp_path / "ran").exists()


def test_salient360(tmp_path):
    save_spot(tmp_path / "Stimuli" / "P7_64x32.jpg", 90, 45)
    save_moving_spot(tmp_path / "Stimuli" / "12_Park.mp4")
    paths, maps = tmp_path / "HE" / "Scanpaths" / "L", tmp_path / "HE" / "SalMaps"
    for folder in paths, maps:
        folder.mkdir(parents=True)
    rows = "Idx, longitude, latitude, start\n0, 0.75, 0.25, 0\n1, 0.5, 0.5, 300\n0, 0.75, 0.25, 10\n"
    (paths / "HEscanpath_7.txt").write_text(rows)
    (paths / "HEscanpath_12.txt").write_text("header\n0, 0.5, 0.5, 0, 400, 0, 4\n0, 0.25, 0.5, 400, 200, 4, 6\n")
    Points.of(90, 45).density(GRID).tofile(maps / "HEsalmap_7_64x32_32b.bin")
    np.stack([Points.of(5 * n, 0).density(GRID, 10) for n in range(20)]).tofile(maps / "12_Park_64x32x20_32b.bin")

    still, *video = built(tmp_path, tmp_path)
    assert (still.points.yaw.tolist(), still.points.viewer.tolist()) == ([90, 0, 90], ["1", "1", "2"])
    assert centre(still.ready(GRID)) == pytest.approx((90, 45), abs=3)
    assert [frame.points.viewer.tolist() for frame in video[:5]] == [["1"], ["1"], ["1", "2"], ["2"], []]
    assert [centre(frame.ready(GRID))[0] for frame in video] == pytest.approx(range(0, 100, 10), abs=2)

    (paths / "HEscanpath_7.txt").write_text(rows + "1, 700, 0.2, 5\n")
    with pytest.raises(InputError, match=r"HEscanpath_7\.txt, line 5"):
        build_gaze(tmp_path, tmp_path / "again")


def test_a_folder_of_no_known_layout_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"not a gaze dataset.*vinfo\.pkl"):
        built(tmp_path, tmp_path)


def test_a_copy_of_a_table_counts_once_and_an_edited_copy_is_refused(tmp_path):
    save_spot(tmp_path / "a.png")
    rows = ["file,yaw,pitch", "a.png,0,0", *(f"a.png,{10 * n}.5,{n}" for n in range(9))]
    (tmp_path / "gaze.csv").write_text("\n".join(rows))
    (tmp_path / "other viewer.csv").write_text("file,yaw,pitch\na.png,0,0\na.png,-50,5")
    (tmp_path / "gaze (1).csv").write_text("\r\n".join(rows).replace(",", ";").replace(".5", ",50"))
    (stimulus,) = point_files.stimuli(tmp_path, GazeOptions())
    assert len(next(stimulus.frames()).points) == 12
    (tmp_path / "gaze (1).csv").write_text("\n".join(rows[:-2]))
    with pytest.raises(InputError, match=r"gaze \(1\)\.csv repeats 8 points of .*gaze\.csv"):
        list(point_files.stimuli(tmp_path, GazeOptions()))


def test_published_layouts_leave_out_lost_tracking(tmp_path):
    for number in (1, 6, 11):
        save_spot(tmp_path / "v" / f"{number:04}.jpg")
    gaze = {"0001": [(0, 0), (0.75, 0.5)], "0006": [(0, 0), (0, 0)], "0011": [(0.25, 0.5), (0, 0)]}
    (tmp_path / "vinfo.pkl").write_bytes(pickle.dumps({"v": gaze}))
    (video,) = sports360.stimuli(tmp_path, GazeOptions())
    assert [(*frame.points.yaw, *frame.points.viewer) for frame in video.frames()] == [(90, "1"), (-90, "0")]

    save_spot(tmp_path / "Stimuli" / "P7_64x32.jpg")
    scanpaths = tmp_path / "HE" / "Scanpaths" / "L"
    scanpaths.mkdir(parents=True)
    for name in "HEscanpath_7.txt", "HEscanpath_7_copy.txt":
        (scanpaths / name).write_text("0,0.75,0.5,0\n1,0,0,1\n2,0,0,2\n0,0,0,0\n1,0.25,0.5,1\n")
    (still,) = salient360.stimuli(tmp_path, GazeOptions())
    assert [(*frame.points.yaw, *frame.points.viewer) for frame in still.frames()] == [(90, -90, "1", "2")]
    (scanpaths / name).write_text("0,0.5,0.5,0\n")
    with pytest.raises(InputError, match="both for stimulus 7"):
        list(salient360.stimuli(tmp_path, GazeOptions()))
