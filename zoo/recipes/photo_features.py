"""DINOv2's features of two views of each photo, from which the base models' heads learn."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from pano360.support.progress import progress
from tfrecords.photos.photo import Photo
from zoo.models.backbones.dinov2 import PATCH, picture_encoder

GRID = (18, 24)
"""Rows and columns of patches in a view."""
SIZE = (PATCH * GRID[1], PATCH * GRID[0])
ABREAST = 3
"""This many views side by side are as wide as a panorama."""
LARGEST_ZOOM = 2.2


@dataclass(frozen=True)
class Crop:
    """A part of a photo: its top left `corner` and its `side`, as shares of the photo, and whether it is mirrored."""

    corner: tuple[float, float] = (0.0, 0.0)
    side: float = 1.0
    mirrored: bool = False

    def places(self, points: np.ndarray) -> np.ndarray:
        """Points (..., 2) of the photo as points of the crop. Both run from 0 to 1 across and down."""
        places = (points - self.corner) / self.side
        return places * [-1, 1] + [1, 0] if self.mirrored else places

    def of(self, picture: np.ndarray, size: tuple[int, int] = SIZE) -> np.ndarray:
        """This part of a picture, at a width and height."""
        corners = np.array([self.corner, np.add(self.corner, self.side)]) * picture.shape[1::-1]
        (left, top), (right, bottom) = np.rint(corners).astype(int)
        part = cv2.resize(picture[top:bottom, left:right], size, interpolation=cv2.INTER_AREA)
        return part[:, ::-1] if self.mirrored else part


def close_crops(count: int) -> list[Crop]:
    """A random mirrored crop for each photo, since people stand closer to a 360 camera than to a photographer."""
    random = np.random.default_rng(0)
    sides = LARGEST_ZOOM ** -random.random(count)
    return [Crop(tuple(random.uniform(0, 1 - side, 2)), side, mirrored=True) for side in sides]


def whole_features(photos: Sequence[Photo]) -> Iterator[np.ndarray]:
    """The features (*GRID, channels) of each whole photo."""
    encoder = picture_encoder(*GRID)
    for photo in progress("Whole photos", len(photos), photos, unit="photo"):
        yield encoder.predict_on_batch(Crop().of(photo.picture())[None])[0]


def close_features(photos: Sequence[Photo]) -> Iterator[np.ndarray]:
    """The features of each photo's close crop, seen in a strip beside others as a part of a panorama is."""
    encoder, crops = picture_encoder(GRID[0], ABREAST * GRID[1]), close_crops(len(photos))
    for first in progress("Close crops", -(-len(photos) // ABREAST), range(0, len(photos), ABREAST), unit="strip"):
        members = np.arange(first, first + ABREAST) % len(photos)
        strip = np.hstack([crops[index].of(photos[index].picture()) for index in members])
        yield from np.split(encoder.predict_on_batch(strip[None])[0], ABREAST, axis=1)[: len(photos) - first]
