"""Epochs: progress, validation, checkpoints, early stopping and TensorBoard."""

import math
from pathlib import Path

import numpy as np
import tensorflow as tf

from pano360.errors import Error
from pano360.support.command import log
from pano360.support.progress import progress
from zoo.models.presets import Recipe
from zoo.training import checkpoint
from zoo.training.checkpoint import History
from zoo.training.devices import is_chief, naming_faults, training_modes
from zoo.training.objectives.protocol import Objective
from zoo.training.run_folder import RunFolder, write_json
from zoo.training.train_step import TrainStep


class Diverged(Error):
    """The loss or the weights stopped being numbers."""


def fit(
    objective: Objective, recipe: Recipe, run: RunFolder, strategy: tf.distribute.Strategy, tuning: bool = False
) -> History:
    """Train on from the run's last checkpoint, if it has one, saving the last and the best after each epoch.

    With `tuning`, the network is already trained, and the epochs are compared with its scores.
    """
    network, chief = objective.network, is_chief(strategy)
    synchronized = strategy.num_replicas_in_sync > 1
    with naming_faults(strategy), training_modes(network, recipe.mixed_precision, synchronized):
        train_step = TrainStep(objective, recipe, strategy)
        if before := objective.validate() if tuning else {}:
            log.info("Before fine-tuning: %s", _listed(before))
        state = [*network.variables, *train_step.optimizer.variables]
        history = checkpoint.restore(run.last, state) if run.last.exists() else []
        if history:
            log.info("Resuming after epoch %d", len(history))
        while len(history) < recipe.epochs:
            scores = _scores(history, objective.metric)
            if recipe.patience and history and len(history) - 1 - np.argmax(scores) >= recipe.patience:
                log.info("Stopping: %s has not risen in %d epochs", objective.metric, recipe.patience)
                break
            title = f"Epoch {len(history) + 1}/{recipe.epochs}"
            loss = _train_epoch(train_step, len(history), title, chief) / objective.size
            if not (math.isfinite(loss) and all(np.isfinite(v.numpy()).all() for v in network.variables)):
                raise Diverged(f"The loss is not a number in epoch {len(history) + 1}. Lower --learning-rate.")
            history.append({"loss": loss, **_agreed(objective.validate(), strategy)})
            if chief:
                log.info("%s: %s", title, _listed(history[-1]))
                if best_epoch(history, objective.metric) == len(history):
                    checkpoint.save(run.best, network.variables, history)
                checkpoint.save(run.last, state, history)
                write_json(run.history, history)
                _write_summaries(run.logs, history, recipe, objective.picture())
    if _scores(history, objective.metric).max() < before.get(objective.metric, -math.inf):
        log.warning("No epoch beat the first model's %s. Keep that model, or lower --learning-rate.", objective.metric)
    return history


def best_epoch(history: History, metric: str) -> int:
    """The epoch, counted from 1, with the highest score; the latest, if there are several."""
    return len(history) - int(np.argmax(_scores(history, metric)[::-1]))


def _listed(figures: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.4g}" for name, value in figures.items())


def _scores(history: History, metric: str) -> np.ndarray:
    # Without validation records every epoch counts as better than the one before.
    return np.nan_to_num([epoch.get(metric, index) for index, epoch in enumerate(history)], nan=-np.inf)


def _train_epoch(train_step: TrainStep, epoch: int, title: str, show: bool) -> float:
    total = 0.0
    for loss in progress(title, train_step.steps, train_step.epoch(epoch), unit="step", disable=not show):
        total += loss
        if not math.isfinite(total):
            break
    return total


def _agreed(scores: dict[str, float], strategy: tf.distribute.Strategy) -> dict[str, float]:
    """The workers' mean, so that rounding cannot make one of them stop while the others wait."""
    if strategy.cluster_resolver is None or not scores:
        return scores
    values = strategy.experimental_distribute_values_from_function(
        lambda _: tf.constant(list(scores.values()), tf.float64)
    )
    return dict(zip(scores, strategy.reduce("MEAN", values, axis=None).numpy().tolist(), strict=True))


def _write_summaries(folder: Path, history: History, recipe: Recipe, picture: np.ndarray | None) -> None:
    writer = tf.summary.create_file_writer(str(folder))
    with writer.as_default(step=len(history)):
        for name, value in {**history[-1], "learning_rate": recipe.rate(len(history) - 1)}.items():
            tf.summary.scalar(name, value)
        if picture is not None:
            tf.summary.image("examples", picture[None])
    writer.close()
