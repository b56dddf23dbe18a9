"""The whole job in small: a reel from the shipped model; then train, export, serve over gRPC, and cut another.

Usage: python examples/demo.py FOLDER
"""

import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from pano360 import Plan
from pano360.coordinates import angle_between, to_vectors
from pano360.writing import write_video
from zoo.synthetic.dancer_scenes import Scene

SUBJECTS = ((180, 5), (-60, -20), (45, 25))
"""Yaw and pitch of the figure in each scene of the video. The first stands on the seam."""
SIZE, RATE, SECONDS = (1536, 768), 15, 5


def command(*words: object) -> list[str]:
    print("\n$ python -m", shlex.join(map(str, words)))
    return [sys.executable, "-m", *map(str, words)]


def film(path: Path) -> None:
    """A 360 video of scenes that no model was trained on."""
    with write_video(path, SIZE, RATE, spherical=True) as video:
        for seed, subject in enumerate(SUBJECTS, 10_000):
            for frame in Scene(seed, *subject).frames(None, SIZE, np.arange(RATE * SECONDS) / RATE):
                video.write(frame)


def show_aim(reel: Path) -> None:
    for shot in Plan.load(reel.with_suffix(".json")).shots:
        middle = (shot.start + shot.end) / 2
        view, subject = shot.view_at(middle), SUBJECTS[int(middle // SECONDS)]
        miss = angle_between(to_vectors(view.yaw, view.pitch), to_vectors(*subject))
        print(f"{shot.start:4.1f} to {shot.end:4.1f} s: the camera is {miss:.0f} degrees from the figure at {subject}")


def main(parent: Path) -> None:
    parent.mkdir(exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="run-", dir=parent))
    names = "scenes.mp4", "reel.mp4", "cvs_fusion", "models", "served.mp4"
    video, reel, run, models, served = (folder / name for name in names)
    film(video)
    subprocess.run(command("zoo.highlight", video, "--all", "--out", reel), check=True)
    show_aim(reel)
    subprocess.run(command("zoo.train", "--model", "cvs_fusion", "--out", run), check=True)
    subprocess.run(command("export", run, "--out", models), check=True)
    with subprocess.Popen(command("serving", "--models", models, "--port", 0), stdout=subprocess.PIPE) as server:
        try:
            address = server.stdout.readline().split()[-1].decode()
            options = ("--model", "cvs_fusion", "--server", address, "--all", "--out", served)
            subprocess.run(command("zoo.highlight", video, *options), check=True)
        finally:
            server.terminate()
    show_aim(served)
    print(f"\nThe shipped model's reel is {reel}, and the trained one's is {served}. Reports lie beside them.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
