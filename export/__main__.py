"""Export a trained model for TensorFlow Serving, as the next version in OUT/NAME."""

import os

from export.job import export_model
from pano360.support.command import Parser, run


def main() -> None:
    parser = Parser(prog="python -m export", description=__doc__)
    add = parser.add_argument
    add("model", metavar="MODEL", help="a model with shipped weights, a run folder or a .keras file")
    add("--name", help="the served name (that of the model, the run folder or the file)")
    add("--label", help="a label for this version, such as stable")
    add("--out", default="models", metavar="DIR", help="the models folder (models)")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ["CUDA_VISIBLE_DEVICES"] = "-1"  # A server on this machine may need all of the GPU's memory.
    print(f"Wrote {export_model(**vars(parser.parse_args()))}")


if __name__ == "__main__":
    run(main)
