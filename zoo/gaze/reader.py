"""The frames of a saliency job: one pass of the decoder feeds both the model and the overlay."""

import math
from typing import NamedTuple

import av

from pano360.segments import Sample, sample_video
from pano360.shapes import Size
from pano360.source import Source
from pano360.support.prefetch import Prefetcher
from zoo.gaze.mapper import Clock, Mapper

_USUAL_SIZE, _USUAL_STEP = (1024, 512), 0.2


def overlay_size(source: Source, width: int) -> Size:
    """The largest 2:1 size with even sides that is no wider than `width` or the source."""
    height = max(2, min(source.size[0], width) // 4 * 2)
    return 2 * height, height


class _Need(NamedTuple):
    source: Source
    size: Size
    frame_rate: float


class Reader:
    """Reads videos for `rate` maps a second and, if `overlay`, for an overlay up to `width` wide.

    It begins on `first` at once, while the model loads, and begins again if the model needs other frames than most.
    """

    def __init__(self, first: Source, rate: float, overlay: bool, width: int) -> None:
        self._rate, self._overlay, self._width = rate, overlay, width
        self._early = None
        if not first.is_still:
            need = self._need(first, _USUAL_SIZE, _USUAL_STEP)
            self._early = need, sample_video(*need)

    def read(self, source: Source, mapper: Mapper) -> tuple[Prefetcher[Sample[av.VideoFrame]], Clock]:
        """A video's samples, for the caller to close, and the clock that they keep."""
        need = self._need(source, mapper.size, mapper.step)
        if self._early and self._early[0] == need:
            (_, samples), self._early = self._early, None
        else:
            self.close()
            samples = sample_video(*need)
        return samples, Clock(self._rate, need.frame_rate, source.duration)

    def close(self) -> None:
        if self._early:
            self._early[1].close()
        self._early = None

    def _need(self, source: Source, model_size: Size, step: float | None) -> _Need:
        # An overlay coarser than the model's input must not blur what the model sees.
        size = max(overlay_size(source, self._width), min(model_size, source.size))
        # The model's own chain may need frames between the maps that were asked for.
        every_frame = self._overlay or (step is not None and not math.isclose(self._rate * step, 1))
        return _Need(source, size, float(source.rate) if every_frame else self._rate)
