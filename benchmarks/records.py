"""How building and reading triplet records grows with the footage, and what an hour of footage costs.

python -m benchmarks.records [--files 2]

Each class gets FILES videos of 10 s and then ten times as many: 1920x1080 H.264 at 30 frames a second.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.footage import LOOP_SECONDS, footage
from benchmarks.render import run

READ = """
import sys
from tfrecords import read_manifest
from tfrecords.triplets.reading import decode_clip, views
views(read_manifest(sys.argv[1])).map(lambda view: decode_clip(view, 16)).reduce(0, lambda count, _: count + 1)
"""
START = "import tensorflow, tfrecords.triplets.builder"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--files", type=int, default=2)
    files, sphere = parser.parse_args().files, footage("1080p", LOOP_SECONDS)
    with tempfile.TemporaryDirectory() as name:
        flat = Path(name, "flat.mp4")
        view = ["-vf", "v360=e:flat:h_fov=90:v_fov=59:w=1920:h=1080", "-an", "-preset", "veryfast", "-b:v", "10M"]
        subprocess.run(["ffmpeg", "-v", "error", "-i", sphere, *view, flat], check=True)
        start_up = min(run([sys.executable, "-c", START], Path.cwd())[0] for _ in range(2))
        print(f"Times leave out {start_up:.1f} s of imports.")
        print(f"{'footage s':>10}{'build s':>9}{'MB':>6}{'read s':>8}{'MB':>6}{'min/hour':>10}{'GB/hour':>9}")
        for count in (files, 10 * files):
            root, flags = Path(name, str(count)), []
            for part, video in {"professional": flat, "casual": flat, "panoramas": sphere}.items():
                (root / part).mkdir(parents=True)
                flags.append(f"--{part}={root / part}")
                for index in range(count):
                    (root / part / f"{index}.mp4").symlink_to(video)
            out, seconds = root / "records", 3 * count * LOOP_SECONDS
            command = [sys.executable, "-m", "tfrecords", "triplets", *flags, "--validation=0", f"--out={out}"]
            build, build_memory = run(command, Path.cwd())
            read, read_memory = run([sys.executable, "-c", READ, str(out)], Path.cwd())
            build, read, size = build - start_up, read - start_up, sum(file.stat().st_size for file in out.iterdir())
            print(
                f"{seconds:10}{build:9.1f}{build_memory:6.0f}{read:8.1f}{read_memory:6.0f}"
                f"{60 * build / seconds:10.1f}{3600 * size / seconds / 1e9:9.2f}"
            )


if __name__ == "__main__":
    main()
