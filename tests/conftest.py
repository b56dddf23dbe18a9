import os

import pytest

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")


@pytest.fixture(autouse=True)
def score_cache(tmp_path_factory, monkeypatch):
    """Each test has an empty score cache, away from the user's."""
    folder = tmp_path_factory.mktemp("scores")
    monkeypatch.setenv("ZOO360_CACHE", str(folder))
    return folder


@pytest.fixture(scope="session")
def small_triplets(tmp_path_factory):
    """Records from a few generated clips."""
    from zoo.synthetic.triplet_records import build_records

    folder = tmp_path_factory.mktemp("small") / "records"
    build_records(folder, clips=9)
    return folder


@pytest.fixture(scope="session")
def trained_cvs(tmp_path_factory):
    """The run folder of a `cvs_fusion` that has learned to frame the generated figure."""
    from zoo.synthetic.triplet_records import build_records
    from zoo.training.job import train

    folder = tmp_path_factory.mktemp("trained")
    build_records(folder / "records", clips=54)
    settings = {"preset": "demo", "epochs": 5, "c3d_width": 2, "cache": folder / "cache"}
    return train("cvs_fusion", folder / "records", folder / "run", **settings)
