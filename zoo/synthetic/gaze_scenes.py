"""Generated 360-degree scenes with simulated viewers, who follow targets and ignore plain discs."""

from collections.abc import Iterator

import numpy as np

from pano360.coordinates import grid_angles, to_angles, to_vectors
from tfrecords.gaze.points import Points
from tfrecords.gaze.schema import Frame

GRID = (96, 192)
FRAMES, STEP = 8, 0.2
TARGETS, DISCS, VIEWERS = 2, 4, 16


def scene(seed: int) -> Iterator[Frame]:
    """The frames of one scene.

    Targets and discs differ only in that a target has a spot in its middle. Which target draws more viewers
    cannot be seen in the picture, but it can in the previous map.
    """
    random, count = np.random.default_rng(seed), TARGETS + DISCS
    pixels = to_vectors(*grid_angles(*GRID))
    waves = np.sin(pixels @ random.normal(0, 4, (3, 6)) + random.uniform(0, 7, 6))
    background = random.uniform(90, 160, 3) + waves @ random.normal(0, 12, (6, 3))
    starts = to_vectors(random.uniform(-180, 180, count), random.normal(0, 30, count))
    headings = np.cross(starts, random.normal(size=(count, 3)))
    headings /= np.linalg.norm(headings, axis=1, keepdims=True)
    speeds, radii = np.radians(random.uniform(0, 20, (count, 1))), random.uniform(10, 14, count)
    colours = random.choice([20.0, 235.0], (count, 3))
    followed = random.choice(TARGETS, VIEWERS, p=random.dirichlet(np.full(TARGETS, 3.0)))

    for index in range(FRAMES):
        time = index * STEP
        centres = starts * np.cos(speeds * time) + headings * np.sin(speeds * time)
        distances = np.degrees(np.arccos(np.clip(pixels @ centres.T, -1, 1)))
        image = background.copy()
        for item in reversed(range(count)):
            image[distances[..., item] < radii[item]] = colours[item]
            if item < TARGETS:
                image[distances[..., item] < radii[item] / 2] = 255 - colours[item]
        gaze = centres[followed] + np.radians(3) * random.normal(size=(VIEWERS, 3))
        points = Points.of(*to_angles(gaze), time, np.arange(VIEWERS))
        yield Frame.of(f"scene{seed:03}", time, index > 0, np.clip(image, 0, 255).astype(np.uint8), points)
