"""Scores a saliency model on gaze records, under each way of giving it the previous map."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

import layers
from tfrecords.gaze.points import SIGMA
from tfrecords.gaze.schema import UPRIGHT, Frame, Turn
from zoo.gaze.parts import Parts
from zoo.gaze.priors import equator_prior, start_map

FREE, TEACHER, COPY, EQUATOR = "free-running", "teacher-forced", "copy", "equator"
METRICS = ("cc", "nss", "auc_judd", "kl", "sim")


@dataclass(frozen=True)
class Prediction:
    """A frame with its true map, its counts of fixations, and the map of each protocol that applies to it."""

    frame: Frame
    truth: np.ndarray
    counts: np.ndarray
    maps: dict[str, np.ndarray]


class Scorer:
    """Runs a model over frames in order.

    - `FREE`: it is fed its own last map, as in real use, and a uniform one at the start of a shot.
    - `TEACHER`: it is fed the true previous map, as in the paper. Only for frames that follow another.
    - `COPY`: no model, but the true previous map itself, on those same frames.
    - `EQUATOR`: no model, but the equator prior.
    """

    def __init__(self, parts: Parts, sigma: float = SIGMA, toolbox: bool = False) -> None:
        self.parts, self.sigma, self.toolbox = parts, sigma, toolbox
        maps = tf.TensorSpec((None, *parts.grid))
        self._predict = tf.function(
            lambda image, previous: parts(image[None], previous[None, ..., None], training=False)[0, ..., 0],
            input_signature=[tf.TensorSpec((*parts.size, 3), tf.uint8), tf.TensorSpec(parts.grid)],
            autograph=False,
        )
        self._metrics = tf.function(self._all_metrics, input_signature=[maps] * 3, autograph=False)

    def predictions(self, frames: Iterable[Frame], turn: Turn = UPRIGHT) -> Iterator[Prediction]:
        """Each frame's maps, with the scene seen by a camera turned by `turn`."""
        grid, last = self.parts.grid, None
        for frame in frames:
            image, before = frame.picture(self.parts.size, turn), last if frame.follows else None
            previous = before.maps[FREE] if before else start_map(grid)
            maps = {FREE: self._predict(image, previous).numpy(), EQUATOR: equator_prior(grid)}
            if before:
                maps[COPY] = before.truth
                if self.parts.step is not None:
                    maps[TEACHER] = self._predict(image, before.truth).numpy()
            last = Prediction(frame, frame.truth(grid, self.sigma, turn), frame.gaze(turn).counts(grid), maps)
            yield last

    def scores(self, prediction: Prediction) -> dict[str, dict[str, float]]:
        """Each protocol's metrics on one frame. A frame without points has no NSS and no AUC-Judd."""
        maps = np.stack(list(prediction.maps.values()))
        truth, counts = (np.broadcast_to(array, maps.shape) for array in (prediction.truth, prediction.counts))
        names = [name for name in METRICS if counts.any() or name not in ("nss", "auc_judd")]
        values = {name: tensor.numpy() for name, tensor in self._metrics(truth, counts, maps).items()}
        return {key: {name: float(values[name][row]) for name in names} for row, key in enumerate(prediction.maps)}

    def means(self, frames: Iterable[Frame], turn: Turn = UPRIGHT) -> dict[str, dict[str, float]]:
        """Each protocol's metrics, averaged over the frames that have them."""
        found: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        for prediction in self.predictions(frames, turn):
            for protocol, scores in self.scores(prediction).items():
                for name, value in scores.items():
                    found[protocol][name].append(value)
        return {key: {name: float(np.mean(values)) for name, values in row.items()} for key, row in found.items()}

    def _all_metrics(self, truth: tf.Tensor, counts: tf.Tensor, maps: tf.Tensor) -> dict[str, tf.Tensor]:
        return {
            "cc": layers.cc(truth, maps, self.toolbox),
            "nss": layers.nss(counts, maps, self.toolbox),
            "auc_judd": layers.auc_judd(counts, maps, self.toolbox),
            "kl": layers.kl(truth, maps, self.toolbox),
            "sim": layers.sim(truth, maps, self.toolbox),
        }
