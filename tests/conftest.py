import contextlib
import os
from pathlib import Path

import pytest
from filelock import FileLock

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")


def pytest_collection_modifyitems(items):
    for item in items:
        if "trained_cvs" in item.fixturenames:
            item.add_marker("slow")


@pytest.fixture(autouse=True)
def ordinary_priority():
    """Run as root, the SVT-AV1 encoder leaves its caller at real-time priority, which starves later tests' threads."""
    yield
    if hasattr(os, "sched_getscheduler") and os.sched_getscheduler(0) == os.SCHED_FIFO:
        for thread in Path("/proc/self/task").iterdir():
            with contextlib.suppress(ProcessLookupError):
                os.sched_setscheduler(int(thread.name), os.SCHED_OTHER, os.sched_param(0))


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
def trained_cvs(tmp_path_factory, worker_id):
    """The run folder of a `cvs_fusion` that has learned to frame the generated figure. Parallel workers share it."""
    from zoo.synthetic.triplet_records import build_records
    from zoo.training.job import train

    own = tmp_path_factory.getbasetemp()
    shared = own if worker_id == "master" else own.parent
    with FileLock(shared / "trained.lock"):
        if not (shared / "trained").exists():
            folder = tmp_path_factory.mktemp("training")
            build_records(folder / "records", clips=54)
            settings = {"preset": "demo", "epochs": 5, "c3d_width": 2, "cache": folder / "cache"}
            train("cvs_fusion", folder / "records", folder / "run", **settings)
            (shared / "trained").symlink_to(folder)
    return (shared / "trained").resolve() / "run"
