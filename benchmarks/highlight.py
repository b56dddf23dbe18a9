"""`zoo.highlight --plan-only` against a bare FFmpeg decode, start-up included and nothing cached.

python -m benchmarks.highlight [NAME...] [--seconds 60] [--model MODEL] [--no-peer]
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.footage import FORMATS, footage
from benchmarks.render import run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(FORMATS)} (default: all)")
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--model", default="cvs_lite")
    parser.add_argument("--no-peer", action="store_true", help="skip the decode, as when checking memory on long files")
    arguments = parser.parse_args()
    print(f"{'':14}{'decode s':>10}{'plan s':>8}{'ratio':>7}{'peak MB':>9}{'replan s':>10}")
    for name in arguments.names or FORMATS:
        video = str(footage(name, arguments.seconds))
        with tempfile.TemporaryDirectory() as folder:
            os.environ["ZOO360_CACHE"] = folder
            bare = ["ffmpeg", "-v", "error", "-i", video, "-an", "-f", "null", "-"]
            decode = float("nan") if arguments.no_peer else run(bare, Path.cwd())[0]
            ours = [sys.executable, "-m", "zoo.highlight", video, "--model", arguments.model, "--plan-only"]
            ours += ["--out", f"{folder}/reel.mp4"]
            seconds, memory = run(ours, Path.cwd())
            again, _ = run([*ours, "--duration", "20", "--aspect", "9:16"], Path.cwd())
        print(f"{name:14}{decode:10.1f}{seconds:8.1f}{seconds / decode:7.2f}{memory:9.0f}{again:10.1f}", flush=True)


if __name__ == "__main__":
    main()
