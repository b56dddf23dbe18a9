"""A map for every frame of the overlay, from fewer maps."""

from collections.abc import Iterable, Iterator

import numpy as np

from pano360.segments import Sample
from zoo.gaze.mapper import TimedMap

MOST_WAITING = 30
"""Frames that may wait for the next map. Older ones show the last map unchanged."""


def blend[Picture](mapped: Iterable[tuple[Sample[Picture], list[TimedMap]]]) -> Iterator[tuple[Picture, np.ndarray]]:
    """Each frame's picture, with a fade from the map before it to the map after it. No map crosses a cut."""
    waiting: list[Sample[Picture]] = []
    last: TimedMap | None = None

    def held(samples: list[Sample[Picture]]) -> Iterator[tuple[Picture, np.ndarray]]:
        return ((sample.image, last.saliency if last else np.zeros((1, 1))) for sample in samples)

    for sample, due in mapped:
        if sample.after_cut:
            yield from held(waiting)
            waiting, last = [], None
        if due:
            before, after = (last or due[0]).saliency, due[0].saliency
            for index, early in enumerate(waiting, 1):
                yield early.image, before + (after - before) * (index / (len(waiting) + 1))
            yield sample.image, after
            waiting, last = [], due[-1]
        else:
            waiting.append(sample)
            if len(waiting) > MOST_WAITING:
                yield from held([waiting.pop(0)])
    yield from held(waiting)
