"""`zoo.highlight` against a bare FFmpeg decode, start-up included and nothing cached.

python -m benchmarks.highlight [NAME...] [--clip FILE] [--seconds 60] [--model MODEL] [--no-peer]
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.footage import FORMATS, footage
from benchmarks.render import run
from zoo.models.defaults import VIEW_MODEL


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(FORMATS)} (default: all)")
    parser.add_argument("--clip", type=Path, help="real footage to enlarge, in place of the generated scene")
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--model", default=VIEW_MODEL)
    parser.add_argument("--no-peer", action="store_true", help="skip the decode, as when checking memory on long files")
    arguments = parser.parse_args()
    print(f"{'':14}{'decode s':>10}{'plan s':>8}{'ratio':>7}{'reel s':>8}{'ratio':>7}{'peak MB':>9}{'replan s':>10}")
    for name in arguments.names or FORMATS:
        video = str(footage(name, arguments.seconds, clip=arguments.clip))
        bare = ["ffmpeg", "-v", "error", "-i", video, "-an", "-f", "null", "-"]
        decode = float("nan") if arguments.no_peer else run(bare, Path.cwd())[0]
        with tempfile.TemporaryDirectory() as folder:
            ours = [sys.executable, "-m", "zoo.highlight", video, "--model", arguments.model]
            ours += ["--out", f"{folder}/reel.mp4"]
            os.environ["ZOO360_CACHE"] = f"{folder}/plan"
            plan, _ = run([*ours, "--plan-only"], Path.cwd())
            again, _ = run([*ours, "--plan-only", "--aspect", "9:16"], Path.cwd())
            os.environ["ZOO360_CACHE"] = f"{folder}/reel"
            reel, memory = run(ours, Path.cwd())
        times = "".join(f"{seconds:8.1f}{seconds / decode:7.2f}" for seconds in (plan, reel))
        print(f"{name:14}{decode:10.1f}{times}{memory:9.0f}{again:10.1f}", flush=True)


if __name__ == "__main__":
    main()
