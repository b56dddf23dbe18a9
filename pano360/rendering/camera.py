"""Taking a view from a decoded frame, straight from its stored planes."""

import functools
import math

import av
import numpy as np
from av.video.reformatter import Interpolation

from pano360.layouts.layout import Layout
from pano360.layouts.seam import Exposure, SeamMap
from pano360.rectilinear import View
from pano360.sampling import PixelMap, view_locator, view_rays
from pano360.shapes import MAX_SIDE, Size
from pano360.source.opening import Source
from pano360.source.planes import planar, planes_of

_SHARP_ENOUGH = 1.15
"""Up to this many source pixels to one of the view's, bilinear sampling does not visibly alias."""


class Camera:
    """Takes views of `size` from the frames of a 360 source.

    Only the view's pixels are converted in colour. Where the source is finer than the view, the view is
    taken at the source's detail and then filtered down, so that it does not alias.
    """

    def __init__(self, source: Source, size: Size) -> None:
        self._track, self._layout, self._size = source.track, source.sphere or Layout(), size
        # One map for brightness and one for both colour planes; a camera that holds still reuses them.
        self._map = functools.lru_cache(2)(functools.partial(_make_map, self._layout, size[0] / size[1]))

    def video_frame(self, frame: av.VideoFrame, view: View) -> av.VideoFrame:
        """The view, ready to encode."""
        return self._track.colour.to_video(self._take(frame, view), self._size)

    def picture(self, frame: av.VideoFrame, view: View) -> np.ndarray:
        """The view as RGB uint8."""
        return self._track.colour.to_rgb(self._take(frame, view), self._size, Interpolation.BICUBIC)

    def _take(self, frame: av.VideoFrame, view: View) -> av.VideoFrame:
        """The view in the frame's own colours, at the size that `_canvas` gives."""
        frame = planar(self._track.cropped(frame))
        bits = frame.format.components[0].bits
        canvas = av.VideoFrame(*self._canvas(view), frame.format.name)
        black = 0 if self._track.colour.full_range else 16 << bits - 8
        blanks = (0,) if frame.format.is_rgb else (black, 128 << bits - 8, 128 << bits - 8)
        eyes = [self._layout.eye(self._track.orientation.apply(stored)) for stored in planes_of(frame)]
        most = (1 << bits) - 1
        if halves := self._layout.halves:
            exposure = Exposure.measure(halves, eyes[0], blanks[0], 235 << bits - 8 if blanks[0] else most)
        for eye, plane, blank in zip(eyes, planes_of(canvas), blanks, strict=True):
            cosited = plane.shape[1] < canvas.width
            pixel_map = self._map(view, eye.shape[1::-1], plane.shape[1::-1], cosited)
            if isinstance(pixel_map, SeamMap):
                pixel_map.apply(eye, exposure, blank, most, plane)
            else:
                pixel_map.apply(eye, blank, plane)
        return canvas

    def _canvas(self, view: View) -> Size:
        """The size at which to take a view so that no source pixel is stepped over."""
        layout, (width, height) = self._layout, self._size
        per_degree = max(
            side / eyes / span for side, eyes, span in zip(self._track.size, layout.eyes, layout.span, strict=True)
        )
        excess = math.degrees(per_degree) * 2 * math.tan(math.radians(view.fov) / 2) / width
        if excess <= _SHARP_ENOUGH:
            return self._size
        # A few fixed steps, so that a zoom does not set up a new scaler for every frame.
        scale = min(
            math.ceil(4 * excess) / 4, max(1.0, min(2 * max(self._track.size), MAX_SIDE // 2) / max(self._size))
        )
        return 2 * math.ceil(width * scale / 2), 2 * math.ceil(height * scale / 2)


def _make_map(layout: Layout, aspect: float, view: View, eye: Size, size: Size, cosited: bool) -> PixelMap | SeamMap:
    """The map from one plane of a view, of `size`, to one of size `eye`. `cosited` marks a subsampled colour plane."""
    if layout.halves:
        return SeamMap(layout.halves, view_rays(view, size, aspect), eye, size)
    locate = view_locator(layout, eye, view, size, aspect)
    if not cosited or layout.projection != "equirectangular" or layout.bounds.width < 360:
        return PixelMap(locate, size)

    def locate_colour(column: np.ndarray, row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # Video keeps a colour sample on the left one of its two pixels, not between them.
        columns, rows = locate(column - 0.25, row)
        return columns + 0.25, rows

    return PixelMap(locate_colour, size)
