"""Finding the cuts in a stream of frames."""

from collections import deque
from collections.abc import Iterable, Iterator

import cv2
import numpy as np
from av.video.reformatter import Interpolation
from scenedetect import FrameTimecode
from scenedetect.detectors import AdaptiveDetector

from pano360.source.decoding import DecodedFrame
from pano360.source.track import Track

MIN_DISTANCE = 6.0
"""The least `distance` across a cut. The detector looks at hue, which mere noise changes in dark and grey scenes."""
UNCHANGED = 0.8 * MIN_DISTANCE
"""Below this `distance`, two pictures have no cut between them."""
CONTEXT = 2
"""How many frames on each side of a change decide whether it is a cut."""

_THUMBNAIL = (96, 48)


def thumbnail(track: Track, frame: DecodedFrame) -> np.ndarray:
    """A small BGR picture to compare. Each pixel is the mean of 9 picked ones, so most of the frame is not read."""
    picked = track.colour.to_rgb(frame.picture, (3 * _THUMBNAIL[0], 3 * _THUMBNAIL[1]), Interpolation.POINT)
    return cv2.cvtColor(cv2.resize(picked, _THUMBNAIL, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2BGR)


def with_thumbnails(track: Track, frames: Iterable[DecodedFrame]) -> Iterator[tuple[DecodedFrame, np.ndarray]]:
    """Frames as `mark_cuts` takes them."""
    return ((frame, thumbnail(track, frame)) for frame in frames)


def distance(before: np.ndarray, after: np.ndarray) -> float:
    """The mean difference between two thumbnails, in levels out of 255."""
    return cv2.norm(before, after, cv2.NORM_L1) / before.size


def mark_cuts(frames: Iterable[tuple[DecodedFrame, np.ndarray]]) -> Iterator[tuple[DecodedFrame, bool]]:
    """Each of a run of consecutive frames, and whether it is the first of a new shot.

    A cut is a change far larger than those around it, after which the picture does not come straight
    back as it does after a flash. Only nearby frames count, so a run may start anywhere.
    """
    detector = AdaptiveDetector(min_scene_len=0, window_width=CONTEXT)
    recent: deque[np.ndarray] = deque(maxlen=2 * CONTEXT + 2)
    waiting: deque[DecodedFrame] = deque()
    count = 0

    def feed(image: np.ndarray) -> bool:
        nonlocal count
        count += 1
        recent.append(image)
        # The detector only counts frames, so the rate is arbitrary.
        is_sudden = bool(detector.process_frame(FrameTimecode(count, 30.0), image))
        if not is_sudden:
            return False
        before, after = recent[-CONTEXT - 2], recent[-CONTEXT - 1]
        lasts = distance(recent[0], image) >= distance(before, after) / 2
        return lasts and _is_another_scene(recent[-CONTEXT - 3], before, after)

    # The first and last pictures are repeated, so that cuts next to either end have their context.
    for frame, image in frames:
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


def _is_another_scene(earlier: np.ndarray, before: np.ndarray, after: np.ndarray) -> bool:
    """Of three frames in a row, whether the last shows something else.

    A slight change must move things, by more than the camera's own turn just did. A coarsely coded keyframe shifts
    colours and leaves the shapes alone.
    """
    change = distance(before, after)
    if not MIN_DISTANCE <= change < 2.5 * MIN_DISTANCE:
        return change >= MIN_DISTANCE
    return _correlation(before, after) <= 0.97 * _correlation(earlier, before, if_blank=1.0)


def _correlation(first: np.ndarray, second: np.ndarray, if_blank: float = 0.0) -> float:
    one, other = (grey - grey.mean() for grey in (first.mean(axis=2), second.mean(axis=2)))
    scale = np.sqrt((one**2).sum() * (other**2).sum())
    return float((one * other).sum() / scale) if scale else if_blank
