"""Predict where people look in panoramas and 360-degree videos: maps in NAME.npz, and a heat-map overlay."""

import argparse

from pano360.support.command import Parser, add_overwrite, positive_float, positive_int, run


def main() -> None:
    parser = Parser(prog="python -m zoo.saliency", description=__doc__, argument_default=argparse.SUPPRESS)
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="videos, pictures or folders of them")
    add("--model", help="a shipped model, a run folder or a .keras file; with --server, the served name")
    add("--rate", type=positive_float, metavar="X", help="maps a second (5)")
    add("--facing", type=float, nargs=2, metavar=("YAW", "PITCH"), help="where viewers start, if that is known")
    add("--width", type=positive_int, metavar="N", help="the overlay's greatest width (1920)")
    add("--maps-only", dest="overlay", action="store_false", help="draw no overlay")
    add("--no-level", dest="level", action="store_false", help="show the model a tilted sphere as it is")
    add("--layout", metavar="NAME", help="how the sphere is stored, if the file does not show it")
    add("--server", metavar="HOST:PORT", help="predict on this TF Serving server")
    add("--out", default="saliency", metavar="DIR", help="the folder for the results (saliency)")
    add_overwrite(parser)
    arguments = vars(parser.parse_args())
    inputs, out, overwrite = arguments.pop("inputs"), arguments.pop("out"), arguments.pop("overwrite")

    from zoo.gaze.job import Request, write_saliency

    write_saliency(inputs, out, Request(**arguments), overwrite)


if __name__ == "__main__":
    run(main)
