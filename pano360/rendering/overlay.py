"""A heat map laid over a picture, or over a frame of video."""

import av
import cv2
import numpy as np

from pano360.shapes import Size
from pano360.source.colour import rgb_to_video
from pano360.source.planes import planes_of

OPACITY = 0.7
TINT_WIDTH = 512
"""The tint is worked out at about this width, or the map's own if that is more, and then enlarged."""

_LEVELS = np.arange(256, dtype=np.uint8)
_ALPHA = OPACITY * np.sqrt(_LEVELS / 255)
_COLOURS = cv2.applyColorMap(_LEVELS[None], cv2.COLORMAP_TURBO)[..., ::-1]
# Each colour fills a block of 8 by 2 pixels, so that the middle of its 4:2:0 samples is unmixed.
_YUV_COLOURS = [
    plane[0].reshape(256, -1)[:, 2] for plane in planes_of(rgb_to_video(_COLOURS.repeat(8, 1).repeat(2, 0)))
]


def overlay(image: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """An RGB uint8 panorama tinted by a map of any size with values from 0, where nothing shows, to 1."""
    levels = _levels(heat, image.shape[1::-1])
    channels = zip(cv2.split(image), _COLOURS[0].T, strict=True)
    return cv2.merge([_tinted(channel, levels, colours) for channel, colours in channels])


def overlay_frame(frame: av.VideoFrame, heat: np.ndarray) -> av.VideoFrame:
    """The same for a frame from `Colour.to_video`. A blend is linear, so it can be done on the YUV planes."""
    levels = _levels(heat, (frame.width, frame.height))
    tinted = av.VideoFrame(frame.width, frame.height, frame.format.name)
    for plane, colours, out in zip(planes_of(frame), _YUV_COLOURS, planes_of(tinted), strict=True):
        _tinted(plane, levels, colours, out)
    return tinted


def _levels(heat: np.ndarray, size: Size) -> np.ndarray:
    """The map as uint8, at the tint's width."""
    width = min(size[0], max(TINT_WIDTH, heat.shape[1]))
    # Three turns are resized and the middle one kept, so that no edge shows at the seam.
    rows = cv2.resize(np.tile(np.clip(heat, 0, 1).astype(np.float32), 3), (3 * width, len(heat)))[:, width : 2 * width]
    return cv2.convertScaleAbs(cv2.resize(rows, (width, max(1, size[1] * width // size[0]))), alpha=255)


def _tinted(channel: np.ndarray, levels: np.ndarray, colours: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    tables = np.rint([255 * (1 - _ALPHA), _ALPHA * colours]).astype(np.uint8)
    kept, added = (cv2.resize(cv2.LUT(levels, table), channel.shape[::-1]) for table in tables)
    return cv2.add(cv2.multiply(channel, kept, dst=kept, scale=1 / 255), added, dst=out)
