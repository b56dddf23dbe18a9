"""Shots and sampling: cuts, the GOP scan, and evenly spaced frames."""

from pano360.segments.reading import (
    SEGMENT_SECONDS,
    Sample,
    Segment,
    check_interval,
    read_segments,
    sample_frames,
    sample_video,
)

__all__ = [
    "SEGMENT_SECONDS",
    "Sample",
    "Segment",
    "check_interval",
    "read_segments",
    "sample_frames",
    "sample_video",
]
