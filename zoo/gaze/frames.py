"""The frames of a saliency job: one pass of the decoder feeds both the model and the overlay."""

import math

import av

from pano360.segments import Sample, sample_video
from pano360.shapes import Size
from pano360.source import Source
from pano360.support.prefetch import Prefetcher
from zoo.gaze.mapper import Clock, Mapper


def overlay_size(source: Source, width: int) -> Size:
    """The largest 2:1 size with even sides that is no wider than `width` or the source."""
    height = max(2, min(source.size[0], width) // 4 * 2)
    return 2 * height, height


def read_frames(
    source: Source, mapper: Mapper, rate: float, overlay: bool, width: int
) -> tuple[Prefetcher[Sample[av.VideoFrame]], Clock]:
    """Start decoding for `rate` maps a second and, if `overlay`, for an overlay up to `width` wide.

    Returns the samples, for the caller to close, and the clock that they keep.
    """
    # An overlay coarser than the model's input must not blur what the model sees.
    size = max(overlay_size(source, width), min(mapper.size, source.size))
    # The model's own chain may need frames between the maps that were asked for.
    every_frame = overlay or (mapper.step is not None and not math.isclose(rate * mapper.step, 1))
    frame_rate = float(source.rate) if every_frame else rate
    return sample_video(source, size, frame_rate), Clock(rate, frame_rate, source.duration)
