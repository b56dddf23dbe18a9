"""The highlight jobs: a plan, one best view, or whole reels with their plans and reports."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from pano360.errors import InputError, ModelError, OutputError
from pano360.plan import Plan
from pano360.rectilinear import View
from pano360.rendering import output_size, render
from pano360.segments import Segment
from pano360.shapes import Size
from pano360.source.listing import list_inputs
from pano360.support.command import log
from pano360.support.outputs import PathLike, check_folder
from pano360.support.progress import Callback, reporting
from zoo.highlights.inputs import Inputs, paths_of
from zoo.highlights.planner import plan_reel
from zoo.highlights.reel_files import ReelFiles
from zoo.highlights.report import write_report
from zoo.highlights.request import ReelRequest
from zoo.highlights.search import view_search
from zoo.highlights.steering import check_fov
from zoo.inference.panoramas import Panorama
from zoo.inference.predictor import open_predictor
from zoo.models.defaults import VIEW_MODEL
from zoo.models.loading import ModelLike, locate
from zoo.models.tasks import VIEW_SCORING


def find_highlights(
    video: PathLike | Iterable[PathLike],
    model: ModelLike = VIEW_MODEL,
    count: int | None = None,
    *,
    progress: Callback | None = None,
    **options: Any,
) -> Plan:
    """The plan of the highlights of a 360 video, or of several files and folders, for `pano360.render`.

    The options are those of `ReelRequest`. `progress(stage, done, total)` is called as the work goes on, and cancels
    it by raising.
    """
    request = ReelRequest(model, count, **options)
    with reporting(progress):
        return plan_reel(Inputs.of(video, request.layout), request).plan


def best_view(
    image: np.ndarray | PathLike, model: ModelLike = VIEW_MODEL, fov: float | None = None, server: str | None = None
) -> View:
    """The best 4:3 view of a panorama: a file, or an equirectangular RGB array in 0..255. A given `fov` is kept."""
    check_fov(fov)
    panorama = Panorama.of(image)
    with open_predictor(model, VIEW_SCORING, server) as predictor:
        search = view_search(predictor, panorama.coverage)
        frames = np.repeat(panorama.picture(search.size)[None], search.frames, axis=0)
        return View(*search(Segment(0.0, 0.0, False, frames), fov=fov).best_view.tolist())


def make_reel(
    video: PathLike | Iterable[PathLike],
    request: ReelRequest,
    out: PathLike | None = None,
    size: Size | None = None,
    plan_only: bool = False,
    overwrite: bool = False,
) -> Plan:
    """Write a reel, and its plan and report beside it. For a still panorama the reel is a picture.

    Every output is checked before the work starts. Without `overwrite`, only our own earlier files for the same
    sources are replaced, and only if they have not been edited.
    """
    inputs = Inputs.of(video, request.layout)
    return _write_reel(inputs, request, ReelFiles.of(inputs, out), size, plan_only, overwrite)


def make_each_reel(
    videos: PathLike | Iterable[PathLike],
    request: ReelRequest,
    out: PathLike | None = None,
    size: Size | None = None,
    plan_only: bool = False,
    overwrite: bool = False,
) -> list[Plan]:
    """Make a reel of each file, in the folder `out`, and return the new plans.

    Without `overwrite`, a file whose reel is there is skipped. Files that fail raise `InputError` after all the others.
    """
    if request.follow or request.include:
        raise InputError("--follow and --include name one file's moment, so they cannot go with --each.")
    check_folder(folder := Path(out or "."))
    if request.server is None and isinstance(request.model, str | Path):
        locate(request.model)  # A mistyped model fails once, and not for each file.
    plans: list[Plan] = []
    failures: list[str] = []
    for path, name in list(list_inputs(paths_of(videos), failures)):
        try:
            inputs = Inputs.of(path, request.layout)
            files = ReelFiles.of(inputs, folder / name.parent / ReelFiles.default_name(inputs))
            if not overwrite and files.are_done(inputs.sources, plan_only):
                log.info("Skipping %s, which has its reel. --overwrite makes it again.", path)
                continue
            plans.append(_write_reel(inputs, request, files, size, plan_only, overwrite))
        except ModelError:
            raise
        except (InputError, OutputError) as error:
            log.warning("Going on without %s", path)
            failures.append(str(error))
    if failures:
        raise InputError(f"{len(failures)} of the files failed. {' '.join(failures)}")
    return plans


def _write_reel(
    inputs: Inputs, request: ReelRequest, files: ReelFiles, size: Size | None, plan_only: bool, overwrite: bool
) -> Plan:
    files.check(inputs.sources, plan_only, overwrite)
    size = output_size(max(inputs.sources, key=lambda source: source.size[0]), request.aspect, size)

    outcome = plan_reel(inputs, request)
    files.check(inputs.sources, plan_only, overwrite)  # Scoring may have taken an hour.
    outcome.plan.save(files.plan, replaceable=True)
    if plan_only:
        log.info("Wrote %s", files.plan)
        return outcome.plan
    render(outcome.plan, files.reel, size=size)
    write_report(files, inputs, outcome)
    log.info("Wrote %s, with its plan %s and its report %s", files.reel, files.plan.name, files.report.name)
    return outcome.plan
