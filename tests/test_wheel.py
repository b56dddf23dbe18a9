"""The wheel holds all of the packages, and works away from the checkout."""

import shutil
import zipfile

import numpy as np
import pytest
from support.commands import ROOT, run

from pano360.writing import write_picture
from zoo.synthetic.dancer_scenes import Scene

pytestmark = pytest.mark.slow

PACKAGES = ("export", "layers", "pano360", "serving", "tfrecords", "zoo")


def test_the_wheel_is_complete_and_runs_the_shipped_models(tmp_path):
    source, site, work = (tmp_path / name for name in ("source", "site", "work"))
    for package in PACKAGES:
        shutil.copytree(ROOT / package, source / package, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    files = {path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()}
    for name in ("LICENSE", "README.md", "pyproject.toml", "setup.cfg"):
        shutil.copy(ROOT / name, source)
    built = run("-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, source, PYTHONPATH="")
    assert built.returncode == 0, built.stderr
    with zipfile.ZipFile(next(tmp_path.glob("zoo360-*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == files
        wheel.extractall(site)

    write_picture(work / "hall.jpg", next(Scene(0).frames(None, (1024, 512), np.zeros(1))))
    where = run("-c", "import zoo; print(zoo.__file__)", cwd=work, PYTHONPATH=str(site))
    assert where.stdout.startswith(str(site))
    for command, model in {"zoo.highlight": "cvs_lite", "zoo.saliency": "spherical_unet_lite"}.items():
        result = run("-m", command, "hall.jpg", "--model", model, cwd=work, PYTHONPATH=str(site))
        assert result.returncode == 0, result.stderr
    assert {"hall.view.jpg", "hall.view.html", "hall.npz"} <= {path.name for path in work.rglob("*")}
