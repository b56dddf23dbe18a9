"""Gives every class the same look, so that a model cannot rank by blur, compression, grade or stillness."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from pano360.glimpses import ASPECT, CLIP_SIZE, WINDOW_FOVS
from pano360.projection import project
from tfrecords.resizing import resized

LUMA = np.array([0.299, 0.587, 0.114])
FLAT_SHARE = 0.93
"""A flat view keeps this share of its pixels, which costs it what a panorama's coarse first reading costs."""


@dataclass(frozen=True)
class Detail:
    """The most that a source can give a view: its pixels across, or around the sphere, and whether it moves."""

    width: float
    moving: bool
    spherical: bool = False

    def across(self, fov: float) -> float:
        """Pixels across a view. A sphere gives a little less than it has, so that it too is shrunk."""
        return 0.9 * self.width * fov / 360 if self.spherical else self.width


@dataclass(frozen=True)
class Augmentation:
    """How the views of one record are degraded.

    Flat or spherical, a picture is shrunk once, until the view has `width` pixels, and then enlarged bilinearly.

    Attributes:
        fov: Of a panorama's view. It is drawn for flat footage too, since it decides how blurred such a view is.
        colour: A 3x4 affine map of RGB.
    """

    fov: float
    width: int
    moving: bool
    quality: int
    colour: np.ndarray

    @classmethod
    def plain(cls, own: Detail, random: np.random.Generator) -> Augmentation:
        """The footage as it is."""
        return cls(random.choice(WINDOW_FOVS), CLIP_SIZE[0], own.moving, 90, np.eye(3, 4))

    @classmethod
    def matched(cls, own: Detail, others: Sequence[Sequence[Detail]], random: np.random.Generator) -> Augmentation:
        """The least of a source's own detail and that of a random source of each other class.

        Whichever class it is drawn for, that is the minimum of one draw from every class: the same distribution.
        """
        details = [own, *(sources[int(random.integers(len(sources)))] for sources in others)]
        fov = random.choice(WINDOW_FOVS)
        width = min(CLIP_SIZE[0], *(detail.across(fov) for detail in details))
        saturation, contrast = random.uniform(0.6, 1.3), random.uniform(0.75, 1.2)
        mixing = contrast * (saturation * np.eye(3) + (1 - saturation) * LUMA) * random.uniform(0.93, 1.07, (3, 1))
        offset = np.full((3, 1), 128 * (1 - contrast) + random.uniform(-20, 20))
        moving = all(detail.moving for detail in details)
        return cls(fov, max(8, round(width)), moving, int(random.integers(55, 95)), np.hstack([mixing, offset]))

    def frames(self, frames: np.ndarray) -> np.ndarray:
        """The frames that this look keeps: all, or the middle one."""
        return frames if self.moving else frames[len(frames) // 2][None]

    def of_flat(self, frames: np.ndarray) -> np.ndarray:
        """The clip of 4:3 frames."""
        small = (round(FLAT_SHARE * self.width), round(FLAT_SHARE * self.width / ASPECT))
        return self._graded(resized(resized(frame, small), CLIP_SIZE) for frame in frames)

    def of_sphere(self, frames: np.ndarray, yaw: float, pitch: float) -> np.ndarray:
        """The clip of a view of panoramas."""
        rows = round(self.width * 180 / self.fov)
        if rows < frames.shape[1]:
            frames = np.stack([resized(frame, (2 * rows, rows)) for frame in frames])
        return self._graded(project(frames, yaw, pitch, self.fov, size=CLIP_SIZE))

    def _graded(self, frames: Iterable[np.ndarray]) -> np.ndarray:
        return np.stack([cv2.transform(frame, self.colour) for frame in frames])


def others_of(part: str, details: Mapping[str, Sequence[Detail]]) -> tuple[Sequence[Detail], ...]:
    """The details of every class but one."""
    return tuple(sources for name, sources in details.items() if name != part)
