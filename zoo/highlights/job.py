"""The highlight jobs: a plan, one best view, or a whole reel with its plan and report."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pano360.errors import InputError
from pano360.plan import Plan
from pano360.rectilinear import View
from pano360.rendering import output_size, render
from pano360.segments import Segment
from pano360.shapes import Size, parse_aspect
from pano360.source import Source, open_source
from pano360.support.command import log
from pano360.support.outputs import PathLike
from pano360.support.progress import Callback, reporting
from zoo.highlights.camera import shots_of, takes_of
from zoo.highlights.findings import Pick
from zoo.highlights.framing import reframed
from zoo.highlights.path import smooth_path
from zoo.highlights.reel_files import ReelFiles
from zoo.highlights.report import write_report
from zoo.highlights.scan import scan
from zoo.highlights.search import view_search
from zoo.highlights.selection import Length, select
from zoo.inference.panoramas import Panorama
from zoo.inference.predictor import open_predictor
from zoo.models.defaults import VIEW_MODEL
from zoo.models.loading import ModelLike
from zoo.models.tasks import VIEW_SCORING


@dataclass(frozen=True)
class ReelRequest:
    """What a reel should be.

    Attributes:
        model: A shipped model, a run folder, a `.keras` file or a loaded model; with `server`, the served name.
        count: How many segments of about 5 s. By default a quarter of the source, from 1 to 15.
        duration: How many seconds, in place of `count`.
        everything: Keep every segment: the whole video, reframed.
        aspect: The reel's shape.
        start: Seconds at which to begin looking.
        end: Seconds at which to stop.
        layout: How the sphere is stored, if the file does not show it.
        paper: The paper's plain top N: the sliding window's views, one fixed shot for each segment.
        server: HOST:PORT of a TF Serving server that runs the model.
        cache: Whether to keep the scores on disk, for a later run on the same source.
    """

    model: ModelLike = VIEW_MODEL
    count: int | None = None
    duration: float | None = None
    everything: bool = False
    aspect: str = "16:9"
    start: float = 0.0
    end: float | None = None
    layout: str | None = None
    paper: bool = False
    server: str | None = None
    cache: bool = True


def find_highlights(
    video: PathLike,
    model: ModelLike = VIEW_MODEL,
    count: int | None = None,
    *,
    progress: Callback | None = None,
    **options: Any,
) -> Plan:
    """The plan of a 360 video's highlights, for `pano360.render`. The options are those of `ReelRequest`.

    `progress(stage, done, total)` is called as the work goes on, and cancels it by raising.
    """
    request = ReelRequest(model, count, **options)
    with reporting(progress):
        return _plan(open_source(video, request.layout), request)[0]


def best_view(
    image: np.ndarray | PathLike, model: ModelLike = VIEW_MODEL, fov: float | None = None, server: str | None = None
) -> View:
    """The best 4:3 view of a panorama: a file, or an equirectangular RGB array in 0..255. A given `fov` is kept."""
    if fov is not None and not 0 < fov < 180:
        raise InputError(f"fov must lie above 0 and below 180, not {fov}.")
    panorama = Panorama.of(image)
    with open_predictor(model, VIEW_SCORING, server) as predictor:
        search = view_search(predictor, panorama.coverage)
        frames = np.repeat(panorama.picture(search.size)[None], search.frames, axis=0)
        return View(*search(Segment(0.0, 0.0, False, frames), fov=fov).best_view.tolist())


def make_reel(
    video: PathLike,
    request: ReelRequest,
    out: PathLike | None = None,
    size: Size | None = None,
    plan_only: bool = False,
    overwrite: bool = False,
) -> Plan:
    """Write a reel, and its plan and report beside it. For a still panorama the reel is a picture.

    Every output is checked before the work starts. Without `overwrite`, only our own earlier files for the same source
    are replaced, and only if they have not been edited.
    """
    source = open_source(video, request.layout)
    files = ReelFiles.of(source, out)
    files.check(source, plan_only, overwrite)
    size = output_size(source, request.aspect, size)
    plan, path, takes = _plan(source, request)
    files.check(source, plan_only, overwrite)  # Scoring may have taken an hour.
    plan.save(files.plan, replaceable=True)
    if plan_only:
        log.info("Wrote %s", files.plan)
        return plan
    render(plan, files.reel, size=size)
    write_report(files.report, source, plan, path, takes)
    log.info("Wrote %s, with its plan %s and its report %s", files.reel, files.plan.name, files.report.name)
    return plan


def _plan(source: Source, request: ReelRequest) -> tuple[Plan, list[Pick], list[list[Pick]]]:
    """The plan, the view of every segment, and the picks behind each shot."""
    length, aspect = Length(request.count, request.duration, request.everything), parse_aspect(request.aspect)
    paper = request.paper
    with open_predictor(request.model, VIEW_SCORING, request.server) as predictor:
        path = smooth_path(scan(source, predictor, request.start, request.end, paper, request.cache), paper)
    picks = [reframed(pick, aspect, source.coverage, follow_map=not paper) for pick in select(path, length, paper)]
    takes = [[pick] for pick in picks] if paper else takes_of(picks)
    shots = shots_of(takes, request.duration, partial=not source.coverage.is_full, rate=source.rate)
    return Plan(source.path.absolute(), shots, request.aspect, source.layout), path, takes
