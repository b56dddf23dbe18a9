"""The highlight job from end to end, with a model that has learned the generated figure."""

import json
import shutil

import av
import numpy as np
import pytest
from support.commands import refusal, run

import export
import serving
import zoo
from pano360 import Plan
from pano360.coordinates import angle_between, to_vectors
from pano360.errors import InputError, OutputError
from pano360.writing import write_picture, write_video
from zoo.highlights.job import make_reel
from zoo.highlights.request import ReelRequest
from zoo.highlights.search import ViewSearch
from zoo.synthetic.dancer_scenes import Scene

pytestmark = pytest.mark.slow

SIZE = (1024, 512)
SUBJECTS = [(180, 10), None, (-45, -25)]
NAME = "trip <b>&\u00e9 \u65c5"


def still(seed, yaw, pitch):
    return next(Scene(seed, yaw, pitch).frames(None, SIZE, np.zeros(1)))


def miss(view, subject):
    return angle_between(to_vectors(view.yaw, view.pitch), to_vectors(*subject))


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """Three shots of 5 s, with the figure on the seam, nowhere, and where four glimpses meet."""
    path = tmp_path_factory.mktemp("video") / f"{NAME}.mp4"
    with write_video(path, SIZE, 10, spherical=True) as writer:
        for seed, subject in enumerate(SUBJECTS, 5000):
            for frame in Scene(seed, *subject or ()).frames(None, SIZE, np.arange(50) / 10):
                writer.write(frame if subject else np.full_like(frame, 30))
    return path


@pytest.fixture(scope="module")
def finished(trained_cvs, video, tmp_path_factory):
    """The folder in which the command ran, which also holds its score cache."""
    folder = tmp_path_factory.mktemp("reel")
    result = run(
        "-m", "zoo.highlight", video, "--model", trained_cvs, "--count", 2, cwd=folder, ZOO360_CACHE=str(folder)
    )
    assert result.returncode == 0, result.stderr
    return folder


@pytest.fixture
def plan(finished):
    return Plan.load(finished / f"{NAME}.reel.json")


@pytest.fixture
def cached(finished, score_cache):
    shutil.copytree(finished / "scores", score_cache / "scores")
    return next((score_cache / "scores").iterdir())


def test_the_reel_shows_the_subjects_and_skips_the_empty_shot(finished, plan):
    assert [(shot.start, shot.end) for shot in plan.shots] == [(0, 5), (10, 15)]
    assert miss(plan.shots[0].view_at(2), SUBJECTS[0]) < 15
    assert miss(plan.shots[1].view_at(12), SUBJECTS[2]) < 15
    with av.open(finished / f"{NAME}.reel.mp4") as reel:
        assert sum(1 for _ in reel.decode(video=0)) == 100


def test_the_report_is_one_page_in_which_names_stay_text(finished):
    page = (finished / f"{NAME}.reel.html").read_text(encoding="utf-8")
    assert "trip &lt;b&gt;&amp;\u00e9 \u65c5.mp4" in page
    assert "<b>" not in page
    assert page.count("src=") - 1 == page.count('src="data:image/jpeg') == 5
    assert '<video src="./trip%20%3Cb%3E%26%C3%A9%20%E6%97%85.reel.mp4"' in page
    assert page.count("<rect") == 3


@pytest.mark.parametrize("subject", [(0, 0), (-179, -15), (135, 30), (-80, 35)])
def test_the_best_view_is_on_the_subject_wherever_it_stands(trained_cvs, subject):
    view = zoo.best_view(still(6000 + subject[1], *subject), model=trained_cvs, fov=80)
    assert view.fov == 80
    assert miss(view, subject) < 15


@pytest.fixture(scope="module")
def server(trained_cvs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    export.export_model(trained_cvs, folder, name="served")
    with serving.Server(folder, port=0) as running:
        yield running


def test_a_papers_served_view_is_that_of_the_paper_option(trained_cvs, server, tmp_path):
    write_picture(tmp_path / "still.png", still(5000, 100, 10))
    (shot,) = zoo.find_highlights(tmp_path / "still.png", trained_cvs, paper=True, aspect="4:3").shots
    with serving.Client(server.address, "served") as client:
        ((yaw, pitch, fov),) = client.predict("view_bytes", panorama=[(tmp_path / "still.png").read_bytes()])[
            "best_view"
        ]
    assert miss(shot.path[0], (yaw, pitch)) < 1
    assert shot.path[0].fov == pytest.approx(fov, abs=1)


def test_a_server_gives_the_same_shots(video, plan, server):
    served = zoo.find_highlights(video, model="served", count=2, server=server.address)
    assert [(shot.start, shot.end) for shot in served.shots] == [(shot.start, shot.end) for shot in plan.shots]
    for ours, theirs in zip(plan.shots, served.shots, strict=True):
        assert all(miss(theirs.view_at(key.time), (key.yaw, key.pitch)) < 1 for key in ours.path)


def test_replanning_needs_no_tensorflow(trained_cvs, video, cached, tmp_path):
    flags = ("--model", trained_cvs, "--duration", 7, "--size", "360x640", "--plan-only")
    result = run("-X", "importtime", "-m", "zoo.highlight", video, *flags, cwd=tmp_path)
    assert " tensorflow" not in result.stderr
    (file,) = tmp_path.iterdir()
    assert Plan.load(file).aspect == "9:16"
    assert Plan.load(file).duration == pytest.approx(7)


def test_an_interrupted_scan_goes_on(trained_cvs, video, plan, cached, monkeypatch):
    (cached / "3.end").unlink()
    (cached / "2.npz").write_bytes(b"half a file")
    search, searched = ViewSearch.__call__, []
    monkeypatch.setattr(ViewSearch, "__call__", lambda *a: searched.append(a[1].start) or search(*a))
    assert zoo.find_highlights(video, trained_cvs, count=2).shots == plan.shots
    assert searched == [10]


def test_the_papers_mode_takes_windows_and_keeps_to_the_range(trained_cvs, video, cached):
    (shot,) = zoo.find_highlights(video, trained_cvs, paper=True, aspect="4:3", end=5).shots
    view = shot.view_at(0)
    assert (shot.start, shot.end, view.yaw % 10, view.pitch % 10) == (0, 5, 0, 0)
    assert view.fov in (65.5, 90, 110)
    assert miss(view, SUBJECTS[0]) < 30


def test_a_panorama_gives_a_picture(trained_cvs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_picture("hall.png", still(1, 60, 0))
    plan = make_reel("hall.png", ReelRequest(trained_cvs))
    assert miss(plan.shots[0].view_at(0), (60, 0)) < 15
    assert (tmp_path / "hall.view.jpg").read_bytes()[:2] == b"\xff\xd8"


def test_an_edited_plan_is_never_replaced(trained_cvs, video, cached, tmp_path):
    for count in (1, 2):
        make_reel(video, ReelRequest(trained_cvs, count), tmp_path / "reel.mp4", plan_only=True)
    edited = json.loads((tmp_path / "reel.json").read_bytes())
    edited["shots"].pop()
    (tmp_path / "reel.json").write_text(json.dumps(edited))
    with pytest.raises(OutputError, match="edited"):
        make_reel(video, ReelRequest(trained_cvs), tmp_path / "reel.mp4")
    assert json.loads((tmp_path / "reel.json").read_bytes()) == edited


def test_bad_requests_get_one_line_at_once(trained_cvs, video, tmp_path):
    files = {"empty.mp4": b"", "text.mp4": b"not a video", "cut.mp4": video.read_bytes()[:20_000]}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    for name in (*files, "absent.mp4"):
        assert name in refusal("zoo.highlight", name, "--model", trained_cvs, cwd=tmp_path)
    for flags, cause in (
        (("--model", "nonesuch"), "nonesuch"),
        (("--model", "cvs_fusion"), "zoo.train"),
        (("--out", "/dev/null/reel.mp4"), "Cannot write"),
        (("--out", video), "also an input"),
        (("--start", 99), "outside"),
        (("--aspect", "wide"), "not an aspect"),
    ):
        assert cause in refusal("zoo.highlight", video, "--model", trained_cvs, *flags, cwd=tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == set(files)


def test_an_array_that_is_not_in_0_to_255_is_refused(trained_cvs):
    with pytest.raises(InputError, match="0 to 255"):
        zoo.best_view(still(1, 0, 0) / 255, trained_cvs)
