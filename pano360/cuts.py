"""Finding the cuts in a stream of frames."""

from collections import deque
from collections.abc import Iterable, Iterator

import cv2
import numpy as np
from av.video.reformatter import Interpolation
from scenedetect import FrameTimecode
from scenedetect.detectors import AdaptiveDetector, ContentDetector

from pano360.decoding import Frame
from pano360.track import Track

MIN_CHANGE = 15.0
"""The least change in hue, saturation and brightness that can be a cut, on PySceneDetect's scale."""
CONTEXT = 2
"""How many frames on each side of a change decide whether it is a cut."""

_THUMBNAIL = (96, 48)


def thumbnail(track: Track, frame: Frame) -> np.ndarray:
    """A small BGR picture to compare. Each pixel is the mean of 9 picked ones, so most of the frame is not read."""
    picked = track.colour.to_rgb(frame.picture, (3 * _THUMBNAIL[0], 3 * _THUMBNAIL[1]), Interpolation.POINT)
    return cv2.cvtColor(cv2.resize(picked, _THUMBNAIL, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2BGR)


def differ(before: np.ndarray, after: np.ndarray, change: float) -> bool:
    """Whether two thumbnails differ by at least `change`."""
    detector = ContentDetector(threshold=change, min_scene_len=0)
    detector.process_frame(_timecode(0), before)
    return bool(detector.process_frame(_timecode(1), after))


def mark_cuts(track: Track, frames: Iterable[Frame]) -> Iterator[tuple[Frame, bool]]:
    """Each of a run of consecutive frames, and whether it is the first of a new shot.

    A cut is a change far larger than those around it, after which the picture does not come straight
    back as it does after a flash. Only nearby frames count, so a run may start anywhere.
    """
    detector = AdaptiveDetector(min_scene_len=0, window_width=CONTEXT, min_content_val=MIN_CHANGE)
    recent: deque[np.ndarray] = deque(maxlen=2 * CONTEXT + 2)
    waiting: deque[Frame] = deque()
    count = 0

    def feed(image: np.ndarray) -> bool:
        nonlocal count
        count += 1
        recent.append(image)
        return bool(detector.process_frame(_timecode(count), image)) and differ(recent[0], image, MIN_CHANGE / 2)

    # The first and last pictures are repeated, so that cuts next to either end have their context.
    for frame in frames:
        image = thumbnail(track, frame)
        while count < CONTEXT:
            feed(image)
        waiting.append(frame)
        is_cut = feed(image)
        if len(waiting) > CONTEXT:
            yield waiting.popleft(), is_cut
    for _ in range(CONTEXT - len(waiting) if waiting else 0):
        feed(recent[-1])
    while waiting:
        yield waiting.popleft(), feed(recent[-1])


def _timecode(number: int) -> FrameTimecode:
    # The detectors only count frames, so the rate is arbitrary.
    return FrameTimecode(number, 30.0)
