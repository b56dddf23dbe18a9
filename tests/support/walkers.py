"""Generated walkers of pure colours on a grey sphere, and a stand-in for a model that finds them by colour."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from pano360.coordinates import grid_angles, to_angles, to_vectors, wrap_yaw
from pano360.writing import write_video
from zoo.inference.predictor import Predictor
from zoo.models.spec import Spec
from zoo.models.tasks import SALIENCY

HEIGHT, WIDTH = 180, 360
RATE = 6
YAW, PITCH = np.broadcast_arrays(*grid_angles(HEIGHT, WIDTH))
TALL = 6
"""A body's height, in head radii."""


@dataclass(frozen=True)
class Walker:
    """`yaw` is a function of time. `channel` is the one colour channel that is lit."""

    channel: int
    yaw: Callable[[float], float]
    pitch: float = 5.0
    radius: float = 4.0

    def discs(self, seconds):
        return np.array([(t, self.yaw(t), self.pitch, self.radius) for t in np.arange(0.2, seconds - 0.2, 0.25)])


def standing(channel, yaw, **shape):
    return Walker(channel, lambda time: yaw, **shape)


def frames(walkers, seconds, turn=0.0, seed=0):
    """Later walkers hide earlier ones. The backdrop turns by `turn` degrees a second."""
    noise = np.random.default_rng(seed).normal(120, 45, (HEIGHT // 6, WIDTH // 6))
    backdrop = cv2.resize(np.tile(noise, 3), (3 * WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)[:, WIDTH:-WIDTH]
    for time in np.arange(round(seconds * RATE)) / RATE:
        frame = np.roll(backdrop, round(turn * time), axis=1)[..., None].repeat(3, axis=2)
        for walker in walkers:
            across, down = wrap_yaw(YAW - walker.yaw(time)), walker.pitch + walker.radius - PITCH
            inside = (np.abs(across) < walker.radius) & (down > 0) & (down < TALL * walker.radius)
            frame[inside] = (200 + 50 * np.sin(across) * np.sin(down))[inside, None] * np.eye(3)[walker.channel]
        yield frame.clip(0, 255).astype(np.uint8)


def film(path, pictures):
    with write_video(path, (WIDTH, HEIGHT), RATE, spherical=True) as video:
        for picture in pictures:
            video.write(picture)
    return path


class ColourModel(Predictor):
    """Red draws the most gaze, then green, then blue. It counts the frames in which it has looked for subjects."""

    name = identity = "colours"
    spec = Spec(SALIENCY, (HEIGHT, WIDTH), subjects=True)
    signatures = None
    looks = 0

    def _run(self, signature, batches):
        for batch in batches:
            grids = self._subjects(batch["panorama"][0].astype(int))
            self.looks += signature == "subjects"
            grids = grids if signature == "subjects" else {"saliency": grids["gaze"]}
            yield {name: grid[None] for name, grid in grids.items()}

    def _subjects(self, frame):
        yaw, pitch = np.broadcast_arrays(*grid_angles(36, 72))
        widths = dict.fromkeys(("gaze", "person", "other", "head", "head_radius"), 1)
        widths |= {"offset": 2, "body_size": 2, "appearance": 4}
        grids = {name: np.zeros((36, 72, width)) for name, width in widths.items()}
        grids["gaze"] += 0.05
        grids["appearance"][..., 3] = 1
        for channel, appeal in enumerate((10, 9, 8)):
            mask = 2 * frame[..., channel] - frame.sum(axis=2) > 60
            if mask.sum() > 30:
                radius = np.ptp(PITCH[mask]) / TALL
                head = to_angles(to_vectors(YAW[mask], 0).sum(axis=0))[0], PITCH[mask].max() - radius
                offset = np.dstack([wrap_yaw(head[0] - yaw), head[1] - pitch])
                cells = cv2.resize(mask.astype(float), (72, 36), interpolation=cv2.INTER_AREA) > 0.2
                grids["gaze"][..., 0] += appeal * np.exp(-(offset**2).sum(axis=2) / 72)
                values = {"person": 1, "head": 1, "offset": offset[cells], "head_radius": radius}
                values |= {"body_size": (2 * radius, TALL * radius), "appearance": np.eye(4)[channel]}
                for name, value in values.items():
                    grids[name][cells] = value
        return grids
