"""What is on screen when, and where the cuts are, from as few decoded frames as the caller can do with."""

import math
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass

from pano360.segments.cuts import CONTEXT, mark_cuts, with_thumbnails
from pano360.segments.gop_scan import GopSpan, scan_gops
from pano360.source.decoding import SLACK, DecodedFrame, Decoder
from pano360.source.track import Track


@dataclass(frozen=True)
class Shown:
    """A frame on screen.

    Attributes:
        until: When the next decoded frame replaces it.
        is_cut: Whether it is the first frame of a shot.
        stands_for_gop: Whether it is a keyframe whose group of pictures (GOP) was otherwise not decoded.
    """

    frame: DecodedFrame
    until: float
    is_cut: bool
    stands_for_gop: bool = False


def play(track: Track, start: float, end: float, skim: bool) -> Generator[Shown]:
    """The frames on screen from `start` to `end`. With `skim`, a GOP that holds no cut gives only its keyframe."""
    # Cut detection needs a few frames before the first that is wanted.
    run_up = start - float((CONTEXT + 2) / track.rate)
    with ExitStack() as stack:
        decoder = stack.enter_context(Decoder(track))
        spans = stack.enter_context(closing(scan_gops(track, run_up, end))) if skim else [GopSpan(run_up, math.inf)]
        marked: Iterator[tuple[DecodedFrame, bool]] = iter(())
        upcoming = None
        for span in spans:
            if span.keyframe is not None:
                is_cut = upcoming is not None and upcoming[1] and span.start >= start - SLACK
                if span.end > start + SLACK:
                    yield Shown(decoder.with_partner(span.keyframe), min(span.end, end), is_cut, stands_for_gop=True)
                upcoming = None
                continue
            if upcoming is None:
                marked = mark_cuts(with_thumbnails(track, decoder.frames(max(span.start, run_up))))
                upcoming = next(marked)
            while upcoming is not None and upcoming[0].time < span.end:
                frame, is_cut = upcoming
                upcoming = next(marked, None)
                until = end if upcoming is None else min(upcoming[0].time, end)
                if until > start + SLACK:
                    yield Shown(frame, until, is_cut and frame.time >= start - SLACK)
                if until >= end - SLACK:
                    return
