"""Finds the good views in one segment."""

import functools
from collections.abc import Callable

import cv2
import numpy as np

from pano360 import glimpses
from pano360.coordinates import grid_angles, to_vectors, wrap_yaw
from pano360.layouts import Coverage
from pano360.projection import project
from pano360.segments import Segment
from pano360.shapes import Size
from zoo.highlights.findings import Findings
from zoo.highlights.windows import Windows
from zoo.inference.predictor import DEFAULT_SIGNATURE, Predictor

PROPOSALS = 4
PROPOSALS_APART = 25.0
BORDERS = np.array([(yaw, side * (25 if yaw % 90 else 40), 110.0) for yaw in range(-180, 180, 45) for side in (1, -1)])
"""Where glimpses meet. A subject there is cut in two, and a rough map can miss it, so these are proposed too."""
CLIMB = ((24.0, 6), (12.0, 4), (12.0, 4), (6.0, 4))
"""For each round of refinement, by how many degrees the best view is moved, and in how many directions."""
NUDGE = ((5.0, 4),)
"""All that a faithful map needs: half the sliding window's step."""
SECOND_TURN = 40
"""Degrees by which a second sweep is turned: whole steps of the window, and about half a glimpse."""
HALF_SCORE = 30.0
"""A faithful map's scores grow a hundredfold with motion, and one wild scene would fill a reel. So each segment's are
scaled to bring its best between 0 and 100, and this one to 50."""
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
    refined. A model with a view prior has a faithful map, except where two glimpses meet, so it sweeps twice and
    scores nothing directly. A model with no score map scores each of AutoCam's 198 glimpses.
    """

    def __init__(self, predictor: Predictor, coverage: Coverage, paper: bool = False) -> None:
        self._predictor, self._coverage = predictor, coverage
        self.frames, height, width, _ = predictor.signatures[DEFAULT_SIGNATURE]["clip"]
        self._clip_size = (width, height)
        self._has_map = "search" in predictor.signatures
        self._refines = self._has_map and not paper
        self._faithful = self._refines and "aimed" in predictor.signatures
        self.size: Size = glimpses.PANORAMA_SIZE
        if self._has_map:
            _, height, width, _ = predictor.signatures["search"]["panorama"]
            self.size = (width, height)

    def __call__(self, segment: Segment, previous: np.ndarray | None = None, fov: float | None = None) -> Findings:
        """`previous`, the last segment's best view, is a candidate too. A given `fov` is kept."""
        frames = segment.frames
        found, pooled_map = self.sweep(frames, fov)
        if self._faithful:
            found = Windows(found.views, (found.scores + self._second_opinion(frames, found.views)) / 2)
        heat = found.spread(to_vectors(*grid_angles(*HEAT_GRID)))
        if self._refines:
            proposals = self._proposals(found, fov)
            if previous is not None and not segment.after_cut:
                proposals = np.vstack([previous, proposals])
            score = found.between if self._faithful else functools.partial(self.score, frames)
            found = self._climb(score, proposals, glimpses.WINDOW_FOVS if fov is None else ())
        views, scores = found.views, found.scores
        if self._faithful:
            scale = 100 / (scores.max() + HALF_SCORE)
            scores, heat = (scores * scale).round(SCORE_DECIMALS), (heat * scale).astype(np.float32)
        seen = self._cut(frames[len(frames) // 2], views[np.argmax(scores)])
        thumbnail = cv2.resize(seen, THUMBNAIL, interpolation=cv2.INTER_AREA)
        return Findings(segment.start, segment.end, segment.after_cut, views, scores, heat, pooled_map, thumbnail)

    def sweep(self, frames: np.ndarray, fov: float | None = None) -> tuple[Windows, np.ndarray]:
        """Scored views all over what was filmed, and the pooled map."""
        if not self._has_map:
            views = glimpses.DENSE_GLIMPSES * [1, 1, 1 if fov is None else fov / glimpses.DENSE_GLIMPSES[0, 2]]
            views = views[glimpses.best_filmed(views, self._coverage)]
            return Windows(views, self.score(frames, views)), np.zeros(0, np.float16)
        outputs = self._predictor.predict("search", panorama=frames[None])
        found = Windows(outputs["views"][0].astype(float), outputs["scores"][0].round(SCORE_DECIMALS))
        found = found if fov is None else found.nearest_in_width(fov)
        return found[glimpses.best_filmed(found.views, self._coverage)], outputs["pooled_map"][0].astype(np.float16)

    def score(self, frames: np.ndarray, views: np.ndarray) -> np.ndarray:
        """What the model says of each view, cut out of the panorama frames."""
        groups = (views[first : first + BATCH] for first in range(0, len(views), BATCH))
        batches = ({"clip": np.stack([self._cut(frames, view) for view in group])} for group in groups)
        scores = [outputs["score"][:, 0] for outputs in self._predictor.predict_each(DEFAULT_SIGNATURE, batches)]
        return np.concatenate(scores).round(SCORE_DECIMALS)

    def _second_opinion(self, frames: np.ndarray, views: np.ndarray) -> np.ndarray:
        """The scores of these windows in the panorama turned and mirrored, where the glimpses meet elsewhere."""
        turned = np.roll(frames, round(SECOND_TURN / 360 * frames.shape[2]), axis=2)[None, :, :, ::-1]
        outputs = self._predictor.predict("search", panorama=turned)
        scores = dict(zip(map(tuple, outputs["views"][0].tolist()), outputs["scores"][0], strict=True))
        moved = np.column_stack([wrap_yaw(-views[:, 0] - SECOND_TURN), views[:, 1:]])
        return np.round([scores[view] for view in map(tuple, moved.tolist())], SCORE_DECIMALS)

    def _proposals(self, found: Windows, fov: float | None) -> np.ndarray:
        proposals = found.peaks(PROPOSALS, PROPOSALS_APART)
        if not self._faithful:
            # A rough map tells little of scale, which is chosen last.
            proposals[:, 2] = glimpses.FOV
            proposals = np.vstack([proposals, BORDERS])
        if fov is not None:
            proposals[:, 2] = fov
        return proposals

    def _cut(self, frames: np.ndarray, view: np.ndarray) -> np.ndarray:
        yaw, pitch, fov = view
        return project(frames, yaw, pitch, fov, self._clip_size)

    def _climb(self, score: Scorer, proposals: np.ndarray, fovs: tuple[float, ...]) -> Windows:
        scored: dict[tuple[float, ...], float] = {}

        def try_out(views: np.ndarray) -> np.ndarray:
            """Score the new ones among these views, and return the best so far."""
            views = np.vstack([*scored, *views])
            kept = views[glimpses.best_filmed(views, self._coverage)]
            if new := [view for view in dict.fromkeys(map(tuple, kept)) if view not in scored]:
                scored.update(zip(new, score(np.array(new)).round(SCORE_DECIMALS), strict=True))
            return np.array(max(scored, key=scored.__getitem__))

        best = try_out(proposals)
        for step, directions in NUDGE if self._faithful else CLIMB:
            bearings = np.arange(directions) * 2 * np.pi / directions
            yaws, pitches = best[:2, None] + np.round(step * np.array([np.cos(bearings), np.sin(bearings)]))
            best = try_out(np.column_stack([wrap_yaw(yaws), pitches.clip(-90, 90), np.full(directions, best[2])]))
        try_out(np.array([(*best[:2], fov) for fov in fovs]))
        return Windows(np.array(list(scored)), np.array(list(scored.values())))
