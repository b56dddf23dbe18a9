"""Finds the good views in one segment, in the way that the model's spec names."""

import abc
import functools
from typing import NamedTuple

import cv2
import numpy as np

from pano360 import glimpses
from pano360.coordinates import cell_areas, grid_angles, to_vectors, wrap_yaw
from pano360.layouts import Coverage
from pano360.projection import project
from pano360.rectilinear import sphere_to_view
from pano360.segments import Segment
from pano360.shapes import Size
from zoo.highlights.findings import Findings
from zoo.highlights.windows import ScoredViews
from zoo.inference.predictor import Predictor
from zoo.inference.signatures import DEFAULT_SIGNATURE
from zoo.models.spec import Search
from zoo.models.tasks import SALIENCY

PROPOSALS = 4
PROPOSALS_APART = 25.0
BORDERS = np.array([(yaw, side * (25 if yaw % 90 else 40), 110.0) for yaw in range(-180, 180, 45) for side in (1, -1)])
"""Where glimpses meet. A subject there is cut in two, and the score map can miss it, so these are proposed too."""
CLIMB = ((24.0, 6), (12.0, 4), (12.0, 4), (6.0, 4))
"""For each round of hill climbing, by how many degrees the best view is moved, and in how many directions."""
SCORE_DECIMALS = 3
"""Rounding keeps arithmetic noise, as between a CPU and a server's GPU, from deciding between equal views."""
BATCH = 8
THUMBNAIL = (16, 12)
FINEST_MAP = (300, 150)


class Result(NamedTuple):
    """The views from which a path may choose, scored views all over what was filmed, and the pooled score map."""

    candidates: ScoredViews
    everywhere: ScoredViews
    pooled_map: np.ndarray


class ViewSearch(abc.ABC):
    """Searches segments with one model. `view_search` chooses the subclass.

    Attributes:
        size: Width and height of the panorama frames that it takes.
        frames: How many it takes of a segment.
    """

    def __init__(self, predictor: Predictor, coverage: Coverage) -> None:
        spec = predictor.spec
        self._predictor, self._coverage = predictor, coverage
        self._clip_size = spec.clip_size[::-1] if spec.clip_size else glimpses.CLIP_SIZE
        self.size: Size = spec.size[::-1]
        self.frames = spec.frames

    def __call__(self, segment: Segment, previous: np.ndarray | None = None, fov: float | None = None) -> Findings:
        """`previous`, the last segment's best view, may be a candidate too. A given `fov` is kept."""
        frames = segment.frames
        candidates, everywhere, pooled_map = self.find(frames, None if segment.after_cut else previous, fov)
        views, scores = candidates.views, candidates.scores
        seen = self._cut(frames[len(frames) // 2], views[np.argmax(scores)])
        thumbnail = cv2.resize(seen, THUMBNAIL, interpolation=cv2.INTER_AREA)
        heat, pooled_map = everywhere.heat(), pooled_map.astype(np.float16)
        return Findings(segment.start, segment.end, segment.after_cut, views, scores, heat, pooled_map, thumbnail)

    @abc.abstractmethod
    def find(self, frames: np.ndarray, previous: np.ndarray | None = None, fov: float | None = None) -> Result: ...

    def score(self, frames: np.ndarray, views: np.ndarray) -> np.ndarray:
        """What the model says of each view, cut out of the panorama frames."""
        groups = (views[first : first + BATCH] for first in range(0, len(views), BATCH))
        batches = ({"clip": np.stack([self._cut(frames, view) for view in group])} for group in groups)
        scores = [outputs["score"][:, 0] for outputs in self._predictor.predict_each(DEFAULT_SIGNATURE, batches)]
        return np.concatenate(scores).round(SCORE_DECIMALS)

    def _cut(self, frames: np.ndarray, view: np.ndarray) -> np.ndarray:
        yaw, pitch, fov = view
        return project(frames, yaw, pitch, fov, self._clip_size)

    def _allowed_windows(self, fov: float | None) -> np.ndarray:
        """Which of the sliding window's places are nearest to `fov` in width, and show only what was filmed."""
        misfit = np.zeros(len(glimpses.WINDOWS)) if fov is None else np.abs(glimpses.WINDOWS[:, 2] - fov)
        allowed = misfit == misfit.min()
        allowed[allowed] = glimpses.best_filmed(glimpses.WINDOWS[allowed], self._coverage)
        return allowed


class GlimpseSearch(ViewSearch):
    """For a model with no score map: each of AutoCam's 198 glimpses is cut out and scored."""

    def find(self, frames: np.ndarray, previous: np.ndarray | None = None, fov: float | None = None) -> Result:
        views = _at_width(glimpses.DENSE_GLIMPSES, fov)
        views = views[glimpses.best_filmed(views, self._coverage)]
        found = ScoredViews(views, self.score(frames, views))
        return Result(found, found, np.zeros(0))


class SaliencySearch(GlimpseSearch):
    """For a saliency model: each of those glimpses scores the percentage of the map that it holds."""

    def score(self, frames: np.ndarray, views: np.ndarray) -> np.ndarray:
        saliency = self._predictor.predict(DEFAULT_SIGNATURE, panorama=frames)["saliency"][0, ..., 0]
        if len(saliency) > FINEST_MAP[1]:
            saliency = cv2.resize(saliency, FINEST_MAP, interpolation=cv2.INTER_AREA)
        mass = (saliency * cell_areas(*saliency.shape)).ravel()
        return (100 * mass @ _inside(views.tobytes(), *saliency.shape) / (mass.sum() or 1)).round(SCORE_DECIMALS)


class WindowSearch(ViewSearch):
    """The CVS paper's search: a window slides over the stitched score maps of 12 glimpses."""

    def find(self, frames: np.ndarray, previous: np.ndarray | None = None, fov: float | None = None) -> Result:
        outputs = self._predictor.predict("search", panorama=frames[None])
        windows = ScoredViews(glimpses.WINDOWS, outputs["scores"][0].round(SCORE_DECIMALS))
        found = windows[self._allowed_windows(fov)]
        return Result(found, found, outputs["pooled_map"][0])


class RescoredSearch(WindowSearch):
    """For a score map that only approximates the scores of clips: its best windows are cut out, scored and refined."""

    def find(self, frames: np.ndarray, previous: np.ndarray | None = None, fov: float | None = None) -> Result:
        windows, _, pooled_map = super().find(frames, fov=fov)
        scored: dict[tuple[float, ...], float] = {}

        def try_out(views: np.ndarray) -> np.ndarray:
            """Score the new ones among these views, and return the best so far."""
            views = np.vstack([*scored, *views])
            kept = views[glimpses.best_filmed(views, self._coverage)]
            if new := [view for view in dict.fromkeys(map(tuple, kept)) if view not in scored]:
                scored.update(zip(new, self.score(frames, np.array(new)), strict=True))
            return np.array(max(scored, key=scored.__getitem__))

        # The map tells little of scale, which is chosen last.
        peaks = _at_width(windows.peaks(PROPOSALS, PROPOSALS_APART), glimpses.FOV)
        proposals = _at_width(np.vstack([peaks, BORDERS]), fov)
        best = try_out(proposals if previous is None else np.vstack([previous, proposals]))
        for step, directions in CLIMB:
            best = try_out(_neighbours(best, step, directions))
        if fov is None:
            try_out(np.array([(*best[:2], width) for width in glimpses.WINDOW_FOVS]))
        return Result(ScoredViews(np.array(list(scored)), np.array(list(scored.values()))), windows, pooled_map)


class WholeSearch(ViewSearch):
    """For a model whose own graph does the whole search. See `zoo.models.sweeps.whole_search`."""

    def find(self, frames: np.ndarray, previous: np.ndarray | None = None, fov: float | None = None) -> Result:
        allowed = self._allowed_windows(fov)
        batch = self._predictor.predict(
            "candidates",
            panorama=frames[None],
            allowed=allowed[None].astype(np.float32),
            previous=np.array([np.zeros(3) if previous is None else previous], np.float32),
        )
        outputs = {name: values[0] for name, values in batch.items()}
        # The graph's own choice goes first, where it wins any tie.
        views = _at_width(np.vstack([outputs["best_view"], outputs["candidate_views"]]), fov)
        scores = np.r_[outputs["candidate_scores"].max(), outputs["candidate_scores"]]
        candidates = ScoredViews(views, scores.astype(float).round(SCORE_DECIMALS))
        windows = ScoredViews(glimpses.WINDOWS, outputs["scores"])[allowed]
        return Result(candidates[glimpses.best_filmed(views, self._coverage)], windows, outputs["pooled_map"])


def view_search(predictor: Predictor, coverage: Coverage, paper: bool = False) -> ViewSearch:
    """The search for a model. With `paper`, the sliding window's views are taken as they are."""
    if predictor.spec.task == SALIENCY:
        return SaliencySearch(predictor, coverage)
    if predictor.spec.search == Search.GLIMPSES:
        return GlimpseSearch(predictor, coverage)
    if paper:
        return WindowSearch(predictor, coverage)
    return (WholeSearch if predictor.spec.search == Search.WHOLE else RescoredSearch)(predictor, coverage)


def _at_width(views: np.ndarray, fov: float | None) -> np.ndarray:
    """A copy of the views, with this fov if one is given."""
    views = views.astype(float)
    if fov is not None:
        views[:, 2] = fov
    return views


def _neighbours(view: np.ndarray, step: float, count: int) -> np.ndarray:
    """Views (count, 3) that lie about `step` degrees from one, all round it."""
    bearings = np.arange(count) * 2 * np.pi / count
    yaws = wrap_yaw(view[0] + np.round(step * np.cos(bearings)))
    pitches = np.clip(view[1] + np.round(step * np.sin(bearings)), -90, 90)
    return np.column_stack([yaws, pitches, np.full(count, view[2])])


@functools.lru_cache(1)
def _inside(views: bytes, height: int, width: int) -> np.ndarray:
    """Whether each pixel of a grid lies in each of some 4:3 views: (pixels, views)."""
    pixels = to_vectors(*grid_angles(height, width)).reshape(-1, 1, 3)
    yaws, pitches, fovs = np.frombuffer(views).reshape(-1, 3).T
    return np.abs(sphere_to_view(pixels, yaws, pitches, fovs, glimpses.ASPECT)).max(axis=0) <= 1
