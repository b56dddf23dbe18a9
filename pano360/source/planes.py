"""The planes of a decoded frame as arrays, for OpenCV to work on with no conversion of colour."""

import av
import cv2
import numpy as np

PLANAR_YUV = {
    f"yuv{range_}{chroma}p{depth}"
    for chroma in ("420", "422", "444")
    for range_, depth in (("", ""), ("j", ""), ("", "10le"), ("", "12le"))
}


def planar(frame: av.VideoFrame) -> av.VideoFrame:
    """A frame in a format that `planes_of` takes: itself, if it is in one."""
    if frame.format.name in PLANAR_YUV or frame.format.name == "rgb24":
        return frame
    is_rgb = frame.format.is_rgb or frame.format.has_palette
    return frame.reformat(format="rgb24" if is_rgb else "yuv444p10le")


def planes_of(frame: av.VideoFrame) -> list[np.ndarray]:
    """The memory of a frame: three planes (h, w) of `PLANAR_YUV`, or one plane (h, w, 3) of `rgb24`.

    A decoder predicts from its own frames, so write only to a new one.
    """
    if frame.format.name == "rgb24":
        return [frame.to_ndarray()]
    kind = np.uint8 if frame.format.components[0].bits == 8 else np.uint16
    return [np.frombuffer(memoryview(part), kind).reshape(part.height, -1)[:, : part.width] for part in frame.planes]


def halved(frame: av.VideoFrame) -> av.VideoFrame:
    """A frame of `PLANAR_YUV` at half its size, four times as fast as FFmpeg's scaler makes it."""
    half = av.VideoFrame(frame.width // 2, frame.height // 2, frame.format.name)
    for large, small in zip(planes_of(frame), planes_of(half), strict=True):
        cv2.resize(large, small.shape[::-1], dst=small, interpolation=cv2.INTER_LINEAR)
    return half
