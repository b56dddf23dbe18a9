import json

import numpy as np
import pytest
from support.commands import run
from support.gaze import halver, spot

from pano360.errors import InputError
from pano360.writing import write_picture
from tfrecords import store
from tfrecords.gaze.points import Points
from tfrecords.gaze.schema import Frame
from tfrecords.source import RecordSource
from zoo.evaluation.humans import human_scores
from zoo.evaluation.saliency import GRID, evaluate_saliency
from zoo.evaluation.saliency_metrics import SaliencyMetrics
from zoo.evaluation.saved_maps import SavedMaps

SIGMA, SPEED, FRAMES = 8.0, 6.0, 5


def gaze(frame, start):
    """Four viewers who agree, and move along the equator."""
    return Points.of(start + SPEED * frame, 0, frame / 5, list("abcd"))


def build(folder, starts):
    def source(name, start):
        frames = [Frame.of(name, n / 5, n > 0, spot(), gaze(n, start)).record() for n in range(FRAMES)]
        return RecordSource(name, "video", "validation", lambda: frames, 1, name)

    return store.build(folder, "gaze", [source(*item) for item in starts.items()], {"step": 0.2}).folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluation")
    build(folder / "records", {"day/a.mp4": 0.3, "b.mp4": 168.3})
    (folder / "tool").mkdir()
    maps = [gaze(n, 0.3).density((64, 128), SIGMA) for n in range(FRAMES)]
    np.savez(folder / "tool" / "a.npz", maps=maps, times=np.arange(FRAMES) / 5)
    write_picture(folder / "tool" / "b.png", np.full((20, 40), 9, np.uint8))
    return folder


@pytest.fixture(scope="module")
def table(folder):
    model = halver()
    model.name = "echo"
    return evaluate_saliency([model], folder / "records", predictions=[folder / "tool"], sigma=SIGMA)


def overlap(degrees):
    """The correlation of two narrow Gaussians this far apart, from their flat-plane integrals."""
    share = np.radians(SIGMA) ** 2
    return (np.exp(-(degrees**2) / (4 * SIGMA**2)) - share) / (1 - share)


def test_the_protocols_are_reported_apart(table):
    cc = {name: row["cc"].value for name, row in table.rows.items()}
    expected = {"echo": 0, "echo, teacher-forced": overlap(SPEED), "tool": 0.5, "copy the previous map": overlap(SPEED)}
    assert list(cc) == [*expected, "equator prior", "one human", "many humans"]
    assert [cc[name] for name in expected] == pytest.approx(list(expected.values()), abs=0.02)
    assert cc["one human"] == cc["many humans"] == pytest.approx(1)
    assert (table.rows["tool"]["cc"].low, table.rows["tool"]["cc"].high) == pytest.approx((0, 1), abs=0.01)
    assert "sigma 8.0" in str(table)


@pytest.mark.parametrize("name", ["echo", "copy the previous map"])
def test_scores_fall_with_the_horizon(table, name):
    expected = {round(steps / 5, 1): overlap(steps * SPEED) for steps in range(1, FRAMES)}
    assert table.curves[f"cc: {name}"] == pytest.approx(expected, abs=0.04)


def test_the_command_writes_its_files_and_a_turn_in_yaw_changes_nothing(table, tmp_path):
    build(tmp_path / "turned", {"a.mp4": 72.3, "b.mp4": -119.7})
    result = run("-m", "zoo.evaluate", "saliency", "--data", "turned", "--sigma", SIGMA, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "evaluation" / "saliency-horizons.png").read_bytes().startswith(b"\x89PNG")
    rows = json.loads((tmp_path / "evaluation" / "saliency.json").read_text())["rows"]
    assert len(rows) == 4
    for name, row in rows.items():
        for metric, estimate in row.items():
            assert estimate["value"] == pytest.approx(table.rows[name][metric].value, abs=2e-3), (name, metric)


def test_a_viewer_is_never_scored_against_their_own_gaze():
    judge, random = SaliencyMetrics(GRID), np.random.default_rng(0)
    scores = human_scores(Points.of([0, 90, 180], 0, viewer=list("abc")), judge, random)
    assert [row["sim"] for row in scores.values()] == [0, 0]
    assert human_scores(Points.of([0, 90, 180], 0, viewer=["a", "", ""]), judge, random) == {}


def test_a_ready_map_has_no_fixation_metrics_and_comes_first_in_the_toolbox_mode():
    ready = Points.of(90, 0).density((32, 64), 10)
    judge, toolbox = SaliencyMetrics((32, 64)), SaliencyMetrics((32, 64), toolbox=True)
    alone, both = (Frame.of("a", 0, False, spot(), points, ready) for points in (Points.of(), Points.of(0, 0)))
    assert judge.scores(judge.truth(alone), {0: ready})[0] == pytest.approx({"cc": 1, "kl": 0, "sim": 1}, abs=1e-3)
    assert judge.scores(judge.truth(both), {0: ready})[0]["cc"] < 0
    assert toolbox.scores(toolbox.truth(both), {0: ready})[0]["cc"] > 0.99


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        (None, "no maps for v.mp4"),
        ({"saliency": np.ones((2, 4, 8))}, "`maps` and `times`"),
        ({"maps": np.array([{}]), "times": [0]}, "`maps` and `times`"),
        ({"maps": np.ones((2, 4, 8)), "times": [0]}, r"\(2, 4, 8\) and \(1,\)"),
        ({"maps": -np.ones((1, 4, 8)), "times": [0]}, "negative"),
        ({"maps": np.ones((2, 4, 8)), "times": [0, 0.2]}, "no map near 3 s"),
        ({"maps": np.ones((3, 4, 8)), "times": [0, 200, 400]}, "200 s apart.*milliseconds"),
    ],
)
def test_unusable_predictions_are_refused(tmp_path, arrays, message):
    if arrays:
        np.savez(tmp_path / "v.npz", **arrays)
    with pytest.raises(InputError, match=message):
        SavedMaps(tmp_path, ["v.mp4"]).open("v.mp4")(3.0)


def test_a_damaged_compressed_archive_is_named(tmp_path):
    np.savez_compressed(file := tmp_path / "v.npz", maps=np.ones((2, 4, 8)), times=[0, 1])
    content = bytearray(file.read_bytes())
    content[58:66] = b"\xff" * 8
    file.write_bytes(content)
    with pytest.raises(InputError, match=r"v\.npz is not a NumPy archive"):
        SavedMaps(tmp_path, ["v.mp4"]).open("v.mp4")


def test_an_empty_split_and_another_step_are_refused(folder):
    with pytest.raises(InputError, match="no train records"):
        evaluate_saliency([], folder / "records", "train")
    with pytest.raises(InputError, match=r"steps by 0\.5 s"):
        evaluate_saliency([halver(0.5)], folder / "records")
