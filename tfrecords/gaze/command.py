"""The `gaze` command."""

import argparse

from pano360.support.command import positive_float, positive_int
from tfrecords.command import add_output_arguments, report
from tfrecords.gaze.options import FORMATS, GazeOptions


def add_command(commands: argparse._SubParsersAction) -> None:
    summary = "records for the saliency models, from 360-degree footage with gaze"
    parser = commands.add_parser("gaze", help=summary, description=f"Build {summary}.")
    add, default = parser.add_argument, GazeOptions()
    add("source", metavar="SOURCE", help="a CSV of gaze points, or a dataset's folder")
    add_output_arguments(parser)
    add("--format", choices=FORMATS, help="the dataset's layout (recognised from its files)")
    add("--step", type=positive_float, default=default.step, metavar="S", help="seconds between frames (%(default)s)")
    add("--height", type=positive_int, default=default.height, metavar="N", help="most rows stored (%(default)s)")
    add("--max-frames", type=positive_int, metavar="N", help="keep at most N frames of one video")
    add("--layout", metavar="NAME", help="how the footage is stored, if that cannot be seen")
    add(
        "--frame-rate",
        type=positive_float,
        default=default.frame_rate,
        metavar="X",
        help="of the numbered pictures in sports360 (%(default)s)",
    )
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    from tfrecords.gaze.builder import build_gaze

    options = GazeOptions(
        arguments.step, arguments.height, arguments.layout, arguments.frame_rate, arguments.max_frames
    )
    manifest = build_gaze(
        arguments.source, arguments.out, arguments.format, arguments.validation, options, arguments.beam
    )
    report(manifest)
