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
