"""Runs the speed benchmarks one after another. They need FFmpeg on the PATH, and a quiet machine.

python -m benchmarks [--peer-python PYTHON]

The crown convolution's benchmark runs if PYTHON, an interpreter that has torch-harmonics, is given.
"""

import argparse
import subprocess
import sys

BENCHMARKS = (
    "interfaces",
    "highlight",
    "render",
    "project",
    "model_speed",
    "search cvs_lite --paper-size --scenes 0",
    "serving",
    "records",
    "training",
    "unet_costs",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peer-python", metavar="PYTHON")
    peer = parser.parse_args().peer_python
    commands = [line.split() for line in BENCHMARKS] + ([["crown_conv", peer]] if peer else [])
    for name, *words in commands:
        print(f"\n$ python -m benchmarks.{name}", *words, flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *words], check=True)


if __name__ == "__main__":
    main()
