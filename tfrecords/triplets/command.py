"""The `triplets` command."""

import argparse

from pano360.support.command import positive_int
from tfrecords.command import add_output_arguments, report


def add_command(commands: argparse._SubParsersAction) -> None:
    summary = "records for the view-scoring models, from folders of videos or photos"
    parser = commands.add_parser("triplets", help=summary, description=f"Build {summary}.")
    add = parser.add_argument
    add("--professional", required=True, metavar="DIR", help="well framed ordinary footage")
    add("--casual", metavar="DIR", help="amateur ordinary footage; without it, training is pairwise")
    add("--panoramas", required=True, metavar="DIR", help="360-degree footage, whose random views rank lowest")
    add_output_arguments(parser)
    add("--views", type=positive_int, default=4, metavar="N", help="random views of each 360 segment (4)")
    add("--max-segments", type=positive_int, metavar="N", help="take at most N segments from one video")
    add("--layout", metavar="NAME", help="how the 360 footage is stored, if that cannot be seen")
    add("--paper", action="store_true", help="the paper's recipe alone: no matched look, no bad crops")
    add("--seed", type=int, default=0, metavar="N")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    from tfrecords.triplets.builder import build_triplets
    from tfrecords.triplets.footage import FootageOptions

    a = arguments
    options = FootageOptions(a.views, a.max_segments, a.paper, a.layout, a.seed)
    report(build_triplets(a.professional, a.panoramas, a.out, a.casual, a.validation, options, a.beam))
