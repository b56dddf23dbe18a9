"""Export a trained model: for TensorFlow Serving, as the next version in OUT/NAME, or as one file for Keras."""

import os

from export.job import export_model
from export.keras_file import export_keras
from pano360.support.command import Parser, run

FORMAT_OF_OPTION = {"name": "savedmodel", "label": "savedmodel", "overwrite": "keras"}


def main() -> None:
    parser = Parser(prog="python -m export", description=__doc__)
    add = parser.add_argument
    add("model", metavar="MODEL", help="a model with shipped weights, a run folder or a .keras file")
    add("--format", choices=("savedmodel", "keras"), default="savedmodel", help="for a server or an app (savedmodel)")
    add("--out", metavar="PATH", help="the models folder (models), or the Keras file (NAME.keras)")
    add("--name", help="the served name (that of the model, the run folder or the file)")
    add("--label", help="a label for this version, such as stable")
    add("--overwrite", action="store_true", default=None, help="let the Keras file replace any file")
    options = {name: value for name, value in vars(parser.parse_args()).items() if value is not None}
    chosen = options.pop("format")
    for name in options:
        if FORMAT_OF_OPTION.get(name, chosen) != chosen:
            parser.error(f"--{name} is only for --format {FORMAT_OF_OPTION[name]}")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ["CUDA_VISIBLE_DEVICES"] = "-1"  # A server on this machine may need all of the GPU's memory.
    written = export_keras(**options) if chosen == "keras" else export_model(**options)
    print(f"Wrote {written}")


if __name__ == "__main__":
    run(main)
