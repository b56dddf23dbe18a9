import os
import subprocess
import sys
import time

import pytest

from pano360.errors import OutputError
from pano360.support.outputs import atomic_file, atomic_folder, check_file, check_folder, check_space


def test_a_file_appears_only_when_whole(tmp_path):
    path = tmp_path / "new" / "a.txt"
    with atomic_file(path) as partial:
        partial.write_text("done")
        assert not path.exists() and partial.suffix == ".txt"
    assert list(path.parent.iterdir()) == [path] and path.read_text() == "done"


def test_an_interrupted_file_leaves_the_old_one(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_file(path) as partial:
        partial.write_text("new")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


def test_a_folder_never_replaces_one_with_files(tmp_path):
    with atomic_folder(tmp_path / "run") as partial:
        (partial / "first").touch()
    with pytest.raises(OutputError), atomic_folder(tmp_path / "run") as partial:
        (partial / "second").touch()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["first", "run"]


def test_an_input_is_refused_as_output_under_any_name(tmp_path):
    (tmp_path / "in.mp4").touch()
    (tmp_path / "link.mp4").symlink_to(tmp_path / "in.mp4")
    with pytest.raises(OutputError, match="also an input"):
        check_file(tmp_path / "link.mp4", [tmp_path / "in.mp4"])


def test_checks_refuse_what_cannot_be_written_and_leave_nothing(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OutputError, match="folder"):
        check_file(tmp_path)
    with pytest.raises(OutputError, match="Cannot write"):
        check_file(tmp_path / "file" / "a.mp4")
    with pytest.raises(OutputError, match="not empty"):
        check_folder(tmp_path, empty=True)
    with pytest.raises(OutputError, match="free"):
        check_space(tmp_path / "new", 10**18, "The records")
    check_file(tmp_path / "new" / "a.mp4")
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


WRITER = """
import sys
from pano360.support.outputs import atomic_file, atomic_folder
with atomic_file(sys.argv[1] + "/a.mp4") as file, atomic_folder(sys.argv[1] + "/run") as folder:
    file.write_text("half")
    (folder / "weights").write_text("half")
    print(flush=True)
    sys.stdin.read()
"""


def write(path):
    with atomic_file(path) as partial:
        partial.write_text("done")


def test_a_killed_jobs_files_are_removed_and_a_live_jobs_are_not(tmp_path):
    with subprocess.Popen(
        [sys.executable, "-c", WRITER, tmp_path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as job:
        job.stdout.readline()
        live = set(tmp_path.rglob("*"))
        for path in live:
            os.utime(path, (0, 0))
        write(tmp_path / "b.txt")
        assert len(live) >= 3 and set(tmp_path.rglob("*")) == {*live, tmp_path / "b.txt"}
        job.kill()
    with atomic_file(tmp_path / "c.txt") as partial:
        partial.write_text("mine")
        write(tmp_path / "b.txt")
    assert sorted(os.listdir(tmp_path)) == ["b.txt", "c.txt"]  # noqa: PTH208


@pytest.mark.parametrize(
    "names",
    [[".partial-0123456789ab.mp4"], [".partial-00000000111111111111", ".writing-00000000111111111111"]],
    ids=["no lock", "another host"],
)
def test_where_no_lock_can_tell_only_an_old_partial_is_removed(tmp_path, names):
    for name in names:
        (tmp_path / name).touch()
    with pytest.raises(OutputError, match="not empty"):
        check_folder(tmp_path, empty=True)
    (tmp_path / ".partial-notes.txt").touch()
    for path in tmp_path.iterdir():
        os.utime(path, (time.time() - 25 * 3600,) * 2)
    write(tmp_path / "a.txt")
    assert sorted(path.name for path in tmp_path.iterdir()) == [".partial-notes.txt", "a.txt"]


def test_the_cost_of_a_write_does_not_grow_with_the_folder(tmp_path, monkeypatch):
    for number in range(2000):
        (tmp_path / f"{number}.old").touch()
    searches, listdir = [], os.listdir
    monkeypatch.setattr(os, "listdir", lambda folder: searches.append(folder) or listdir(folder))
    for number in range(100):
        write(tmp_path / f"{number}.txt")
    assert 2 <= len(searches) <= 4
