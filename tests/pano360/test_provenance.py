import json
import shutil

import cv2
import numpy as np
import pytest
from support.videos import footage, make_video, read_frames, scene

from pano360 import Keyframe, Plan, Shot, render
from pano360.errors import OutputError
from pano360.source import open_source
from pano360.support.provenance import Mark, check_ours, fingerprint, marked_file, read_mark
from pano360.writing import write_picture, write_video

MARK = Mark("reel", frozenset({"0123456789abcdef", "fedcba9876543210"}))


def write(path, mark):
    """Write a file of the format that the suffix names, and return its content as a reader of that format finds it."""
    if path.suffix == ".mp4":
        with write_video(path, (256, 128), 10, spherical=True, mark=mark) as video:
            video.write(scene())
            video.write(scene())
        return open_source(path).picture().tolist()
    if path.suffix in (".jpg", ".png"):
        write_picture(path, scene(), spherical=True, mark=mark)
        return cv2.imread(str(path)).tolist(), open_source(path, "equirectangular").picture().tolist()
    with marked_file(path, mark) as partial:
        if path.suffix == ".npz":
            np.savez(partial, maps=[1, 2])
        else:
            partial.write_bytes(b'{\n  "maps": [1, 2]\n}\n')
    return list((np.load(path) if path.suffix == ".npz" else json.loads(path.read_bytes()))["maps"])


@pytest.mark.parametrize("suffix", [".mp4", ".jpg", ".png", ".npz", ".json"])
def test_a_mark_changes_no_content_and_shows_an_edit(tmp_path, suffix):
    plain, marked = tmp_path / f"plain{suffix}", tmp_path / f"marked{suffix}"
    assert write(plain, None) == write(marked, MARK)
    assert (read_mark(plain), read_mark(marked)) == (None, MARK)
    data = marked.read_bytes()
    for edited in data + b" ", data[:5] + b"?" + data[6:]:
        marked.write_bytes(edited)
        with pytest.raises(OutputError, match=r"edited.*--overwrite"):
            check_ours(marked, MARK)


def test_an_output_is_replaced_only_by_one_of_its_kind_that_has_all_its_sources(tmp_path):
    path = tmp_path / "a.json"
    write(path, MARK)
    check_ours(path, MARK)
    check_ours(path, Mark("reel", MARK.sources | {"00"}))
    with pytest.raises(OutputError, match="another source"):
        check_ours(path, Mark("reel", frozenset({min(MARK.sources)})))
    with pytest.raises(OutputError, match="not marked"):
        check_ours(path, Mark("overlay", MARK.sources))


def test_large_files_with_the_same_ends_differ_in_their_fingerprints(tmp_path):
    ends = bytes(4 << 20)
    for name in "ab":
        (tmp_path / name).write_bytes(ends + name.encode() * (1 << 20) + ends)
    assert fingerprint(tmp_path / "a") != fingerprint(tmp_path / "b")
    assert fingerprint(tmp_path / "a") == fingerprint(shutil.copy(tmp_path / "a", tmp_path / "c"))


def test_render_writes_where_it_is_told_and_does_not_name_the_source(tmp_path):
    source, out = make_video(tmp_path / "secret.mp4", footage(1)), tmp_path / "out.mp4"
    out.write_text("anything")
    render(Plan(source, (Shot(0, 1, (Keyframe(0, 0, 0, 90),)),)), out, size=(64, 36))
    assert len(read_frames(out)) == 10
    assert read_mark(out) == Mark.of("reel", [source])
    assert b"secret" not in out.read_bytes() and tmp_path.name.encode() not in out.read_bytes()
