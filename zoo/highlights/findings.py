"""What the search found in one segment, and what the planner makes of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pano360.plan import Shot


@dataclass(frozen=True)
class Findings:
    """All that planning needs, at any count, duration or aspect, without the model or the video.

    Attributes:
        views: The candidates (n, 3): yaw, pitch and fov of 4:3 views.
        scores: Their scores (n,).
        heat: The score map (rows, columns) over the sphere, for the report.
        pooled_map: See `layers.SlidingWindow`. It is empty for a model with no score map.
        thumbnail: A few pixels of the best view, by which near-duplicates are known.
        file: Holds the pooled map in its place. The map is most of the size, and few segments ever need it.
    """

    start: float
    end: float
    after_cut: bool
    views: np.ndarray
    scores: np.ndarray
    heat: np.ndarray
    pooled_map: np.ndarray
    thumbnail: np.ndarray
    file: Path | None = None

    def read_map(self) -> np.ndarray:
        """The pooled map, wherever it is."""
        if self.file is None:
            return self.pooled_map
        with np.load(self.file) as saved:
            return saved["pooled_map"]

    @property
    def best_view(self) -> np.ndarray:
        return self.views[np.argmax(self.scores)]


@dataclass(frozen=True)
class Pick:
    """The view (yaw, pitch, fov) that the camera takes in a segment of the source with the number `file`."""

    segment: Findings
    view: np.ndarray
    score: float
    file: int = 0


def follows_on(earlier: Pick, later: Pick) -> bool:
    """Whether one pick's segment begins where another's ends, with no cut in the source between them."""
    touches = abs(later.segment.start - earlier.segment.end) < 1e-6
    return later.file == earlier.file and touches and not later.segment.after_cut


@dataclass(frozen=True)
class PlannedShot:
    """A shot, the picks that it shows, and the time, yaw and pitch of the subjects that came next to its own."""

    shot: Shot
    picks: Sequence[Pick]
    runners_up: Sequence[tuple[float, float, float]] = ()

    @property
    def file(self) -> int:
        return self.picks[0].file
