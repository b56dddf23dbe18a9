"""Gives every class the same look, so that a model cannot rank by blur, compression, grade or stillness."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from pano360.glimpses import ASPECT, CLIP_SIZE
from tfrecords.triplets.schema import resized

LUMA = np.array([0.299, 0.587, 0.114])


@dataclass(frozen=True)
class Detail:
    """The most that a source can give a view: pixels across, and whether it moves."""

    width: float
    moving: bool


@dataclass(frozen=True)
class Look:
    """How the views of one record are degraded. `colour` is a 3x4 affine map of RGB."""

    width: int
    moving: bool
    quality: int
    colour: np.ndarray

    @classmethod
    def plain(cls, own: Detail) -> "Look":
        """The footage as it is."""
        return cls(CLIP_SIZE[0], own.moving, 90, np.eye(3, 4))

    @classmethod
    def matched(cls, own: Detail, others: Sequence[Sequence[Detail]], random: np.random.Generator) -> "Look":
        """The least of a source's own detail and that of a random source of each other class.

        Whichever class it is drawn for, that is the minimum of one draw from every class: the same distribution.
        """
        details = [own, *(sources[int(random.integers(len(sources)))] for sources in others)]
        width = min(CLIP_SIZE[0], *(detail.width for detail in details))
        saturation, contrast = random.uniform(0.6, 1.3), random.uniform(0.75, 1.2)
        mixing = contrast * (saturation * np.eye(3) + (1 - saturation) * LUMA) * random.uniform(0.93, 1.07, (3, 1))
        offset = np.full((3, 1), 128 * (1 - contrast) + random.uniform(-20, 20))
        moving = all(detail.moving for detail in details)
        return cls(max(8, round(width)), moving, int(random.integers(55, 95)), np.hstack([mixing, offset]))

    def frames(self, frames: np.ndarray) -> np.ndarray:
        """The frames that this look keeps: all, or the middle one."""
        return frames if self.moving else frames[len(frames) // 2][None]

    def apply(self, frames: np.ndarray) -> np.ndarray:
        size = (self.width, round(self.width / ASPECT))
        return np.stack([cv2.transform(resized(frame, size), self.colour) for frame in frames])


def others_of(part: str, details: Mapping[str, Sequence[Detail]]) -> tuple[Sequence[Detail], ...]:
    """The details of every class but one."""
    return tuple(sources for name, sources in details.items() if name != part)
