"""A heat map laid over a picture."""

import cv2
import numpy as np

OPACITY = 0.7
TINT_WIDTH = 512
"""The tint is worked out at about this width, or the map's own if that is more, and then enlarged."""

_LEVELS = np.arange(256, dtype=np.uint8)[:, None]
_ALPHA = OPACITY * np.sqrt(_LEVELS[..., None] / 255)
_ADDED = np.rint(_ALPHA * cv2.applyColorMap(_LEVELS, cv2.COLORMAP_TURBO)[..., ::-1]).astype(np.uint8)
_KEPT = np.rint(255 * (1 - _ALPHA)).astype(np.uint8).repeat(3, axis=2)


def overlay(image: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """An RGB uint8 panorama tinted by a map of any size with values from 0, where nothing shows, to 1."""
    size = image.shape[1::-1]
    width = min(size[0], max(TINT_WIDTH, heat.shape[1]))
    coarse = _enlarged(np.clip(heat, 0, 1).astype(np.float32), width, max(1, size[1] * width // size[0]))
    levels = cv2.convertScaleAbs(coarse, alpha=255)
    kept, added = (cv2.resize(cv2.applyColorMap(levels, table), size) for table in (_KEPT, _ADDED))
    return cv2.add(cv2.multiply(image, kept, dst=kept, scale=1 / 255), added, dst=added)


def _enlarged(heat: np.ndarray, width: int, height: int) -> np.ndarray:
    # Three turns are resized and the middle one kept, so that no edge shows at the seam.
    rows = cv2.resize(np.tile(heat, 3), (3 * width, len(heat)))[:, width : 2 * width]
    return cv2.resize(rows, (width, height))
