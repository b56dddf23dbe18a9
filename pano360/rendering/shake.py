"""Telling a camera's shake from its slow motion, given how it turned from frame to frame."""

from collections.abc import Sequence

import cv2
import numpy as np

from pano360.rendering.camera_motion import Turn

WINDOW = 1.2
"""Seconds over which slow motion is fitted. A Hann window this long passes under 3% of anything from 1.6 Hz up."""

_LEAST_SHAKE = 0.07
"""Degrees, root mean square: about a pixel of a full HD view. Less is left alone; twice as much is all cancelled."""
_LEAST_ERRORS = 2.0
"""Shake must also exceed this many standard errors of its measurement, or cancelling it would add jitter."""

_JUMP_DEGREES, _JUMP_UNMATCHED = 0.5, 0.25
"""A frame that turns by less, and loses a smaller share of its patches, is no jump cut."""
_JUMP_RATIO = 3.0
"""A jump cut turns or changes this many times as much as any of its neighbours."""
_NEIGHBOURS = np.array([[1, 1, 1, 0, 1, 1, 1]], np.uint8)


def shake_at(index: int, times: Sequence[float], turns: Sequence[Turn | None]) -> np.ndarray:
    """The rotation vector, in degrees, by which shake has moved the surroundings in one of a run of frames.

    It is the frame's distance from a line that is fitted to the summed turns around it (local linear regression), so
    a steady turn is not shake. At a cut or an end the window slides inward and keeps its length.

    Args:
        times: Those of the frames, rising. They should reach `WINDOW` to each side of the frame, where they can.
        turns: For each frame, the turn from the one before, or None where that is unknown.
    """
    first, stop = _uncut_range(index, turns)
    if stop - first < 3:
        return np.zeros(3)
    known = [turn for turn in turns[first + 1 : stop] if turn]
    angles = np.cumsum([np.zeros(3), *(turn.vector for turn in known)], axis=0)
    seconds = np.array(times[first:stop]) - times[index]

    # The window ends one frame outside the run, so that its first and last frames have weight.
    period = (seconds[-1] - seconds[0]) / (len(seconds) - 1)
    earliest, latest = seconds[0] - period, seconds[-1] + period
    half = min(WINDOW, latest - earliest) / 2
    centre = min(max(0.0, earliest + half), latest - half)
    weights = 1 + np.cos(np.pi * np.clip((seconds - centre) / half, -1, 1))
    if np.count_nonzero(weights > 1e-6) < 3:
        return np.zeros(3)
    weights /= weights.sum()

    seconds -= weights @ seconds
    angles -= weights @ angles
    speed = (weights * seconds) @ angles / (weights @ seconds**2)
    shakes = angles - np.outer(seconds, speed)

    strength = np.sqrt(weights @ np.sum(shakes**2, axis=1))
    error = weights @ [0.0, *(turn.error for turn in known)]
    gain = strength / max(_LEAST_SHAKE, _LEAST_ERRORS * error) - 1
    return min(max(gain, 0.0), 1.0) * shakes[index - first]


def _uncut_range(index: int, turns: Sequence[Turn | None]) -> tuple[int, int]:
    """The first frame after the last cut up to `index`, and the first frame after the next cut."""
    angles = np.array([turn.angle if turn else 0.0 for turn in turns])
    unmatched = np.array([turn.unmatched if turn else 0.0 for turn in turns])
    cuts = {place for place, turn in enumerate(turns) if turn is None}
    cuts.update(_jumps(angles, _JUMP_DEGREES), _jumps(unmatched, _JUMP_UNMATCHED))
    first = max((cut for cut in cuts if cut <= index), default=0)
    return first, min((cut for cut in cuts if cut > index), default=len(turns))


def _jumps(values: np.ndarray, least: float) -> list[int]:
    """The places of values above `least` that stand far above their neighbours."""
    highest_neighbour = cv2.dilate(values[None], _NEIGHBOURS, borderValue=(0,))[0]
    return np.flatnonzero(values > np.maximum(least, _JUMP_RATIO * highest_neighbour)).tolist()
