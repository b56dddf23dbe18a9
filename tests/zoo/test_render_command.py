import resource
import signal
import subprocess
import sys
import time

import pytest
from support.videos import footage, make_video, read_frames, read_sound, tone

from pano360 import Keyframe, Plan, Shot

COMMAND = [sys.executable, "-m", "zoo.render"]
SHOT = Shot(0, 1, (Keyframe(0, 0, 0, 90), Keyframe(1, 90, 0, 90)))


@pytest.fixture
def plan(tmp_path):
    Plan(make_video(tmp_path / "my trip.mp4", footage(1), sound=tone(1)), (SHOT,)).save(tmp_path / "plan.json")
    return tmp_path / "plan.json"


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_renders_without_tensorflow(plan):
    out = plan.with_name("reel.mp4")
    arguments = [sys.executable, "-X", "importtime", *COMMAND[1:], plan, "--aspect", "9:16", "--size", "90x160"]
    result = subprocess.run([*arguments, "--out", out], capture_output=True, text=True, check=True)
    assert "tensorflow" not in result.stderr and str(out) in result.stdout
    assert [frame.shape for frame in read_frames(out)] == [(160, 90, 3)] * 10
    assert read_sound(out).max() > 0.3


@pytest.mark.parametrize(
    ("edit", "out", "cause"),
    [
        (('"fov": 90.0}]', '"fov": 200}]'), "reel.mp4", 'shot 1: keyframe 2: "fov"'),
        (("my trip", "gone"), "reel.mp4", "gone.mp4 does not exist"),
        (("my trip.mp4", "plan.json"), "reel.mp4", "not a video"),
        (("", ""), "my trip.mp4", "also an input"),
        (("", ""), "plan.json", "also an input"),
        (("", ""), "plan.json/reel.mp4", "Cannot write"),
    ],
)
def test_a_mistake_gets_one_line(plan, edit, out, cause):
    plan.write_text(plan.read_text().replace(*edit))
    result = subprocess.run([*COMMAND, plan, "--out", plan.parent / out], capture_output=True, text=True)
    assert result.returncode == 1 and cause in result.stderr and result.stderr.count("\n") == 1
    assert names(plan.parent) == ["my trip.mp4", "plan.json"]


def test_a_full_disk_leaves_nothing(plan):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))

    arguments = [*COMMAND, plan, "--out", plan.with_name("reel.mp4")]
    result = subprocess.run(arguments, capture_output=True, text=True, preexec_fn=limit)
    assert result.returncode == 1 and result.stderr.splitlines()[-1].startswith("error: Cannot write")
    assert "Traceback" not in result.stderr
    assert names(plan.parent) == ["my trip.mp4", "plan.json"]


def test_ctrl_c_leaves_nothing(plan):
    def listen():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    Plan(plan.with_name("my trip.mp4"), (SHOT,) * 2000).save(plan)
    with subprocess.Popen([*COMMAND, plan, "--out", plan.with_name("reel.mp4")], preexec_fn=listen) as process:
        while process.poll() is None and not list(plan.parent.glob(".partial*")):
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert names(plan.parent) == ["my trip.mp4", "plan.json"]
