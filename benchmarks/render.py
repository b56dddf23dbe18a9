"""`python -m zoo.render` against FFmpeg's `v360`, with a moving camera and the same encoder settings.

    python -m benchmarks.render [NAME...] [--seconds 10] [--size 1280x720] [--folder DIR]

Both are whole commands, start-up and sound included. `v360` is steered by `sendcmd`, once a frame. Ours renders the
last seconds of a minute-long file, which takes a seek, and `v360` the same pictures from its start. The last
column is how far our map strays from the exact projection along the path, in source pixels.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.footage import FOLDER, FORMATS, RATE, footage
from pano360 import Keyframe, Plan, Shot
from pano360.coordinates import to_angles, to_pixels
from pano360.layouts import Layout
from pano360.rectilinear import cell_centres, view_to_sphere
from pano360.sampling import PixelMap, view_locator
from pano360.shapes import Size, parse_size
from pano360.writing import X264_OPTIONS

PITCH, FOV = 10.0, 90.0
# A child's peak memory starts at its parent's, so a small process stands between.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run(command: list[str], folder: Path) -> tuple[float, float]:
    """Seconds taken, and peak memory in MB."""
    launch = [sys.executable, "-S", "-c", LAUNCHER, *command]
    result = subprocess.run(launch, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{result.stderr}")
    seconds, kilobytes = result.stdout.split()
    return float(seconds), int(kilobytes) / 1024


def pan(start: float, seconds: float) -> Shot:
    """A pan across the seam. It keeps its pitch, because `v360` builds its map again for each angle that changes."""
    return Shot(start, start + seconds, (Keyframe(start, 140, PITCH, FOV), Keyframe(start + seconds, -140, PITCH, FOV)))


def ours(video: Path, shot: Shot, size: Size, folder: Path) -> tuple[float, float]:
    Plan(video, (shot,), f"{size[0]}:{size[1]}").save(folder / "plan.json")
    arguments = [str(folder / "plan.json"), "--size", f"{size[0]}x{size[1]}", "--out", str(folder / "ours.mp4")]
    return run([sys.executable, "-m", "zoo.render", *arguments], Path.cwd())


def peer(video: Path, shot: Shot, size: Size, folder: Path) -> tuple[float, float]:
    views = {index / RATE: shot.view_at(index / RATE) for index in range(round(shot.end * RATE))}
    lines = [f"{max(at - 0.001, 0):.3f} v360 yaw {view.yaw};" for at, view in views.items()]
    (folder / "camera.txt").write_text("\n".join(lines))
    tall = np.degrees(2 * np.arctan(np.tan(np.radians(FOV / 2)) * size[1] / size[0]))
    view = f"v360=e:flat:pitch={PITCH}:h_fov={FOV}:v_fov={tall}:w={size[0]}:h={size[1]}:reset_rot=1"
    command = ["ffmpeg", "-v", "error", "-y", "-t", str(shot.end), "-i", str(video.resolve())]
    command += ["-vf", f"sendcmd=f=camera.txt,{view}", "-c:v", "libx264"]
    command += [part for name, value in X264_OPTIONS.items() for part in (f"-{name}", value)]
    return run([*command, "-c:a", "aac", "-ac", "2", "-b:a", "192k", "peer.mp4"], folder)


def largest_error(shot: Shot, source: Size, size: Size) -> float:
    errors, (width, height), aspect = [], source, size[0] / size[1]
    for at in np.linspace(shot.start, shot.end, 5):
        view = shot.view_at(at)
        fast = PixelMap(view_locator(Layout(), source, view, size, aspect), size)
        rays = view_to_sphere(cell_centres(size[0]), cell_centres(size[1])[:, None], view.yaw, view.pitch, FOV, aspect)
        columns, rows = to_pixels(*to_angles(rays), height, width)
        errors.append(np.hypot((fast.columns - columns + width / 2) % width - width / 2, fast.rows - rows).max())
    return float(max(errors))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(FORMATS)} (default: all)")
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--size", type=parse_size, default=(1280, 720))
    parser.add_argument("--folder", type=Path, default=FOLDER)
    arguments = parser.parse_args()
    shot, size = pan(0, arguments.seconds), arguments.size
    print(f"{'footage':12} {'zoo.render':>10} {'v360':>8} {'ratio':>6} {'memory':>8} {'error':>6}")
    for name in arguments.names or FORMATS:
        video = footage(name, 60, arguments.folder)
        with tempfile.TemporaryDirectory() as scratch:
            seconds, memory = ours(video, pan(60 - arguments.seconds, arguments.seconds), size, Path(scratch))
            theirs, _ = peer(video, shot, size, Path(scratch))
        error = largest_error(shot, (FORMATS[name].width, FORMATS[name].height), size)
        times = f"{seconds:8.2f} s {theirs:6.2f} s {theirs / seconds:5.1f}x"
        print(f"{name:12} {times} {memory:5.0f} MB {error:6.3f}", flush=True)


if __name__ == "__main__":
    main()
