"""Covers a sphere with photos, each as a pinhole view, and carries their fixations along.

A photo pasted into an empty panorama would teach a model to find the paste. In a mosaic every pixel is a photo.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from pano360.coordinates import grid_angles, to_angles, to_pixels, to_vectors, wrap_yaw
from pano360.glimpses import ASPECT, PANORAMA_SIZE
from pano360.rectilinear import sphere_to_view, view_to_sphere

LAYOUTS = (4, 5, 6, 7, 8)
"""How many tiles span the equator. A photo is then 90 to 45 degrees wide."""
LARGEST_ZOOM = 1.25


@dataclass(frozen=True)
class Tile:
    """The pixels of the sphere that one photo fills, and their places in the 4:3 view that just holds them."""

    view: tuple[float, float, float]
    box: tuple[slice, slice]
    mask: np.ndarray
    x: np.ndarray
    y: np.ndarray


@functools.cache
def tiles(layout: int) -> tuple[Tile, ...]:
    """Divide the sphere into rings of tiles, `layout` on the equator. A pixel goes to the view it lies deepest in."""
    rings = math.ceil(layout * ASPECT / 4 - 1e-9)
    centres = []
    for ring in range(-rings, rings + 1):
        count = max(1, math.ceil(layout * math.cos(ring / rings * math.pi / 2) - 1e-9))
        centres += [((index + ring / 2) * 360 / count, 90 * ring / rings) for index in range(count)]
    vectors = to_vectors(*grid_angles(*PANORAMA_SIZE[::-1])).astype(np.float32)
    places = [np.array(sphere_to_view(vectors, *centre, 90.0, ASPECT), np.float32) for centre in centres]
    reaches = np.array([np.abs(place).max(axis=0) for place in places])
    owners, found = reaches.argmin(axis=0), []
    for index, centre in enumerate(centres):
        mask = owners == index
        reach = float(reaches[index][mask].max())
        rows, columns = (slice(taken.min(), taken.max() + 1) for taken in np.nonzero(mask))
        x, y = np.where(mask, places[index] / reach, 0)[:, rows, columns]
        fov = float(2 * np.degrees(np.arctan(reach)))
        found.append(Tile((*centre, fov), (rows, columns), mask[rows, columns], x, y))
    return tuple(found)


def mosaic(
    layout: int, photos: Sequence[tuple[np.ndarray, np.ndarray]], random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A panorama, and the yaw and pitch (n, 2) of the fixations that it shows.

    `photos` has, for each tile of the layout, an RGB picture and its fixations (n, 2), from 0 to 1 across and down.
    """
    width, height = PANORAMA_SIZE
    panorama, directions = np.zeros((height, width, 3), np.uint8), []
    for tile, (picture, fixations) in zip(tiles(layout), photos, strict=True):
        half, centre = _random_crop(picture, random)
        # Shrinking to the panorama's scale at the tile's centre keeps bilinear sampling from aliasing.
        scale = min(1.0, np.tan(np.radians(tile.view[2]) / 2) * width / (2 * np.pi * abs(half[0]) * picture.shape[1]))
        small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        columns = (tile.x * float(half[0]) + float(centre[0])) * small.shape[1] - 0.5
        rows = (tile.y * float(half[1]) + float(centre[1])) * small.shape[0] - 0.5
        painted = cv2.remap(small, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        np.copyto(panorama[tile.box], painted, where=tile.mask[..., None])
        x, y = ((fixations - centre) / half).T
        angles = np.column_stack(to_angles(view_to_sphere(x, y, *tile.view, ASPECT)))
        directions.append(angles[_is_in_tile(tile, angles)])
    turn = int(random.integers(width))
    yaw, pitch = np.concatenate(directions).T
    return np.roll(panorama, turn, axis=1), np.column_stack([wrap_yaw(yaw + 360 * turn / width), pitch])


def _random_crop(picture: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Half the size, and the centre, of a random 4:3 crop, as shares of the picture. A negative width mirrors it."""
    aspect = picture.shape[1] / picture.shape[0]
    half = np.minimum([ASPECT / aspect, aspect / ASPECT], 1) / 2 / random.uniform(1, LARGEST_ZOOM)
    return half * [random.choice([-1, 1]), 1], random.uniform(half, 1 - half)


def _is_in_tile(tile: Tile, angles: np.ndarray) -> np.ndarray:
    """Which of the directions (n, 2), as yaw and pitch, fall on a tile's pixels."""
    width, height = PANORAMA_SIZE
    owned = np.zeros((height, width), bool)
    owned[tile.box] = tile.mask
    columns, rows = np.rint(to_pixels(angles[:, 0], angles[:, 1], height, width)).astype(int)
    return owned[rows.clip(0, height - 1), columns % width]
