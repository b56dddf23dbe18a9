"""The `photos` command."""

import argparse

from pano360.support.command import positive_int
from tfrecords.command import add_output_arguments, report


def add_command(commands: argparse._SubParsersAction) -> None:
    summary = "records of either kind, from ordinary photos with eye fixations"
    parser = commands.add_parser("photos", help=summary, description=f"Build {summary}.")
    add = parser.add_argument
    add("kind", choices=("triplets", "gaze"), help="ranked crops, or spheres tiled with the photos")
    add("folders", nargs="+", metavar="DIR", help="photos, with a CSV of the columns file, x, y and maybe viewer")
    add_output_arguments(parser)
    add("--uses", type=positive_int, metavar="N", help="times that each photo is used (triplets: 3, gaze: 24)")
    add("--keep-first", action="store_true", help="keep each viewer's first fixation, the starting point")
    add("--seed", type=int, default=0, metavar="N")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    from tfrecords.photos.builder import build_photo_gaze, build_photo_triplets

    build = build_photo_triplets if arguments.kind == "triplets" else build_photo_gaze
    settings = {"keep_first": arguments.keep_first, "seed": arguments.seed, "beam": arguments.beam}
    if arguments.uses:
        settings["uses"] = arguments.uses
    report(build(arguments.folders, arguments.out, arguments.validation, **settings))
