"""Spheres as unstitched cameras store them. They are made with FFmpeg's `v360`, not with pano360."""

import functools

import cv2
import numpy as np
from support.videos import scene, v360

from pano360.coordinates import grid_angles, to_vectors

SIZE = (512, 256)


@functools.cache
def detailed_scene(seed=0):
    """A panorama with detail of a few degrees, as a real place has."""
    rng = np.random.default_rng(seed)
    vectors = to_vectors(*grid_angles(*SIZE[::-1])).astype(np.float32)
    detail = sum(np.sin(vectors @ rng.normal(0, 16, 3).astype(np.float32) + rng.uniform(0, 6)) for _ in range(16))
    return np.clip(scene(SIZE, seed) * 0.8 + 5 * detail[..., None], 0, 255).astype(np.uint8)


def circles(sphere, fov=195, dark_corners=True):
    """The back lens's picture and the front one's."""
    image = v360(sphere, f"e:dfisheye:w=512:h=256:h_fov={fov}:v_fov={fov}").copy()
    rows, columns = np.mgrid[:256, :512]
    image[(np.hypot(rows - 127.5, columns % 256 - 127.5) > 128) & dark_corners] = 3
    return image[:, :256], image[:, 256:]


def gopro_tracks(sphere, side=128, strip=8):
    """The two tracks of a `.360` file: EAC's rows, with a strip down the middle of each outer face stored twice."""
    # `v360` leaves two pixels around each row.
    padded = v360(sphere, f"e:eac:w={3 * side + 4}:h={2 * side + 8}")
    seams, half = (side // 2, 5 * side // 2), strip // 2
    columns = np.r_[: seams[0] + half, seams[0] - half : seams[1] + half, seams[1] - half : 3 * side]
    return [np.ascontiguousarray(row[2:-2, 2:-2][:, columns]) for row in np.split(padded, 2)]


def psnr(one, other):
    return cv2.PSNR(np.ascontiguousarray(one), np.ascontiguousarray(other))
