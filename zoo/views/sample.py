"""The generated sample: the same kind of scene in every class, and only the framing differs."""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from pano360.glimpses import PANORAMA_SIZE, WINDOW_FOVS
from pano360.rectilinear import View
from tfrecords.triplets.builder import build_triplets
from zoo.views.scenes import Scene

FLAT_SIZE = (704, 528)
SECONDS = 2.0
MISSES = {"professional": (0.0, 0.03), "casual": (0.13, 0.4)}
"""How far from the subject each class of camera aims, as a share of its field of view."""


def write_footage(folder: Path, clips: int) -> None:
    """Film `clips` videos for each of `professional/` and `casual/`, and a third as many for `panoramas/`."""
    counts = {"professional": clips, "casual": clips, "panoramas": max(2, clips // 3)}
    parts = [part for part, count in counts.items() for _ in range(count)]

    def film(seed: int, part: str) -> None:
        scene, random, path = Scene(seed), np.random.default_rng([seed, 1]), folder / part / f"{seed}.mp4"
        if part not in MISSES:
            scene.film(path, None, PANORAMA_SIZE, SECONDS)
            return
        fov, bearing = random.choice(WINDOW_FOVS), random.uniform(0, 2 * np.pi)
        across, up = fov * random.uniform(*MISSES[part]) * np.array([np.cos(bearing), 0.75 * np.sin(bearing)])
        scene.film(path, View(scene.subject.yaw + across, scene.subject.pitch + up, fov), FLAT_SIZE, SECONDS)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(film, range(len(parts)), parts))


def build_records(out: Path, clips: int = 120) -> None:
    """Film the sample, and build its records as from any other footage."""
    with tempfile.TemporaryDirectory() as name:
        footage = Path(name)
        write_footage(footage, clips)
        build_triplets(footage / "professional", footage / "panoramas", out, footage / "casual")
