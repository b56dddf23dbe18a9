"""Saliency maps of stills and of video, from a model's signatures."""

import functools
import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from pano360.coordinates import grid_angles
from pano360.decoding import SLACK
from pano360.errors import InputError
from pano360.layouts import Coverage
from pano360.segments import Sample
from zoo.gaze.priors import start_map
from zoo.predictor import DEFAULT_SIGNATURE, Predictor

VIDEO_SIGNATURE = "video"


class TimedMap(NamedTuple):
    time: float
    saliency: np.ndarray


@dataclass(frozen=True)
class Clock:
    """When maps are due: `rate` times a second until `duration`, in frames that come `frame_rate` times a second."""

    rate: float
    frame_rate: float
    duration: float


class Mapper:
    """Calls a saliency model, local or served. Maps are float32 (h, w) with their peak at 1."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        height, width, _ = predictor.signatures[DEFAULT_SIGNATURE]["panorama"]
        self.size = (width, height)
        previous = predictor.signatures.get(VIDEO_SIGNATURE, {}).get("previous")
        self._grid = None if previous is None else (previous[0], previous[1])

    @functools.cached_property
    def step(self) -> float | None:
        """Seconds from one map to the next in the model's own chain, or None if it takes no previous map."""
        if self._grid is None:
            return None
        black = np.zeros((*self.size[::-1], 3), np.uint8)
        # The shortest decimal that gives the float32: its error of 3e-9 would add up over a long video.
        return float(str(np.float32(self._predict(black, start_map(self._grid))["step"].item())))

    def check(self, facing: tuple[float, float] | None) -> None:
        """Refuse a starting direction that the model would ignore."""
        if self._grid is None and facing is not None:
            raise InputError("This model takes no previous map, so it cannot use the direction a viewer starts in.")

    def still(self, image: np.ndarray, coverage: Coverage, facing: tuple[float, float] | None = None) -> np.ndarray:
        """The map of one RGB uint8 panorama of any size."""
        return self._map(image, self._start(facing), coverage)

    def video(
        self, samples: Iterable[Sample], clock: Clock, coverage: Coverage, facing: tuple[float, float] | None = None
    ) -> Iterator[tuple[Sample, list[TimedMap]]]:
        """Each sample, with the maps that fall due while it is on screen.

        A model with a previous map runs at its own step whatever the rate, and starts afresh after each cut. So
        the rate chooses which maps are given, and changes none of them.
        """
        step, start = self.step, self._start(facing)
        chain: deque[TimedMap] = deque(maxlen=2)
        given = linked = 0
        for sample in samples:
            if sample.after_cut:
                chain.clear()
                start = self._start(None)
            until, due = min(sample.time + 1 / clock.frame_rate, clock.duration) - SLACK, []
            while (time := min(given / clock.rate, link := linked * step if step else math.inf)) < until:
                older = [item.saliency for item in chain if step and item.time <= time - step / 2]
                saliency = self._map(sample.image, older[-1] if older else start, coverage)
                if link <= time + SLACK:
                    chain.append(TimedMap(link, saliency))
                    linked += 1
                if given / clock.rate <= time + SLACK:
                    due.append(TimedMap(given / clock.rate, saliency))
                    given += 1
            yield sample, due

    def _start(self, facing: tuple[float, float] | None) -> np.ndarray | None:
        return None if self._grid is None else start_map(self._grid, facing)

    def _predict(self, image: np.ndarray, previous: np.ndarray | None) -> dict[str, np.ndarray]:
        panorama = cv2.resize(image, self.size, interpolation=cv2.INTER_AREA)[None]
        if previous is None:
            return self._predictor.predict(DEFAULT_SIGNATURE, panorama=panorama)
        return self._predictor.predict(VIDEO_SIGNATURE, panorama=panorama, previous=previous[None, ..., None])

    def _map(self, image: np.ndarray, previous: np.ndarray | None, coverage: Coverage) -> np.ndarray:
        saliency = self._predict(image, previous)["saliency"][0, ..., 0]
        if not np.isfinite(saliency).all():
            raise InputError("The model's map holds values that are not numbers. Its weights are damaged.")
        if coverage.is_full:
            return saliency
        yaw, pitch = grid_angles(*saliency.shape)
        filmed = ((yaw - coverage.left) % 360 <= coverage.width) & (coverage.bottom <= pitch) & (pitch <= coverage.top)
        return saliency * filmed / ((saliency * filmed).max() or 1)
