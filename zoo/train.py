"""Train a model on records or, as a demonstration, on a small generated sample."""

import argparse

from pano360.support.command import Parser, positive_float, positive_int, run
from zoo.models.registry import call_signature, model_names
from zoo.training.job import train


def setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    if name in call_signature(train).parameters:
        raise argparse.ArgumentTypeError(f"{name} is not a setting of a preset")
    return name.replace("-", "_"), value


def main() -> None:
    parser = Parser(prog="python -m zoo.train", description=__doc__, argument_default=argparse.SUPPRESS)
    add = parser.add_argument
    add("--model", required=True, metavar="NAME", help=f"{', '.join(model_names())}; or package.module:function")
    add("--data", metavar="DIR", help="records made by python -m tfrecords")
    add("--out", metavar="DIR", help="the run folder (runs/NAME)")
    add("--preset", metavar="paper|demo", help="paper with --data, and demo without")
    add("--epochs", type=positive_int, metavar="N")
    add("--batch-size", type=positive_int, metavar="N", help="over all devices")
    add("--learning-rate", type=positive_float, metavar="X")
    add("--patience", type=positive_int, metavar="N", help="stop after N epochs with no better score")
    add("--seed", type=int, metavar="N")
    add("--mixed-precision", action="store_true", help="float16 on a GPU, bfloat16 on a CPU")
    add("--set", type=setting, action="append", metavar="NAME=VALUE", help="any other setting of the preset")
    add("--c3d-weights", metavar="FILE", help="a C3D checkpoint in mmaction2's layout")
    add("--backbone-weights", metavar="DIR", help="a folder with the backbone's model.safetensors")
    add("--from", dest="start", metavar="MODEL", help="fine-tune this trained model")
    add("--cache", metavar="DIR", help="keep frozen features here, for later runs")
    add("--resume", action="store_true", help="go on from the run's last checkpoint")
    arguments = vars(parser.parse_args())
    train(**{**dict(arguments.pop("set", [])), **arguments})


if __name__ == "__main__":
    run(main)
