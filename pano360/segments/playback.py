"""What is on screen when, and where the cuts are, from as few decoded frames as the caller can do with."""

import itertools
import math
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass

from pano360.segments.cuts import CONTEXT, mark_cuts
from pano360.segments.gop_scan import Stretch, survey
from pano360.segments.thinning import Thinner
from pano360.source.decoding import SLACK, DecodedFrame
from pano360.source.track import Track


@dataclass(frozen=True)
class Shown:
    """A frame, and when the next known one replaces it. If it `is_alone`, the frames between were skipped."""

    frame: DecodedFrame
    until: float
    is_cut: bool
    is_alone: bool = False


def play(track: Track, start: float, end: float, skim: bool) -> Generator[Shown, None, None]:
    """The frames on screen from `start` to `end`.

    With `skim`, a stretch that holds no cut gives only its keyframe, and other long ones are thinned.
    """
    run_up = start - float((CONTEXT + 2) / track.rate)
    with ExitStack() as stack:
        thinner = stack.enter_context(closing(Thinner(track)))
        stretches = stack.enter_context(closing(survey(track, run_up, end))) if skim else [Stretch(run_up, math.inf)]
        marked: Iterator[tuple[DecodedFrame, bool]] = iter(())
        upcoming = None
        for stretch in _announced(stretches, thinner):
            if stretch.keyframe is not None:
                is_cut = upcoming is not None and upcoming[1] and stretch.start >= start - SLACK
                if stretch.end > start + SLACK:
                    yield Shown(stretch.keyframe, min(stretch.end, end), is_cut, is_alone=True)
                upcoming = None
                continue
            if upcoming is None:
                # What is left out depends on all that came since the keyframe, wherever reading began.
                marked = mark_cuts(thinner.frames(stretch.start if stretch.spare else max(stretch.start, run_up)))
                upcoming = next(marked)
            while upcoming is not None and upcoming[0].time < stretch.end:
                (frame, is_cut), upcoming = upcoming, next(marked, None)
                until = end if upcoming is None else min(upcoming[0].time, end)
                if until > start + SLACK:
                    yield Shown(frame, until, is_cut and frame.time >= start - SLACK)
                if until >= end - SLACK:
                    return


def _announced(stretches: Iterable[Stretch], thinner: Thinner) -> Iterator[Stretch]:
    """Each stretch, once the thinner knows of it and of the next."""
    for stretch, after in itertools.pairwise(itertools.chain([None], stretches, [None])):
        thinner.expect(after.spare if after else ())
        if stretch:
            yield stretch
