"""The generated sample: the same kind of scene in every class, and only the framing differs."""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from pano360.glimpses import PANORAMA_SIZE, WINDOW_FOVS
from pano360.rectilinear import View
from pano360.writing import write_picture
from tfrecords.triplets.builder import build_triplets
from zoo.synthetic.dancer_scenes import Scene

FLAT_SIZE = (704, 528)
SECONDS = 2.0
PHOTO_EVERY = 5
"""Some sources are photos, or a model would look for motion alone and fail on a still."""
MISSES = {"professional": (0.0, 0.06), "casual": (0.15, 0.42)}
"""How far from the subject each class of camera aims, as a share of its field of view."""


def write_footage(folder: Path, clips: int) -> None:
    """Film `clips` sources for each of `professional/` and `casual/`, and a third as many for `panoramas/`."""
    counts = {"professional": clips, "casual": clips, "panoramas": max(2, clips // 3)}
    files = [
        folder / part / f"{part}{number}{'.jpg' if number % PHOTO_EVERY == PHOTO_EVERY - 1 else '.mp4'}"
        for part, count in counts.items()
        for number in range(count)
    ]

    def film(seed: int, path: Path) -> None:
        scene, random, part = Scene(seed), np.random.default_rng([seed, 1]), path.parent.name
        view, size = None, PANORAMA_SIZE
        if part in MISSES:
            fov, bearing = random.choice(WINDOW_FOVS), random.uniform(0, 2 * np.pi)
            across, up = fov * random.uniform(*MISSES[part]) * np.array([np.cos(bearing), 0.75 * np.sin(bearing)])
            view, size = View(scene.subject.yaw + across, scene.subject.pitch + up, fov), FLAT_SIZE
        if path.suffix == ".jpg":
            write_picture(path, next(scene.frames(view, size, np.zeros(1))))
        else:
            scene.film(path, view, size, SECONDS)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(film, range(len(files)), files))


def build_records(out: Path, clips: int = 210) -> None:
    """Film the sample, and build its records as from any other footage."""
    with tempfile.TemporaryDirectory() as name:
        footage = Path(name)
        write_footage(footage, clips)
        build_triplets(footage / "professional", footage / "panoramas", out, footage / "casual")
