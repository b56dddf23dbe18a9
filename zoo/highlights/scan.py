"""Searches every segment of a video, going on from what is cached."""

import itertools

from pano360.segments import check_interval, read_segments
from pano360.source import Source
from pano360.support.command import log
from pano360.support.hashes import content_key
from pano360.support.progress import progress
from zoo.highlights.cache import FindingsCache
from zoo.highlights.findings import Findings
from zoo.highlights.search import view_search
from zoo.inference.predictor import Predictor

PROGRESS = "{l_bar}{bar}| {n:.0f}/{total:.0f} s of video [{elapsed}<{remaining}]"


def scan(
    source: Source,
    predictor: Predictor,
    start: float = 0.0,
    end: float | None = None,
    paper: bool = False,
    cache: bool = True,
) -> list[Findings]:
    """The findings of each segment from `start` to `end`. If all are cached, no local model is even loaded."""
    start, end = check_interval(source, start, end)
    changed = source.path.stat().st_mtime_ns
    key = (content_key(source.path), changed, source.layout, predictor.identity, start, end, paper) if cache else None
    saved = FindingsCache(key)
    found, complete = saved.read()
    done = found[-1].end - start if found else 0
    if found:
        log.info("Using the cached scores of %.0f s", done)
    if complete:
        return found

    search = view_search(predictor, source.coverage, paper)
    # Reading starts one segment early, so that a cut just where the cache ends is seen.
    first, repeated = (found[-1].start, 1) if found else (start, 0)
    with (
        read_segments(source, search.size, search.frames, start=first, end=end) as segments,
        progress("Scoring", end - start, initial=done, bar_format=PROGRESS) as bar,
    ):
        for segment in itertools.islice(segments, repeated, None):
            findings = search(segment, found[-1].best_view if found else None)
            found.append(saved.add(len(found), findings))
            bar.update(min(segment.end - start, bar.total) - bar.n)
    saved.finish(len(found))
    return found
