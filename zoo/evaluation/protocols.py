"""Runs a saliency model over gaze records, under each way of giving it the previous map."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from tfrecords.gaze.points import SIGMA
from tfrecords.gaze.schema import UPRIGHT, Frame, Turn
from zoo.evaluation.saliency_metrics import SaliencyMetrics, Scores, Truth, averaged, resized
from zoo.gaze.mapper import Mapper, Memory
from zoo.gaze.priors import equator_prior
from zoo.inference.predictor import LocalPredictor
from zoo.models.saliency_network import SaliencyNetwork

FREE, TEACHER, COPY, EQUATOR = "free-running", "teacher-forced", "copy", "equator"


class Follower:
    """A model that is shown frames in order, through the signatures that users call.

    - `FREE`: it is fed its own last map, as in real use, and starts afresh with each shot.
    - `TEACHER`: it is fed the true previous map, as in the paper. Only on frames that follow another.
    """

    def __init__(self, parts: SaliencyNetwork) -> None:
        self._parts, self._mapper = parts, Mapper(LocalPredictor(parts.model))
        self._memory = self._ahead = self._mapper.start()

    def maps(self, frame: Frame, before: Truth | None, turn: Turn = UPRIGHT, horizon: int = 0) -> dict:
        """The next frame's maps by protocol. `before` is the last frame's truth, or None if this one starts a shot.

        With a `horizon`, that number is a further key: the map of a model last told the truth so many steps ago.
        It must count up from 1, and may return to 1 at any frame.
        """
        image, advance = frame.picture(self._parts.size, turn), self._mapper.advance
        memory = self._memory if before else self._mapper.start()
        maps: dict[str | int, np.ndarray] = {}
        maps[FREE], self._memory = advance(image, memory)
        if before and memory:
            told: Memory = {**memory, "previous": resized(before.density, self._parts.grid)[..., None]}
            maps[TEACHER], taught = advance(image, told)
            if horizon:
                maps[horizon], self._ahead = (maps[TEACHER], taught) if horizon == 1 else advance(image, self._ahead)
        return maps


@dataclass(frozen=True)
class Prediction:
    """A frame with its truth, and the map of each protocol that applies to it."""

    frame: Frame
    truth: Truth
    maps: dict[str, np.ndarray]


class Scorer:
    """Scores one model on its own grid, beside `COPY` (the true previous map itself) and the `EQUATOR` prior."""

    def __init__(self, parts: SaliencyNetwork, sigma: float = SIGMA) -> None:
        self._follower, self._judge = Follower(parts), SaliencyMetrics(parts.grid, sigma)

    def predictions(self, frames: Iterable[Frame], turn: Turn = UPRIGHT) -> Iterator[Prediction]:
        """Each frame's maps, with the scene seen by a camera turned by `turn`."""
        truth = None
        for frame in frames:
            before, truth = truth if frame.follows else None, self._judge.truth(frame, turn)
            yield Prediction(frame, truth, self._follower.maps(frame, before, turn) | baselines(truth, before))

    def means(self, frames: Iterable[Frame], turn: Turn = UPRIGHT) -> dict[str, Scores]:
        """Each protocol's metrics, averaged over the frames that have them."""
        return averaged(self._judge.scores(item.truth, item.maps) for item in self.predictions(frames, turn))


def baselines(truth: Truth, before: Truth | None) -> dict[str, np.ndarray]:
    """The maps that need no model, on the truth's grid."""
    return ({COPY: before.density} if before else {}) | {EQUATOR: equator_prior(truth.density.shape)}
