"""Render a plan file as a flat video with sound. No model is needed."""

from pathlib import Path

from pano360.shapes import parse_size
from pano360.support.command import Parser, add_overwrite, run
from zoo.highlights.reel_files import render_reel


def main() -> None:
    parser = Parser(prog="python -m zoo.render", description=__doc__)
    parser.add_argument("plan", type=Path, metavar="PLAN.json", help="written by zoo.highlight, or by hand")
    parser.add_argument("--aspect", metavar="W:H", help="such as 16:9, 9:16, 1:1 or 4:3 (default: the plan's)")
    parser.add_argument("--size", metavar="WxH", help="default: up to 1920x1080, less for a small source")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="FILE.mp4", help="the video; for a still source, .jpg or .png"
    )
    add_overwrite(parser)
    arguments = parser.parse_args()
    size = None if arguments.size is None else parse_size(arguments.size)
    reel = render_reel(arguments.plan, arguments.out, arguments.aspect, size, arguments.overwrite)
    print(f"Wrote {reel}")


if __name__ == "__main__":
    run(main)
