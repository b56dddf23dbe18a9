"""Views of an equirectangular panorama, and back."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from pano360.coordinates import grid_angles, rotation, to_vectors
from pano360.coverage import Coverage
from pano360.errors import InputError
from pano360.rectilinear import View, sphere_to_view
from pano360.sampling import PixelMap, panorama_map, view_locator
from pano360.shapes import Size, check_size

_NATIVE_TYPES = (np.uint8, np.uint16, np.float32)


def project(image: np.ndarray, yaw: float, pitch: float, fov: float, size: Size, roll: float = 0.0) -> np.ndarray:
    """The pinhole view of a panorama in a direction.

    Sampling is bilinear, as in py360convert and `v360`. For a view much coarser than the panorama, shrink
    the panorama first.

    Args:
        image: (H, W), (H, W, C), or a stack (n, H, W, C) whose frames share one map.
        yaw: Degrees to the right of the centre column.
        pitch: Degrees above the horizon.
        fov: The horizontal field of view, between 0 and 180 degrees.
        size: The view's width and height.
        roll: Degrees by which the camera is turned clockwise, seen from behind.

    Returns:
        An array of the image's type and rank.

    Example:
        >>> project(np.zeros((512, 1024, 3), np.uint8), 30, -10, 90, size=(640, 360)).shape
        (360, 640, 3)
    """
    _check_view(yaw, pitch, fov, roll)
    width, height = check_size(size)
    locate = view_locator(Coverage(), _size_of(image), View(yaw, pitch, fov, roll), size, width / height)
    return _each_frame(image, PixelMap(locate, size).apply)


def unproject(
    view_image: np.ndarray, yaw: float, pitch: float, fov: float, size: Size, roll: float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """The inverse of `project`: a panorama of `size`, zero outside the view, and the mask (H, W) of the view."""
    _check_view(yaw, pitch, fov, roll)
    width, height = _size_of(view_image)
    vectors = to_vectors(*grid_angles(*check_size(size)[::-1]))
    x, y = sphere_to_view(vectors, yaw, pitch, fov, width / height, roll)
    mask = (np.abs(x) <= 1) & (np.abs(y) <= 1)
    columns = np.where(mask, (x + 1) * width / 2 - 0.5, 0).astype(np.float32)
    rows = np.where(mask, (y + 1) * height / 2 - 0.5, 0).astype(np.float32)

    def paste(frame: np.ndarray) -> np.ndarray:
        panorama = cv2.remap(frame, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        panorama[~mask] = 0
        return panorama.reshape(*mask.shape, *frame.shape[2:])

    return _each_frame(view_image, paste), mask


def rotate(panorama: np.ndarray, yaw: float, pitch: float = 0.0, roll: float = 0.0) -> np.ndarray:
    """The panorama that a camera turned this way would take: what lay at (yaw, pitch) moves to the centre."""
    size = _size_of(panorama)
    return _each_frame(panorama, panorama_map(Coverage(), size, size, rotation(yaw, pitch, roll)).apply)


def _check_view(yaw: float, pitch: float, fov: float, roll: float) -> None:
    if not all(map(math.isfinite, (yaw, pitch, roll))):
        raise InputError(f"Yaw, pitch and roll must be finite, not {yaw}, {pitch} and {roll}.")
    if not 0 < fov < 180:
        raise InputError(f"A pinhole view's fov lies between 0 and 180 degrees, and {fov} does not.")


def _size_of(image: np.ndarray) -> Size:
    if image.ndim not in (2, 3, 4) or not image.size:
        raise InputError(f"An image is shaped (H, W), (H, W, C) or (n, H, W, C), not {image.shape}.")
    height, width = image.shape[1:3] if image.ndim == 4 else image.shape[:2]
    return check_size((width, height))


def _each_frame(image: np.ndarray, sample: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    if image.ndim == 4:
        return np.stack([_each_frame(frame, sample) for frame in image])
    if image.dtype not in _NATIVE_TYPES:
        result = _each_frame(image.astype(np.float32), sample)
        return (result if image.dtype.kind == "f" else np.rint(result)).astype(image.dtype)
    if image.ndim == 3 and image.shape[2] not in (1, 3, 4):
        # OpenCV samples other channel counts at positions rounded to 1/32 of a pixel.
        return np.stack([sample(channel) for channel in np.moveaxis(image, 2, 0)], axis=2)
    return sample(image)
