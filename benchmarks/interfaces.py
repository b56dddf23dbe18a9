"""The shipped models through each way of calling them, on a small and a large input, in fresh processes.

python -m benchmarks.interfaces

"Whole" is the time from starting Python to the first result, and "again" that of one more call in the same process.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import export
import zoo
from benchmarks.footage import footage, scene
from benchmarks.render import run
from benchmarks.serving import local_server
from pano360.writing import write_picture

MODELS = {"highlight": "cvs_lite", "saliency": "spherical_unet_lite"}
TWICE = """
import pathlib, sys, time
file = sys.argv[1]
{setup}
{call}
started = time.perf_counter()
{call}
pathlib.Path("again").write_text(str(time.perf_counter() - started))
"""
IN_AN_APP = """
import cv2, keras, layers, numpy as np
model = keras.models.load_model("{name}.keras")
inputs = {{x.name: np.zeros((1, *x.shape[1:])) for x in model.inputs if None not in x.shape[1:]}}
def read(size): return cv2.resize(cv2.imread(file, cv2.IMREAD_COLOR_RGB), size, interpolation=cv2.INTER_AREA)[None]
"""


def programs(address: str) -> dict[str, tuple[str, str]]:
    """The set-up and the call of each way to use a model on a picture from Python."""
    client = f"import serving; client = serving.Client('{address}', '{{}}'); data = pathlib.Path(file).read_bytes()"
    return {
        "zoo.best_view": ("import zoo", "zoo.best_view(file)"),
        "zoo.predict_saliency": ("import zoo", "zoo.predict_saliency(file)"),
        "load_model, cvs_lite": (IN_AN_APP.format(name="cvs_lite"), "model.predict_on_batch(read((352, 264))[None])"),
        "load_model, unet_lite": (
            IN_AN_APP.format(name="spherical_unet_lite"),
            "model.predict_on_batch(inputs | {'panorama': read((1024, 512))})",
        ),
        "gRPC, search_bytes": (client.format("cvs_lite"), "client.predict('search_bytes', panorama=[data])"),
        "gRPC, saliency bytes": (
            client.format("spherical_unet_lite"),
            "client.predict('serving_default_bytes', panorama=[data])",
        ),
    }


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    os.environ.update(PYTHONPATH=str(Path(__file__).parents[1]), TF_CPP_MIN_LOG_LEVEL="3")
    with tempfile.TemporaryDirectory() as name:
        folder, pictures = Path(name), {"1K picture": (1024, 512), "8K picture": (8192, 4096)}
        for label, size in pictures.items():
            write_picture(folder / f"{label}.jpg", scene(*size))
        for model in MODELS.values():
            zoo.load(model).save(folder / f"{model}.keras")
            export.export_model(model, folder / "models")
        inputs = {label: folder / f"{label}.jpg" for label in pictures}
        videos = {"10 s of 1080p": footage("1080p", 10), "60 s of 4K": footage("4k", 60)}
        print(f"{'':26}{'input':15}{'whole s':>9}{'again s':>9}{'peak MB':>9}")

        def row(title: str, label: str, *words: object) -> None:
            os.environ["ZOO360_CACHE"] = tempfile.mkdtemp(dir=folder)
            (folder / "again").write_text("0")
            seconds, memory = run([sys.executable, *map(str, words)], folder)
            again = float((folder / "again").read_text())
            print(f"{title:26}{label:15}{seconds - again:9.1f}{f'{again:.3f}' if again else '':>9}{memory:9.0f}")

        row("zoo.highlight --help", "", "-m", "zoo.highlight", "--help")
        row("import tensorflow, keras", "", "-c", "import tensorflow, keras")
        with local_server(folder / "models") as address:
            for job in MODELS:
                for label, file in (inputs | videos).items():
                    row(f"zoo.{job}", label, "-m", f"zoo.{job}", file)
                label, file = next(iter(videos.items()))
                row(f"zoo.{job} --server", label, "-m", f"zoo.{job}", file, "--server", address)
            for title, (setup, call) in programs(address).items():
                for label, file in inputs.items():
                    row(title, label, "-c", TWICE.format(setup=setup, call=call), file)


if __name__ == "__main__":
    main()
