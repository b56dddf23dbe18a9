"""The docs' Python examples run as written, and their links lead somewhere."""

import re
import shutil

import numpy as np
import pytest
from support.commands import ROOT

import export
import serving
import zoo
from pano360.writing import write_picture
from zoo.models.registry import MODELS
from zoo.synthetic.dancer_scenes import Scene
from zoo.synthetic.gaze_records import build_records

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    """The files that the examples name, and a server for their `localhost:8500`."""
    folder, scene = tmp_path_factory.mktemp("docs"), Scene(0)
    scene.film(folder / "trip.mp4", None, (512, 256), seconds=16)
    for name in ("hall.jpg", "beach.jpg"):
        write_picture(folder / name, next(scene.frames(None, (512, 256), np.zeros(1))))
    # The examples do not depend on which model a run folder holds, so quick ones stand in.
    for run, name in {"cvs_fusion": "cvs_c3d", "spherical_unet": "planar_unet"}.items():
        (folder / "runs" / run).mkdir(parents=True)
        zoo.create(name, **MODELS[name].presets["demo"].config).save(folder / "runs" / run / "model.keras")
    shutil.copy(folder / "runs" / "cvs_fusion" / "model.keras", folder)
    export.export_model(folder / "runs" / "cvs_fusion", folder / "models", label="stable")
    with serving.Server(folder / "models", port=0) as server:
        yield folder, server.address


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
@pytest.mark.slow
def test_the_python_examples_run(page, workspace, small_triplets, tmp_path, monkeypatch):
    folder, address = workspace
    monkeypatch.chdir(shutil.copytree(folder, tmp_path / "work"))
    if page.name == "gaze-data.md":
        build_records("records", train=1, validation=1)
    else:
        shutil.copytree(small_triplets, "records")
    names = {}
    for code in examples(page):
        exec(compile(code.replace("localhost:8500", address), page.name, "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)(?:#([^)]+))?\)", page.read_text("utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]
