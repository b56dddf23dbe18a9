"""Searches every segment of a video, going on from what is cached."""

import contextlib
import functools
import itertools

from pano360.glimpses import PANORAMA_SIZE
from pano360.segments import check_interval, read_segments
from pano360.source import Source
from pano360.support.command import log
from pano360.support.progress import progress
from tfrecords.splits import content_key
from zoo.highlights.cache import FindingsCache
from zoo.highlights.findings import Findings
from zoo.highlights.search import ViewSearch
from zoo.inference.predictor import Predictor, open_predictor, stored_identity
from zoo.models.loading import ModelLike
from zoo.models.tasks import VIEW_SCORING

PROGRESS = "{l_bar}{bar}| {n:.0f}/{total:.0f} s of video [{elapsed}<{remaining}]"
USUAL_INPUT = (PANORAMA_SIZE, 3)
"""The size and number of frames that the default model reads. Their decoding starts while the model loads."""


def scan(
    source: Source,
    model: ModelLike,
    server: str | None = None,
    start: float = 0.0,
    end: float | None = None,
    paper: bool = False,
) -> list[Findings]:
    """The findings of each segment from `start` to `end`. If all are cached, no local model is even loaded."""
    start, end = check_interval(source, start, end)
    with contextlib.ExitStack() as stack:

        @functools.cache
        def predictor() -> Predictor:
            return stack.enter_context(open_predictor(model, VIEW_SCORING, server))

        identity = stored_identity(model, server) or predictor().identity
        changed = source.path.stat().st_mtime_ns
        cache = FindingsCache(content_key(source.path), changed, source.layout, identity, start, end, paper)
        found, complete = cache.read()
        if found:
            log.info("Using the cached scores of %.0f s", found[-1].end - start)
        if complete:
            return found
        # Reading starts one segment early, so that a cut just where the cache ends is seen.
        read = functools.partial(read_segments, source, start=found[-1].start if found else start, end=end)
        segments = stack.enter_context(read(*USUAL_INPUT))
        search = ViewSearch(predictor(), source.coverage, paper)
        if (search.size, search.frames) != USUAL_INPUT:
            segments.close()
            segments = stack.enter_context(read(search.size, search.frames))
        done = found[-1].end - start if found else 0
        bar = stack.enter_context(progress("Scoring", end - start, initial=done, bar_format=PROGRESS))
        for segment in itertools.islice(segments, 1 if found else 0, None):
            found.append(cache.add(len(found), search(segment, found[-1].best_view if found else None)))
            bar.update(min(segment.end - start, bar.total) - bar.n)
        cache.finish(len(found))
        return found
