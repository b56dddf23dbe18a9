"""How well viewers predict each other."""

import numpy as np

from tfrecords.gaze.points import Points
from zoo.evaluation.saliency_metrics import SaliencyMetrics, Scores, averaged

ONE_HUMAN, MANY_HUMANS = "one human", "many humans"
SINGLES = 4
"""How many of a frame's viewers take a turn as the one human."""


def human_scores(points: Points, judge: SaliencyMetrics, random: np.random.Generator) -> dict[str, Scores]:
    """The map of one viewer, and of a random half of them, against the others' gaze. It needs two named viewers."""
    points = points[points.viewer != ""]
    viewers = random.permutation(np.unique(points.viewer))
    if len(viewers) < 2:
        return {}

    def against_the_rest(name: str, chosen: np.ndarray) -> dict[str, Scores]:
        theirs = np.isin(points.viewer, chosen)
        return judge.scores(judge.truth_of(points[~theirs]), {name: points[theirs].density(judge.grid, judge.sigma)})

    singles = [against_the_rest(ONE_HUMAN, viewer) for viewer in viewers[:SINGLES]]
    return averaged([*singles, against_the_rest(MANY_HUMANS, viewers[: len(viewers) // 2])])
