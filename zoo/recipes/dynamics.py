"""Fits how motion, memory and the still map combine, to gaze on video, with cross-validation by clip."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import keras
import numpy as np
import scipy.optimize
import tensorflow as tf

import layers
from layers.sphere_sampling import grid_places, sample
from zoo.models.spec import spec_of
from zoo.models.spherical_unet_base import dynamics_of, flow_of
from zoo.recipes.gaze_clips import GazeClip, nss, picture_weights

FOLDS, ITERATIONS = 3, 10
RIDGE = 0.01
"""The weight of the parameters' squared norm, beside the NSS."""
SHARPENING = (0.7, -0.4)
"""The first gains on the log of the gaze. They differ, or the two ways of looking would stay alike."""


class ClipRecorder:
    """Runs a model's video graphs on clips, and records what its dynamics are given."""

    def __init__(self, model: keras.Model) -> None:
        self._spec, graphs = spec_of(model), layers.saved_signatures(model)
        self._inputs = {name: graphs[name].input for name in ("video", "carry")}
        flow = flow_of(model)
        probes = {name: keras.Model(inputs, graphs[name].output | flow) for name, inputs in self._inputs.items()}
        self._probes = {name: tf.function(probe, autograph=False) for name, probe in probes.items()}

    def __call__(self, clip: GazeClip) -> Iterator[np.ndarray]:
        """Four arrays: the first map, and each step's `still`, `origins` and `motion`."""
        assert self._spec.step is not None
        state = {name: np.zeros((1, *x.shape[1:]), np.float32) for name, x in self._inputs["carry"].items()}
        steps = []
        for index, panorama in enumerate(clip.panoramas(self._spec.step, self._spec.size)):
            graph = "carry" if index % self._spec.refresh else "video"
            state["panorama"] = panorama[None]
            outputs = self._probes[graph]({name: state[name] for name in self._inputs[graph]})
            steps.append({name: values.numpy() for name, values in outputs.items()})
            state |= steps[-1]
        yield steps[0]["saliency"]
        for name in ("still", "origins", "motion"):
            yield np.concatenate([step[name] for step in steps])


@dataclass(frozen=True)
class _Steps:
    """One clip, with time along the first axis. `counts` are the fixations on its picture."""

    first: tf.Tensor
    still: tf.Tensor
    cues: tf.Tensor
    rows: tf.Tensor
    columns: tf.Tensor
    counts: tf.Tensor


class DynamicsFit:
    """The NSS of fixations under a model's dynamics, given what `ClipRecorder` recorded of each clip."""

    def __init__(self, model: keras.Model, clips: Sequence[GazeClip], records: Sequence[Sequence[np.ndarray]]) -> None:
        self._dynamics = dynamics_of(model)
        self._down, self._across = picture_weights(records[0][0].shape[1])
        self._clips, step, grid = [], spec_of(model).step, (len(self._down), self._across.shape[1])
        assert step is not None
        for clip, (first, still, origins, motion) in zip(clips, records, strict=True):
            counts = np.stack([clip.counts(index * step, grid) for index in range(len(still))])
            tables = first, still[..., :1], self._dynamics.cues(still, motion), *grid_places(origins, *still.shape[1:3])
            self._clips.append([tf.constant(table) for table in (*tables, counts)])
        shapes = [tf.TensorSpec((None, *table.shape[1:])) for table in self._clips[0]]
        self._evaluate = tf.function(self._loss, input_signature=shapes, autograph=False)

    def scores(self, parameters: np.ndarray, members: Sequence[int]) -> list[float]:
        """The NSS of each of these clips. `parameters` are the layer's weights, one after another."""
        self.assign(parameters)
        return [-float(self._evaluate(*self._clips[n])[0]) for n in members]

    def fit(self, members: Sequence[int]) -> np.ndarray:
        """The best parameters for these clips, by L-BFGS."""

        def objective(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            self.assign(parameters)
            losses, gradients = zip(*(self._evaluate(*self._clips[n]) for n in members), strict=True)
            loss = np.mean(losses, dtype=float) + RIDGE * parameters @ parameters
            return loss, np.mean(gradients, axis=0, dtype=float) + 2 * RIDGE * parameters

        start = np.zeros(self._dynamics.count_params())
        start[:2] = SHARPENING
        return scipy.optimize.minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxiter": ITERATIONS}).x

    def cross_validated(self) -> np.ndarray:
        """The NSS of each clip, under parameters that were fitted to other clips."""
        numbers = np.arange(len(self._clips))
        scores = np.zeros(len(numbers))
        for fold in range(min(FOLDS, len(numbers))):
            held_out = numbers % FOLDS == fold
            scores[held_out] = self.scores(self.fit(numbers[~held_out].tolist()), numbers[held_out].tolist())
        return scores

    def assign(self, parameters: np.ndarray) -> None:
        gains, biases, (memory_logit,) = np.split(parameters, [-3, -1])
        self._dynamics.set_weights([gains.reshape(-1, 2), biases, np.array(memory_logit)])

    def _loss(self, *tables: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Minus one clip's NSS, and the gradient of that."""
        clip, dynamics = _Steps(*tables), self._dynamics
        variables = [weight.value for weight in dynamics.weights]

        def advance(previous: tf.Tensor, step: Sequence[tf.Tensor]) -> tf.Tensor:
            current, rows, columns = (table[None] for table in step)
            return dynamics.blend(current, sample(previous, rows, columns))

        with tf.GradientTape() as tape:
            tape.watch(variables)
            current = dynamics.current(clip.still, clip.cues)
            first = tf.ensure_shape(clip.first, (1, *clip.first.shape[1:]))
            later = tf.scan(advance, (current[1:], clip.rows[1:], clip.columns[1:]), first)
            maps = self._down @ tf.concat([first, later[:, 0]], axis=0)[..., 0] @ self._across
            loss = -nss(maps, clip.counts)
        return loss, tf.concat([tf.reshape(part, (-1,)) for part in tape.gradient(loss, variables)], axis=0)
