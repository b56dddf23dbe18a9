"""Stored pixels to sRGB-like colours: matrices, ranges, bit depths and HDR."""

import functools
import threading
from dataclasses import dataclass

import av
import cv2
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc, Interpolation, VideoReformatter

from pano360.shapes import Size

# Matrix coefficients, numbered as in ITU-T H.273.
BT709, BT601, BT2020 = 1, 6, 9
_KNOWN_MATRICES = (BT709, 4, 5, BT601, 7, BT2020)
_HDR = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
_EXACT = Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
_OPENCV_METHODS = {Interpolation.AREA: cv2.INTER_AREA, Interpolation.POINT: cv2.INTER_NEAREST_EXACT}

_WHITE_NITS = 203.0
"""Diffuse white in HDR video (ITU-R BT.2408)."""
_KNEE, _CEILING = 0.5, 16.0
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)
_P3_TO_BT709 = np.array([[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]], np.float32)


class _Scalers(threading.local):
    """Setting up a scaler costs as much as using it, so each thread keeps its latest."""

    def __init__(self) -> None:
        self.get = functools.lru_cache(8)(lambda *job: VideoReformatter())


_scalers = _Scalers()


@dataclass(frozen=True)
class Colour:
    """What a video's numbers mean. The default is what is written: limited-range BT.709."""

    matrix: int = BT709
    full_range: bool = False
    transfer: int = ColorTrc.BT709
    primaries: int = ColorPrimaries.BT709

    @classmethod
    def of(cls, frame: av.VideoFrame) -> Colour:
        """A frame's tags. An untagged matrix is BT.709 from 720p up and BT.601 below, as players assume."""
        matrix = frame.colorspace
        if matrix not in _KNOWN_MATRICES:
            by_size = BT709 if frame.width >= 1280 or frame.height > 576 else BT601
            matrix = BT2020 if frame.color_trc in _HDR else by_size
        full_range = frame.color_range == ColorRange.JPEG or frame.format.name.startswith("yuvj")
        return cls(matrix, full_range, frame.color_trc, frame.color_primaries)

    @property
    def is_wide(self) -> bool:
        """Whether the colours need more than a matrix: HDR, or BT.2020 or Display P3 primaries."""
        return self.transfer in _HDR or self.primaries in (ColorPrimaries.BT2020, ColorPrimaries.SMPTE432)

    def to_rgb(self, frame: av.VideoFrame, size: Size, method: Interpolation = Interpolation.AREA) -> np.ndarray:
        """A frame as RGB uint8 of `size`."""
        if method == Interpolation.AREA and size[0] > frame.width:
            method = Interpolation.BICUBIC
        if not self.is_wide and frame.format.name == "rgb24" and method in _OPENCV_METHODS:
            # FFmpeg's scaler would take a still's pixels through YUV, at several times the cost.
            return cv2.resize(frame.to_ndarray(), size, interpolation=_OPENCV_METHODS[method])
        if not self.is_wide:
            return np.ascontiguousarray(self._scale(frame, size, "rgb24", method | _EXACT).to_ndarray())
        # Planar, because FFmpeg's scaler overflows when it makes packed 16-bit RGB from BT.2020.
        signal: np.ndarray = self._scale(frame, size, "gbrp16le", method | _EXACT).to_ndarray()
        light = _to_light(self.transfer)[signal]
        if self.primaries == ColorPrimaries.SMPTE432:
            light = cv2.transform(light, _P3_TO_BT709)
        elif self.primaries != ColorPrimaries.BT709:
            light = cv2.transform(light, _BT2020_TO_BT709)
        levels = cv2.sqrt(np.clip(light, 0, _CEILING, out=light)) * np.float32(65535 / _CEILING**0.5)
        return _to_display(self.transfer)[levels.astype(np.uint16)]

    def to_video(self, frame: av.VideoFrame, size: Size) -> av.VideoFrame:
        """A frame as it is written: 8-bit 4:2:0 limited-range BT.709 of `size`."""
        if self.is_wide or (self.matrix != BT709 and not frame.format.is_rgb):
            return rgb_to_video(self.to_rgb(frame, size, Interpolation.BICUBIC))
        return self._scale(frame, size, "yuv420p", Interpolation.BICUBIC)

    def _scale(self, frame: av.VideoFrame, size: Size, pixels: str, method: int) -> av.VideoFrame:
        if not frame.format.is_rgb:
            frame.colorspace = self.matrix
            frame.color_range = ColorRange.JPEG if self.full_range else ColorRange.MPEG
        scaler = _scalers.get(frame.width, frame.height, frame.format.name, size, pixels, method)
        matrix, levels = (Colorspace.ITU709, ColorRange.MPEG) if pixels == "yuv420p" else (None, None)
        return scaler.reformat(
            frame, *size, pixels, dst_colorspace=matrix, dst_color_range=levels, interpolation=method, threads=1
        )


def rgb_to_video(image: np.ndarray) -> av.VideoFrame:
    """RGB uint8 as a frame to write."""
    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="rgb24")
    return Colour().to_video(frame, (frame.width, frame.height))


@functools.cache
def _to_light(transfer: int) -> np.ndarray:
    """Linear light of each 16-bit level, with diffuse white at 1. The formulas are ITU-R BT.2100's and sRGB's."""
    signal = np.linspace(0, 1, 65536)
    if transfer == ColorTrc.SMPTE2084:
        power = signal ** (1 / 78.84375)
        nits = 10000 * (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.1593017578125)
    elif transfer == ColorTrc.ARIB_STD_B67:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1000 * np.where(signal <= 0.5, signal**2 / 3, bright) ** 1.2
    elif transfer == ColorTrc.IEC61966_2_1:
        nits = _WHITE_NITS * np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
    else:
        nits = _WHITE_NITS * signal**2.4
    return (nits / _WHITE_NITS).astype(np.float32)


@functools.cache
def _to_display(transfer: int) -> np.ndarray:
    """8-bit levels, indexed by the square root of light. HDR highlights roll off above the knee."""
    light = np.linspace(0, 1, 65536) ** 2 * _CEILING
    if transfer in _HDR:
        excess = np.maximum(light - _KNEE, 0)
        light = np.minimum(light, _KNEE) + (1 - _KNEE) * excess / (excess + 1 - _KNEE)
    light = np.minimum(light, 1)
    signal = light ** (1 / 2.4)
    if transfer == ColorTrc.IEC61966_2_1:
        signal = np.where(light <= 0.0031308, 12.92 * light, 1.055 * signal - 0.055)
    return np.rint(255 * signal).astype(np.uint8)
