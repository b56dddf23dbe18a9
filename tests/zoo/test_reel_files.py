"""Which files `zoo.highlight` and `zoo.render` replace. The plan is fixed here, so that no model is needed."""

import shutil
from pathlib import Path

import pytest
from support.commands import refusal, run
from support.videos import footage, make_picture, make_video, read_frames, scene, sphere_tag

from pano360 import Keyframe, Plan, Shot
from pano360.errors import OutputError
from pano360.support.provenance import Mark, marked_file
from pano360.writing import write_picture, write_video
from zoo.highlights import job
from zoo.highlights.planner import Outcome
from zoo.highlights.reel_files import REPORT, render_reel

SHOT = Shot(0, 0.5, (Keyframe(0, 0, 0, 90),))


@pytest.fixture(autouse=True)
def trip(tmp_path, monkeypatch):
    def write_report(files, inputs, outcome):
        with marked_file(files.report, Mark.of(REPORT, outcome.plan.sources)) as partial:
            partial.write_text("<h1>Highlights</h1>")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        job, "plan_reel", lambda inputs, _: Outcome(Plan(inputs.sources[0].path.absolute(), (SHOT,)), [], [])
    )
    monkeypatch.setattr(job, "write_report", write_report)
    film("trip.mp4", 1)


def film(name, seconds):
    Path(name).parent.mkdir(exist_ok=True)
    return make_video(Path(name), footage(seconds), tag=sphere_tag())


def highlight(video, out=None, **options):
    job.make_reel(video, job.ReelRequest(), out, (64, 36), **options)


def contents():
    return {file: file.read_bytes() for file in Path().rglob("*.*")}


@pytest.mark.parametrize("name", ["wedding.mp4", "wedding.html", "wedding.json"])
def test_a_users_file_needs_overwrite(name):
    shutil.copy("trip.mp4", name)
    before = contents()
    with pytest.raises(OutputError, match=f"{name}.*--overwrite"):
        highlight("trip.mp4", "wedding.mp4")
    assert contents() == before
    highlight("trip.mp4", "wedding.mp4", overwrite=True)
    assert Path(name).read_bytes() != before[Path(name)]
    with pytest.raises(OutputError, match="also an input"):
        highlight("trip.mp4", "trip.mp4", overwrite=True)


def test_a_source_is_known_by_its_content_and_not_by_its_name():
    highlight("trip.mp4")
    with pytest.raises(OutputError, match="another source"):
        highlight(film("day2/trip.mp4", 2))
    highlight(Path("trip.mp4").rename("day2/moved.mp4"), "trip.reel.mp4")
    assert Plan.load("trip.reel.json").source.name == "moved.mp4"
    with pytest.raises(OutputError, match="another source"):
        highlight(film("day2/moved.mp4", 2), "trip.reel.mp4")


def test_render_replaces_the_reel_of_its_source_alone():
    highlight("trip.mp4")
    Plan("trip.mp4", (SHOT, SHOT)).save("edited.json")
    render_reel("edited.json", "trip.reel.mp4", size=(64, 36))
    assert len(read_frames("trip.reel.mp4")) == 10
    Plan(film("other.mp4", 2), (SHOT,)).save("other.json")
    assert "another source" in refusal("zoo.render", "other.json", "--out", "trip.reel.mp4")
    assert run("-m", "zoo.render", "other.json", "--out", "trip.reel.mp4", "--overwrite").returncode == 0
    assert len(read_frames("trip.reel.mp4")) == 5


def test_an_unmarked_reel_is_known_by_the_plan_beside_it():
    for name in "old.mp4", "alone.mp4":
        with write_video(name, (256, 128), 10) as video:
            video.write(scene())
    Plan("trip.mp4", (SHOT,)).save("old.json", replaceable=True)
    Path("old.html").write_text('<meta name="generator" content="zoo360">')
    with pytest.raises(OutputError, match="not marked"):
        render_reel("old.json", "alone.mp4")
    render_reel("old.json", "old.mp4", size=(64, 36))
    assert len(read_frames("old.mp4")) == 5
    highlight("trip.mp4", "old.mp4")
    assert "Highlights" in Path("old.html").read_text()


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_an_unmarked_view_is_known_by_the_plan_beside_it(suffix):
    Plan(make_picture(Path("hall.png"), scene()), (SHOT,), layout="equirectangular").save("view.json")
    write_picture(f"view{suffix}", scene())
    assert b"zoo360 reel" in render_reel("view.json", f"view{suffix}").read_bytes()


def test_a_plan_beside_footage_does_not_make_it_a_reel():
    before = film("wedding.mp4", 2).read_bytes()
    highlight("trip.mp4", "wedding.mp4", plan_only=True)
    with pytest.raises(OutputError, match="not marked"):
        render_reel("wedding.json", "wedding.mp4")
    assert Path("wedding.mp4").read_bytes() == before
