"""Searches every segment of a video, going on from what is cached."""

import dataclasses
import itertools

import numpy as np

from pano360.segments import check_interval, read_segments
from pano360.source import Source
from pano360.support.command import log
from pano360.support.progress import progress
from zoo.highlights.cache import ArrayCache, source_key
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
    saved = ArrayCache((*source_key(source), predictor.identity, start, end, paper) if cache else None)
    found: list[Findings] = []
    while findings := saved.read(f"{len(found)}.npz", Findings):
        found.append(_map_on_disk(findings, saved, len(found)))
    done = found[-1].end - start if found else 0
    if found:
        log.info("Using the cached scores of %.0f s of %s", done, source.path.name)
        if saved.read(f"{len(found)}.end", dict) is not None:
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
            arrays = {field: value for field, value in vars(findings).items() if field != "file"}
            is_saved = saved.write(f"{len(found)}.npz", arrays)
            found.append(_map_on_disk(findings, saved, len(found)) if is_saved else findings)
            bar.update(min(segment.end - start, bar.total) - bar.n)
    saved.write(f"{len(found)}.end", {})
    return found


def _map_on_disk(findings: Findings, saved: ArrayCache, index: int) -> Findings:
    return dataclasses.replace(findings, pooled_map=np.zeros(0), file=saved.folder / f"{index}.npz")
