import json
import shutil

import cv2
import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score
from support.commands import refusal, run

import zoo
from pano360.errors import InputError, OutputError
from pano360.plan import Keyframe, Plan, Shot
from tfrecords.triplets.index import ViewIndex
from zoo.evaluate import main as evaluate_command
from zoo.evaluation.accuracy import accuracies
from zoo.evaluation.cameras import Trajectory
from zoo.evaluation.highlights import average_precision, evaluate_highlights
from zoo.evaluation.ranking import evaluate_ranking
from zoo.evaluation.table import mean_over_videos
from zoo.evaluation.views import evaluate_views, view_scores
from zoo.models.registry import MODELS
from zoo.synthetic.dancer_scenes import Scene
from zoo.training.job import train


def path(*yaws, fov=65.5):
    return np.array([(yaw, 0, fov) for yaw in yaws], float)


def shot(start, yaw=0, score=None):
    return Shot(start, start + 5, (Keyframe(start, yaw, 0, 90),), score)


def test_view_scores_by_hand():
    scores = view_scores([path(0, 0, fov=40)], [path(0, 90, fov=80), path(60, 30, fov=80)])
    assert scores == pytest.approx(
        {
            "cosine_trajectory": (0.5 + np.sqrt(3) / 2) / 2,
            "cosine_frame": (1 + np.sqrt(3) / 2) / 2,
            "overlap_trajectory": 0.5,
            "overlap_frame": 0.75,
        }
    )


@pytest.mark.parametrize("seed", range(5))
def test_frame_pooling_is_never_lower_and_a_turn_changes_nothing(seed):
    paths = np.random.default_rng(seed).uniform((-180, -90, 60), (180, 90, 110), (5, 40, 3))
    scores = view_scores(paths[:2], paths[2:])
    assert scores["cosine_frame"] >= scores["cosine_trajectory"]
    assert scores["overlap_frame"] >= scores["overlap_trajectory"]
    paths[..., 0] += 137
    assert view_scores(paths[:2], paths[2:]) == pytest.approx(scores)


def test_average_precision_by_hand():
    spans = np.array([(0, 5), (1, 6), (20, 25), (33, 38), (40, 45)], float)
    track = Trajectory(spans, np.array([(175, 0), (175, 0), (90, 0), (0, 0), (0, 0)]), -np.arange(5))
    # A hit over the seam, a second claim on the same shot, a wrong direction, too little overlap, and a hit.
    marked = [shot(0, -175), shot(20), shot(30), shot(40)]
    assert average_precision(track.shots(), marked) == pytest.approx((1 + 2 / 5) / 4)
    assert average_precision(track.shots(), marked, count=4) == pytest.approx(1 / 4)


def test_a_moving_shot_is_judged_by_where_it_points_during_the_marked_one(tmp_path):
    pan = Shot(0, 20, (Keyframe(2.5, 0, 0, 90), Keyframe(10, 90, 0, 90)))
    for name, marked in {"seen": shot(0, 0), "missed": shot(0, 90)}.items():
        Plan("v.mp4", [marked]).save(tmp_path / name / "v" / "1.json")
    Plan("v.mp4", [pan]).save(tmp_path / "tool" / "v.json")
    tables = [evaluate_highlights(tmp_path / name, predictions=[tmp_path / "tool"]) for name in ("seen", "missed")]
    assert [table.rows["tool"]["map"].value for table in tables] == [1, 0]
    assert "1 video or picture, so no intervals" in str(tables[0])


def test_average_precision_is_scikit_learns_when_every_segment_is_ranked():
    random = np.random.default_rng(0)
    starts, marked, scores = 5.0 * np.arange(40), random.random(40) < 0.3, random.random(40)
    track = Trajectory(np.column_stack([starts, starts + 5]), np.zeros((40, 2)), scores)
    ours = average_precision(track.shots(), [shot(start) for start in starts[marked]], count=40)
    assert ours == pytest.approx(average_precision_score(marked, scores))


def test_accuracies_agree_with_counting_and_with_scikit_learn():
    ranks = np.tile([0, 1, 2], 20)
    scores = np.random.default_rng(0).normal(-ranks, 1)
    triplets = np.arange(60).reshape(20, 3)
    figures = accuracies(scores, ViewIndex({"ranked": triplets}, ranks, np.arange(60) // 3))
    pairs = [(0, 1), (0, 2), (1, 2)]
    aucs = [roc_auc_score([1] * 20 + [0] * 20, [*scores[ranks == a], *scores[ranks == b]]) for a, b in pairs]
    p, c, n = np.meshgrid(*scores[triplets].T)
    assert figures["class_accuracy"] == pytest.approx(np.mean(aucs))
    assert figures["triplet_accuracy"] == pytest.approx(np.mean((p > c) & (c > n)))
    assert figures["crop_accuracy"] == pytest.approx(np.mean([scores[a::3] > scores[b::3] for a, b in pairs]))


def test_the_interval_is_that_of_a_mean():
    values = np.random.default_rng(0).normal(size=200)
    estimate = mean_over_videos([{"x": value} for value in values] + [{}])["x"]
    assert estimate.value == pytest.approx(values.mean())
    assert estimate.high - estimate.low == pytest.approx(2 * 1.96 * values.std() / np.sqrt(200), rel=0.1)
    assert mean_over_videos([{"x": 1.0}])["x"].low is None


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """Two videos, with annotations in Pano2Vid's layout and as plans, made from where the figure stands."""
    folder, edits = tmp_path_factory.mktemp("dataset"), {}
    for seed, (name, yaw) in enumerate({"a": 175, "b": -95}.items(), 7000):
        Scene(seed, yaw, 0).film(folder / f"{name}.mp4", None, (1024, 512))
        edits[name] = {"1": {"0": [[yaw % 360, 0]] * 25}, "2": {"0": [[0, 60, 104.3]] * 25}}
        Plan(folder / f"{name}.mp4", [shot(0, yaw)]).save(folder / "marked" / name / "1.json")
        Plan(folder / f"{name}.mp4", [shot(0, yaw, 1), shot(0, 0, 2)]).save(folder / "other" / f"{name}.json")
    (folder / "human_edit.json").write_text(json.dumps(edits))
    (folder / "tool.json").write_text(json.dumps({"a": {"0": [[175, 0]] * 24}, "b": {"0": [[85, -60]] * 25}}))
    return folder


def test_views_of_a_model_the_baselines_and_a_file(trained_cvs, dataset):
    unet = zoo.create("planar_unet", **MODELS["planar_unet"].presets["demo"].config)
    methods = [trained_cvs, "center", "eye-level", unet]
    rows = evaluate_views(dataset / "human_edit.json", methods, dataset, [dataset / "tool.json"]).rows
    assert list(rows) == ["tool", "run", "run-stitch", "center", "eye-level", "planar_unet", "planar_unet-stitch"]
    assert rows["tool"]["overlap_frame"].value == pytest.approx(0.5)
    assert rows["run-stitch"]["overlap_frame"].value > 0.6 > rows["eye-level"]["overlap_frame"].value


def test_highlights_of_a_model_a_baseline_and_a_folder(trained_cvs, dataset):
    rows = evaluate_highlights(dataset / "marked", [trained_cvs, "center"], dataset, [dataset / "other"]).rows
    assert {name: row["map"].value for name, row in rows.items()} == {
        "other": 0.5,
        "run": 1,
        "run-stitch": 1,
        "center": 0,
    }


def test_a_file_is_neither_hidden_by_a_method_nor_overwritten(dataset, tmp_path):
    annotations, file = dataset / "human_edit.json", shutil.copy(dataset / "tool.json", tmp_path / "center.json")
    assert list(evaluate_views(annotations, ["center"], dataset, [file]).rows) == ["center", "center (2)"]
    flags = "--annotations", annotations, "--predictions", file.rename(tmp_path / "views.json"), "--out", tmp_path
    assert "also an input" in refusal("zoo.evaluate", "views", *flags)


def test_only_an_evaluation_on_the_same_annotations_is_replaced(dataset, tmp_path, monkeypatch):
    def evaluate(annotations, *flags):
        words = "views", "--annotations", annotations, "--predictions", dataset / "tool.json", "--out", tmp_path
        monkeypatch.setattr("sys.argv", ["zoo.evaluate", *map(str, words), *flags])
        evaluate_command()

    annotations = dataset / "human_edit.json"
    (tmp_path / "views.png").write_text("mine")
    with pytest.raises(OutputError, match=r"views\.png is not marked"):
        evaluate(annotations)
    evaluate(annotations, "--overwrite")
    evaluate(annotations)
    assert list(json.loads((tmp_path / "views.json").read_text())["rows"]) == ["tool"]
    (tmp_path / "other.json").write_text(json.dumps({"a": json.loads(annotations.read_text())["a"]}))
    with pytest.raises(OutputError, match="another source"):
        evaluate(tmp_path / "other.json")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"a": {"0": [[0, 0]] * 25}}, "no prediction for 'b'"),
        ({"a": {"0": [[0, 0]] * 5}, "b": {"0": [[0, 0]] * 25}}, "one row for each source frame"),
        ({"a": {"0": [[0, 0], [0, 120]]}}, "row 2"),
        ({"a": [[0, 0]]}, "should hold"),
    ],
)
def test_a_bad_prediction_file_is_explained(dataset, tmp_path, content, cause):
    (tmp_path / "bad.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match=cause):
        evaluate_views(dataset / "human_edit.json", predictions=[tmp_path / "bad.json"])


def test_ranking_prints_saves_and_plots_several_models(trained_cvs, tmp_path):
    records = trained_cvs.parent / "records"
    autocam = train(
        "autocam",
        records,
        tmp_path / "autocam",
        preset="demo",
        epochs=4,
        learning_rate=0.01,
        cache=trained_cvs.parent / "cache",
    )
    result = run("-m", "zoo.evaluate", "ranking", trained_cvs, autocam, "--data", records, cwd=tmp_path)
    rows = json.loads((tmp_path / "evaluation" / "ranking.json").read_text())["rows"]
    best = max(epoch["accuracy"] for epoch in json.loads((trained_cvs / "history.json").read_text()))
    assert rows["run"]["accuracy"]["value"] == pytest.approx(best, abs=0.02)
    assert rows["autocam"]["class_accuracy"]["value"] > 0.7
    assert f"{rows['run']['accuracy']['value']:.3f} [" in result.stdout
    assert all(
        cv2.imread(str(tmp_path / "evaluation" / name)).std() > 10 for name in ("ranking.png", "ranking-maps-run.png")
    )


def test_a_model_whose_scores_are_not_numbers_is_not_ranked(small_triplets):
    model = zoo.create("cvs_c3d", widths=(2, 2, 2, 2), c3d_width=1)
    model.trainable_weights[-1].assign(np.nan * model.trainable_weights[-1])
    with pytest.raises(InputError, match="not numbers"):
        evaluate_ranking([model], small_triplets, None)


def test_an_unknown_model_is_refused_at_once(dataset):
    assert "nonesuch" in refusal("zoo.evaluate", "ranking", "nonesuch", "--data", dataset)
    assert "--videos" in refusal("zoo.evaluate", "views", "center", "--annotations", dataset / "human_edit.json")
