"""Finds the good views in one segment."""

import functools
from collections.abc import Callable

import cv2
import numpy as np

from pano360 import glimpses
from pano360.coordinates import angle_between, grid_angles, to_vectors, wrap_yaw
from pano360.layouts import Coverage
from pano360.projection import project
from pano360.segments import Segment
from pano360.shapes import Size
from zoo.highlights.findings import Findings
from zoo.predictor import DEFAULT_SIGNATURE, Predictor

PROPOSALS = 4
PROPOSALS_APART = 25.0
BORDERS = np.array([(yaw, side * (25 if yaw % 90 else 40), 110.0) for yaw in range(-180, 180, 45) for side in (1, -1)])
"""Where glimpses meet. A subject there is cut in two, and a rough map can miss it, so these are proposed too."""
CLIMB = ((24.0, 6), (12.0, 4), (12.0, 4), (6.0, 4))
"""For each round of refinement, by how many degrees the best view is moved, and in how many directions."""
NUDGE = ((5.0, 4),)
"""All that a faithful map needs: half the sliding window's step."""
DIRECT_SHARE = 1 / 3
"""A direct score jumps as a subject crosses cells, and the best of several would be the luckiest. The map does not."""
HALF_SCORE = 30.0
"""Aimed scores grow a hundredfold with motion, and one wild scene would fill a reel. So each segment's are scaled to
bring its best between 0 and 100, and this one to 50."""
SCORE_DECIMALS = 3
"""Rounding keeps arithmetic noise, as between a CPU and a server's GPU, from deciding between equal views."""
BATCH = 8
HEAT_GRID = (36, 72)
THUMBNAIL = (16, 12)

Scorer = Callable[[np.ndarray], np.ndarray]


class ViewSearch:
    """Searches segments with one model.

    With a score map, the sliding window scores the whole sphere from 12 glimpses. The map only approximates what
    the model would say of a view, so unless `paper` is set its best few windows are cut out, scored directly and
    refined. A model with a view prior has a map that can be trusted, so it needs far fewer direct scores, and the
    two are averaged. A model with no score map scores each of AutoCam's 198 glimpses.
    """

    def __init__(self, predictor: Predictor, coverage: Coverage, paper: bool = False) -> None:
        self._predictor, self._coverage, self._paper = predictor, coverage, paper
        self.frames, height, width, _ = predictor.signatures[DEFAULT_SIGNATURE]["clip"]
        self._clip_size = (width, height)
        self._has_map = "search" in predictor.signatures
        self._aimed = "aimed" in predictor.signatures
        self.size: Size = glimpses.PANORAMA_SIZE
        if self._has_map:
            _, height, width, _ = predictor.signatures["search"]["panorama"]
            self.size = (width, height)

    def __call__(self, segment: Segment, previous: np.ndarray | None = None, fov: float | None = None) -> Findings:
        """`previous`, the last segment's best view, is a candidate too. A given `fov` is kept."""
        frames = segment.frames
        views, scores, pooled_map = self.sweep(frames, fov)
        heat = _spread(views, scores, to_vectors(*grid_angles(*HEAT_GRID)))
        if self._has_map and not self._paper:
            proposals = _proposals(views, scores)
            if not self._aimed:
                # A rough map tells little of scale, which is chosen last.
                proposals[:, 2] = glimpses.FOV
                proposals = np.vstack([proposals, BORDERS])
            if fov is not None:
                proposals[:, 2] = fov
            if previous is not None and not segment.after_cut:
                proposals = np.vstack([previous, proposals])
            score: Scorer = functools.partial(self.score, frames)
            if self._aimed:
                score = functools.partial(_with_map, score, views, scores)
            views, scores = self._climb(score, proposals, glimpses.WINDOW_FOVS if fov is None else ())
            if self._aimed:
                scale = 100 / (scores.max() + HALF_SCORE)
                scores, heat = (scores * scale).round(SCORE_DECIMALS), (heat * scale).astype(np.float32)
        seen = self._cut(frames[len(frames) // 2], views[np.argmax(scores)])
        thumbnail = cv2.resize(seen, THUMBNAIL, interpolation=cv2.INTER_AREA)
        return Findings(segment.start, segment.end, segment.after_cut, views, scores, heat, pooled_map, thumbnail)

    def sweep(self, frames: np.ndarray, fov: float | None = None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Views all over what was filmed, their scores, and the pooled map."""
        if not self._has_map:
            views = glimpses.DENSE_GLIMPSES * [1, 1, 1 if fov is None else fov / glimpses.DENSE_GLIMPSES[0, 2]]
            views = views[glimpses.best_filmed(views, self._coverage)]
            return views, self.score(frames, views), np.zeros(0, np.float16)
        found = self._predictor.predict("search", panorama=frames[None])
        views, scores = found["views"][0].astype(float), found["scores"][0].round(SCORE_DECIMALS)
        if fov is not None:
            misfit = np.abs(views[:, 2] - fov)
            views, scores = views[misfit == misfit.min()], scores[misfit == misfit.min()]
        kept = glimpses.best_filmed(views, self._coverage)
        return views[kept], scores[kept], found["pooled_map"][0].astype(np.float16)

    def score(self, frames: np.ndarray, views: np.ndarray) -> np.ndarray:
        """What the model says of each view, cut out of the panorama frames."""

        def batch(some: np.ndarray) -> dict[str, np.ndarray]:
            clips = np.stack([self._cut(frames, view) for view in some])
            return {"clip": clips, "view": some.astype(np.float32)} if self._aimed else {"clip": clips}

        batches = (batch(views[first : first + BATCH]) for first in range(0, len(views), BATCH))
        signature = "aimed" if self._aimed else DEFAULT_SIGNATURE
        scores = [outputs["score"][:, 0] for outputs in self._predictor.predict_each(signature, batches)]
        return np.concatenate(scores).round(SCORE_DECIMALS)

    def _cut(self, frames: np.ndarray, view: np.ndarray) -> np.ndarray:
        yaw, pitch, fov = view
        return project(frames, yaw, pitch, fov, self._clip_size)

    def _climb(self, score: Scorer, proposals: np.ndarray, fovs: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
        scored: dict[tuple[float, ...], float] = {}

        def try_out(views: np.ndarray) -> np.ndarray:
            """Score the new ones among these views, and return the best so far."""
            views = np.vstack([*scored, *views])
            kept = views[glimpses.best_filmed(views, self._coverage)]
            if new := [view for view in dict.fromkeys(map(tuple, kept)) if view not in scored]:
                scored.update(zip(new, score(np.array(new)), strict=True))
            return np.array(max(scored, key=scored.__getitem__))

        best = try_out(proposals)
        for step, directions in NUDGE if self._aimed else CLIMB:
            bearings = np.arange(directions) * 2 * np.pi / directions
            yaws, pitches = best[:2, None] + np.round(step * np.array([np.cos(bearings), np.sin(bearings)]))
            best = try_out(np.column_stack([wrap_yaw(yaws), pitches.clip(-90, 90), np.full(directions, best[2])]))
        try_out(np.array([(*best[:2], fov) for fov in fovs]))
        return np.array(list(scored)), np.array(list(scored.values()))


def _proposals(views: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The best windows that are not close to a better one. Of equal ones, that nearest the front wins."""
    order = np.lexsort((np.abs(views[:, 2] - glimpses.FOV), np.hypot(views[:, 0], views[:, 1]), -scores))
    left = views[order]
    chosen: list[np.ndarray] = []
    while len(left) and len(chosen) < PROPOSALS:
        chosen.append(left[0])
        left = left[angle_between(to_vectors(*left.T[:2]), to_vectors(*left[0, :2])) > PROPOSALS_APART]
    return np.array(chosen)


def _with_map(score: Scorer, windows: np.ndarray, window_scores: np.ndarray, views: np.ndarray) -> np.ndarray:
    """A weighted geometric mean of the direct scores and the map's."""
    mapped = []
    for view in views:
        misfit = np.abs(windows[:, 2] - view[2])
        alike = misfit == misfit.min()
        mapped.append(_spread(windows[alike], window_scores[alike], to_vectors(*view[:2])))
    return (score(views) ** DIRECT_SHARE * np.power(mapped, 1 - DIRECT_SHARE)).round(SCORE_DECIMALS)


def _spread(views: np.ndarray, scores: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """The views' scores, interpolated in other directions (..., 3)."""
    closeness = directions.astype(np.float32) @ to_vectors(*views.T[:2]).T.astype(np.float32)
    weights = np.exp(100 * (closeness - closeness.max(axis=-1, keepdims=True)).clip(-0.3))
    return (weights @ scores / weights.sum(axis=-1)).astype(np.float32)
