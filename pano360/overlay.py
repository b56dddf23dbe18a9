"""A heat map laid over a picture."""

import cv2
import numpy as np

OPACITY = 0.7


def overlay(image: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """An RGB uint8 panorama tinted by a map of any size with values from 0, where nothing shows, to 1."""
    levels = _enlarged(np.clip(heat, 0, 1).astype(np.float32), image.shape[1], image.shape[0])
    colours = cv2.cvtColor(
        cv2.applyColorMap(cv2.convertScaleAbs(levels, alpha=255), cv2.COLORMAP_TURBO), cv2.COLOR_BGR2RGB
    )
    weights = OPACITY * cv2.sqrt(levels)
    return cv2.blendLinear(colours, image, weights, 1 - weights)


def _enlarged(heat: np.ndarray, width: int, height: int) -> np.ndarray:
    # Three turns are resized and the middle one kept, so that no edge shows at the seam.
    rows = cv2.resize(np.tile(heat, 3), (3 * width, len(heat)))[:, width : 2 * width]
    return cv2.resize(rows, (width, height))
