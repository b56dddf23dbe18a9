"""Saliency maps of stills and of video, from a model's signatures."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import av
import cv2
import numpy as np

from pano360.coordinates import grid_angles
from pano360.errors import InputError
from pano360.layouts import Coverage
from pano360.segments import Sample
from pano360.source.colour import Colour
from pano360.source.decoding import SLACK
from pano360.source.tilt import LEVEL, Tilt
from zoo.gaze.priors import start_map
from zoo.inference.predictor import Predictor
from zoo.inference.signatures import DEFAULT_SIGNATURE

VIDEO_SIGNATURE, CARRY_SIGNATURE = "video", "carry"

Memory = dict[str, np.ndarray]
"""What a model is told of earlier frames: `previous`, and any input that comes from the output of the same name."""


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
    """Calls a saliency model, local or served. Maps are float32 (h, w) with their peak at 1.

    Attributes:
        size: Width and height of the panoramas that the model reads.
        step: Seconds from one map to the next in the model's own chain, or None if it takes no previous map.
    """

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self.size = predictor.spec.size[::-1]
        self.step = predictor.spec.step
        self._refresh = predictor.spec.refresh
        self._signature = DEFAULT_SIGNATURE if self.step is None else VIDEO_SIGNATURE
        self._cheap_signature = CARRY_SIGNATURE if self._refresh > 1 else self._signature

    def start(self, facing: tuple[float, float] | None = None, tilt: Tilt = LEVEL) -> Memory:
        """The memory before a shot's first frame. `facing` is the yaw and pitch at which viewers start."""
        shapes = {**self._predictor.signatures[self._signature], **self._predictor.signatures[self._cheap_signature]}
        memory = {name: np.zeros(shape, np.float32) for name, shape in shapes.items() if name != "panorama"}
        if memory:
            height, width, _ = shapes["previous"]
            memory["previous"] = start_map((height, width), facing and tilt.levelled_direction(facing, 0))[..., None]
        elif facing is not None:
            raise InputError("This model takes no previous map, so it cannot use the direction a viewer starts in.")
        return memory

    def advance(
        self, image: np.ndarray, memory: Memory, coverage: Coverage | None = None, carry: bool = False
    ) -> tuple[np.ndarray, Memory]:
        """The map of an RGB uint8 panorama of any size, zero where nothing was filmed, and the memory after it.

        With `carry`, a model that can do so skips its backbone, and moves what it last saw along with the picture.
        """
        outputs = self._predict(self._cheap_signature if carry else self._signature, image, memory)
        saliency = outputs["saliency"][..., 0]
        if coverage and not coverage.is_full:
            yaw, pitch = grid_angles(*saliency.shape)
            across = (yaw - coverage.left) % 360 <= coverage.width
            saliency = saliency * (across & (coverage.bottom <= pitch) & (pitch <= coverage.top))
            saliency /= saliency.max() or 1
        outputs["previous"] = saliency[..., None]
        return saliency, {name: outputs[name] for name in memory}

    def still(
        self, image: np.ndarray, coverage: Coverage, facing: tuple[float, float] | None = None, tilt: Tilt = LEVEL
    ) -> np.ndarray:
        """The map of a panorama with nothing before it. The model sees it without its `tilt`."""
        saliency, _ = self.advance(tilt.levelled(image, 0), self.start(facing, tilt), coverage)
        return _unlevelled(saliency, tilt, 0)

    def video(
        self,
        samples: Iterable[Sample[av.VideoFrame]],
        clock: Clock,
        coverage: Coverage,
        facing: tuple[float, float] | None = None,
        tilt: Tilt = LEVEL,
    ) -> Iterator[tuple[Sample[av.VideoFrame], list[TimedMap]]]:
        """Each sample, with the maps that fall due while it is on screen.

        A model with a previous map runs at its own step whatever the rate, and starts afresh after each cut. So
        the rate chooses which maps are given, and changes none of them. The backbone runs on a shot's first frame,
        and then as often as the model's spec asks. It sees each frame without its `tilt`.
        """
        step, start = self.step, self.start(facing, tilt)
        chain: deque[tuple[float, Memory]] = deque(maxlen=2)
        given = linked = steps_in_shot = 0
        for sample in samples:
            if sample.after_cut:
                chain.clear()
                start, steps_in_shot = self.start(), 0
            until, due = min(sample.time + 1 / clock.frame_rate, clock.duration) - SLACK, []
            while (time := min(given / clock.rate, link := linked * step if step else math.inf)) < until:
                older = [memory for then, memory in chain if step and then <= time - step / 2]
                image = tilt.levelled(Colour().to_rgb(sample.image, self.size), sample.time)
                is_link = link <= time + SLACK
                refreshes = not older or (is_link and steps_in_shot % self._refresh == 0)
                saliency, memory = self.advance(image, older[-1] if older else start, coverage, carry=not refreshes)
                if is_link:
                    chain.append((link, memory))
                    linked += 1
                    steps_in_shot += 1
                if given / clock.rate <= time + SLACK:
                    due.append(TimedMap(given / clock.rate, _unlevelled(saliency, tilt, sample.time)))
                    given += 1
            yield sample, due

    def _predict(self, signature: str, image: np.ndarray, memory: Memory) -> dict[str, np.ndarray]:
        inputs = {**memory, "panorama": cv2.resize(image, self.size, interpolation=cv2.INTER_AREA)}
        batch = {name: inputs[name][None] for name in self._predictor.signatures[signature]}
        outputs = self._predictor.predict(signature, **batch)
        return {name: array[0] for name, array in outputs.items()}


def _unlevelled(saliency: np.ndarray, tilt: Tilt, time: float) -> np.ndarray:
    """A map of the levelled sphere on the sphere as it is read, with its peak at 1 again."""
    turned = tilt.unlevelled(saliency, time)
    return saliency if turned is saliency else turned / (turned.max() or 1)
