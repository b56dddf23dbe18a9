"""Generated 360-degree scenes: a landscape, and one dancing figure that is the subject."""

from collections.abc import Iterator

import cv2
import numpy as np

from pano360.coordinates import grid_angles, to_vectors
from pano360.projection import project
from pano360.rectilinear import View, cell_centres, sphere_to_view, view_to_sphere
from pano360.shapes import Size
from pano360.support.outputs import PathLike
from pano360.writing import write_video

BACKDROP = (1024, 512)
SPRITE = 128


class Scene:
    """A random scene. `subject` is where the figure stands, and how many degrees it spans."""

    def __init__(self, seed: int, yaw: float | None = None, pitch: float | None = None) -> None:
        random = np.random.default_rng(seed)
        place = random.uniform(-180, 180), random.uniform(-40, 40)
        self.subject = View(
            place[0] if yaw is None else yaw, place[1] if pitch is None else pitch, random.uniform(26, 38)
        )
        self._backdrop = _landscape(random)
        self._colours = [_colour(random, hue=random.uniform(0, 180), saturation=230, value=245) for _ in range(2)]
        self._tempo = random.uniform(2, 4)

    def film(self, path: PathLike, view: View | None, size: Size, seconds: float = 5.0, rate: int = 5) -> None:
        """Write what a camera sees, or with no view the whole sphere, as a video."""
        with write_video(path, size, rate, spherical=view is None) as video:
            for frame in self.frames(view, size, np.arange(round(seconds * rate)) / rate):
                video.write(frame)

    def frames(self, view: View | None, size: Size, times: np.ndarray) -> Iterator[np.ndarray]:
        width, height = size
        if view is None:
            rays, backdrop = to_vectors(*grid_angles(height, width)), cv2.resize(self._backdrop, size)
        else:
            x, y = cell_centres(width)[None, :], cell_centres(height)[:, None]
            rays = view_to_sphere(x, y, view.yaw, view.pitch, view.fov, width / height)
            backdrop = project(self._backdrop, view.yaw, view.pitch, view.fov, size)
        places = np.stack(sphere_to_view(rays, self.subject.yaw, self.subject.pitch, self.subject.fov, 1.0), axis=-1)
        covered = np.nonzero(np.abs(places).max(axis=-1) < 1)
        columns, rows = ((places[covered] + 1) * SPRITE / 2).astype(int).T
        for time in times:
            frame, figure = backdrop.copy(), self._figure(time)[rows, columns]
            frame[covered] = np.where(figure[:, 3:] > 0, figure[:, :3], frame[covered])
            yield frame

    def _figure(self, time: float) -> np.ndarray:
        """RGBA."""
        sprite = np.zeros((SPRITE, SPRITE, 4), np.uint8)
        (shirt, trousers), swing = ((*colour, 255) for colour in self._colours), np.sin(self._tempo * time)
        dark = (20, 20, 20, 255)
        for side in (-1, 1):
            cv2.line(sprite, (64 + 7 * side, 84), (64 + round(side * (18 + 10 * swing)), 120), trousers, 12)
            cv2.line(sprite, (64 + 12 * side, 50), (64 + 46 * side, 50 + round(30 * side * swing)), shirt, 10)
        cv2.rectangle(sprite, (48, 44), (80, 86), shirt, -1)
        cv2.circle(sprite, (64, 24), 20, (250, 205, 160, 255), -1)
        for side in (-1, 1):
            cv2.circle(sprite, (64 + 8 * side, 20), 3, dark, -1)
        cv2.ellipse(sprite, (64, 28), (10, 8), 0, 20, 160, dark, 2)
        return sprite


def _landscape(random: np.random.Generator) -> np.ndarray:
    width, height = BACKDROP
    sky, ground = _colour(random, random.uniform(95, 120), 110, 225), _colour(random, random.uniform(15, 60), 120, 120)
    pitch = grid_angles(height, 1)[1][..., None]
    colours = np.where(pitch > 0, np.add(sky, 30 - 0.8 * pitch), np.add(ground, 0.4 * pitch))
    # Three turns are drawn and the middle one kept, so that the edges join.
    noise = cv2.resize(np.tile(random.normal(0, 9, (24, 48)), 3), (3 * width, height), interpolation=cv2.INTER_CUBIC)
    canvas = (colours + (noise * np.cos(np.radians(pitch[..., 0])))[..., None]).clip(0, 255).astype(np.uint8)
    for _ in range(30):
        x, wide, tall = (int(random.integers(*span)) for span in ((0, width), (10, 40), (20, 90)))
        y, is_tree = height // 2 + int(random.integers(0, 40)), random.random() < 0.5
        colour = _colour(
            random, random.uniform(35, 70) if is_tree else random.uniform(0, 180), 90, random.uniform(70, 200)
        )
        for left in (x - width, x, x + width, x + 2 * width):
            if is_tree:
                cv2.line(canvas, (left, y), (left, y - tall), (80, 60, 40), 5)
                cv2.circle(canvas, (left, y - tall), wide // 2 + 5, colour, -1, cv2.LINE_AA)
            else:
                cv2.rectangle(canvas, (left - wide, y - tall), (left + wide, y), colour, -1)
    return np.ascontiguousarray(canvas[:, width : 2 * width])


def _colour(random: np.random.Generator, hue: float, saturation: float, value: float) -> list[int]:
    hsv = np.array([[[hue, saturation * random.uniform(0.7, 1), value * random.uniform(0.85, 1)]]], np.uint8)
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)[0, 0].tolist()
