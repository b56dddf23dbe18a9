"""What the paper's spherical U-Net costs: time to build, file sizes, a frame, and a training step's memory.

python -m benchmarks.unet_costs
"""

import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import tensorflow as tf

import zoo
from benchmarks.crown_shapes import seconds
from export import export_model
from tfrecords.manifest import read_manifest
from zoo.inference.predictor import LocalPredictor
from zoo.models.registry import lookup
from zoo.synthetic.gaze_records import build_records
from zoo.training.objectives.gaze import create
from zoo.training.train_step import TrainStep

NAME = "spherical_unet"


def main() -> None:
    def show(what: str, figure: str) -> None:
        print(f"| {what} | {figure} |", flush=True)

    print(f"| {NAME} at 150x300 | |\n|---|---|")
    start = time.perf_counter()
    model = zoo.create(NAME)
    show("Build", f"{time.perf_counter() - start:.1f} s")
    show("Parameters", f"{model.count_params():,}")
    predictor, panorama = LocalPredictor(model), np.zeros((1, 150, 300, 3), np.uint8)
    show("A frame", f"{1e3 * seconds(lambda: predictor.predict('serving_default', panorama=panorama)):.0f} ms")

    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        model.save(folder / "model.keras")
        show("model.keras", f"{(folder / 'model.keras').stat().st_size / 1e6:.1f} MB")
        version = export_model(folder / "model.keras", out=folder / "models")
        show("SavedModel", f"{sum(file.stat().st_size for file in version.rglob('*')) / 1e6:.1f} MB")

        preset = lookup(NAME).presets["paper"]
        build_records(folder / "records", train=16, validation=0)
        objective = create(model, read_manifest(folder / "records"), folder, **preset.options)
        start = time.perf_counter()
        next(TrainStep(objective, preset.recipe, tf.distribute.get_strategy()).epoch(0))
        what = f"A training step of {preset.recipe.batch_size} runs of {preset.options['unroll']} frames"
        show(what, f"{time.perf_counter() - start:.0f} s")
        show("Peak memory of the process", f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.1f} GB")


if __name__ == "__main__":
    main()
