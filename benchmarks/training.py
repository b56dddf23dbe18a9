"""The time of a training step, and the share of it spent waiting for input.

python -m benchmarks.training [MODEL:PRESET...] [--steps 8]
"""

import argparse
import functools
import tempfile
import time
from pathlib import Path

import tensorflow as tf

import zoo
from tfrecords import Manifest, read_manifest
from zoo.models.registry import lookup
from zoo.models.tasks import Task
from zoo.training.train_step import TrainStep
from zoo.training.trainee import build_sample, create_objective


@functools.cache
def sample(task: Task, folder: Path) -> Manifest:
    build_sample(task, folder / task.records)
    return read_manifest(folder / task.records)


def measure(name: str, preset_name: str, steps: int, folder: Path) -> None:
    entry = lookup(name).completed()
    preset, model = entry.presets[preset_name], zoo.create(name, **entry.presets[preset_name].config)
    objective = create_objective(entry, model, sample(entry.spec.task, folder), folder, **preset.options)
    train_step = TrainStep(objective, preset.recipe, tf.distribute.get_strategy())
    batches, waiting, working = iter(train_step.batches(0).repeat()), 0.0, 0.0
    for step in range(-1, steps):
        started = time.perf_counter()
        parts = [next(batches) for _ in range(train_step.parts)]
        fetched = time.perf_counter()
        train_step.step(parts)
        if step >= 0:  # The first step traces the graph.
            waiting, working = waiting + fetched - started, working + time.perf_counter() - fetched
    total = waiting + working
    print(
        f"{name:16}{preset_name:7}{preset.recipe.batch_size:6}{total / steps:10.2f}{waiting / total:10.1%}", flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", default=["cvs_fusion:demo", "cvs_fusion:paper", "spherical_unet:demo"])
    parser.add_argument("--steps", type=int, default=8)
    arguments = parser.parse_args()
    print(f"{'':23}{'batch':>6}{'step s':>10}{'waiting':>10}")
    with tempfile.TemporaryDirectory() as folder:
        for run in arguments.runs:
            measure(*run.split(":"), arguments.steps, Path(folder))


if __name__ == "__main__":
    main()
