"""Cut a highlight reel from 360-degree videos, or the best view from a panorama."""

import argparse
import math

from pano360.shapes import parse_size
from pano360.support.command import Parser, add_overwrite, positive_float, positive_int, run


def main() -> None:
    parser = Parser(prog="python -m zoo.highlight", description=__doc__, argument_default=argparse.SUPPRESS)
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="videos, panoramas or folders of them")
    add("--each", action="store_true", help="make a reel of each file, and not one of all; --out is then a folder")
    add("--model", help="a shipped model, a run folder or a .keras file; with --server, the served name")
    length = parser.add_mutually_exclusive_group().add_argument
    length("--count", type=positive_int, metavar="N", help="segments of 5 s (a quarter of the source, at most 15)")
    length("--duration", type=positive_float, metavar="S", help="the reel's length in seconds")
    length("--all", dest="everything", action="store_true", help="the whole video, reframed")
    add("--aspect", help="16:9 (the default), 9:16, 1:1, 4:3 or any other")
    add("--size", metavar="WxH", help="1920x1080 by default, or less for a small source; sets the aspect too")
    add(
        "--follow", nargs=3, metavar=("[FILE@]TIME", "YAW", "PITCH"), help="stay with whoever or whatever is there then"
    )
    add("--avoid", nargs=2, action="append", metavar=("YAW", "PITCH"), help="never show this direction")
    add("--include", action="append", metavar="[FILE@]TIME", help="put this moment in the reel")
    add("--fov", type=positive_float, metavar="DEGREES", help="the width of every shot, if not what suits its subject")
    add("--no-steady", dest="steady", action="store_false", help="keep the camera's shake")
    add("--no-level", dest="level", action="store_false", help="keep the camera's tilt")
    add("--start", type=float, metavar="S", help="look only from here")
    add("--end", type=float, metavar="S", help="look only up to here")
    add("--layout", metavar="NAME", help="how the sphere is stored, if the file does not show it")
    add("--paper", action="store_true", help="the paper's plain top N, with a fixed camera")
    add("--plan-only", action="store_true", help="write the plan and nothing else")
    add("--no-cache", dest="cache", action="store_false", help="keep no scores on disk")
    add("--server", metavar="HOST:PORT", help="score on this TF Serving server")
    add("--out", metavar="FILE.mp4", help="NAME.reel.mp4 by default; the plan and the report go beside it")
    add_overwrite(parser)
    arguments = vars(parser.parse_args())
    inputs, out, each = arguments.pop("inputs"), arguments.pop("out", None), arguments.pop("each", False)
    plan_only, overwrite = arguments.pop("plan_only", False), arguments.pop("overwrite")
    size = parse_size(arguments.pop("size")) if "size" in arguments else None
    if size is not None:
        arguments.setdefault("aspect", "{}:{}".format(*(side // math.gcd(*size) for side in size)))

    from zoo.highlights.job import make_each_reel, make_reel
    from zoo.highlights.request import ReelRequest

    make = make_each_reel if each else make_reel
    make(inputs, ReelRequest(**arguments), out, size, plan_only, overwrite)


if __name__ == "__main__":
    run(main)
