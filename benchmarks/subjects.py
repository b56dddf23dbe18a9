"""Whether the default reel keeps each performer's head in its 16:9 frame, wherever the clip is turned.

python -m benchmarks.subjects DIR [--sheet FILE.png]      DIR has the clips and subjects.csv (file,time,yaw,pitch)
"""

import argparse
import csv
import tempfile
from pathlib import Path

import numpy as np

import zoo
from benchmarks.heads import reach
from pano360.plan import Plan
from pano360.projection import project
from pano360.rectilinear import View
from pano360.segments import sample_frames
from pano360.source import media_files, open_source
from pano360.writing import write_picture, write_video
from zoo.models.defaults import VIEW_MODEL

SIZE = (1024, 512)
RATE = 5
HEAD_YAWS = (0, 45, 100, 180, -178, -63)
"""Where the head is put. 45 is where two glimpses meet, and 180 is the seam."""
HEAD_RADIUS = 5.0
TILE = (384, 216)


def frames_of(clip: Path) -> np.ndarray:
    with sample_frames(open_source(clip, "equirectangular"), SIZE, RATE) as samples:
        return np.stack([sample.image for sample in samples])


def plan_of(frames: np.ndarray, turn: float, model: str) -> Plan:
    """The plan that keeps every segment of the frames, moved `turn` degrees to the right."""
    with tempfile.TemporaryDirectory() as folder:
        with write_video(Path(folder, "turned.mp4"), SIZE, RATE, spherical=True) as video:
            for frame in frames:
                video.write(np.roll(frame, round(turn / 360 * SIZE[0]), axis=1))
        return zoo.find_highlights(Path(folder, "turned.mp4"), model, everything=True)


def view_at(plan: Plan, time: float) -> View:
    return next(shot for shot in plan.shots if time < shot.end).view_at(time)


def sheet(folder: Path, model: str) -> np.ndarray:
    """Two moments of every clip, each at a random turn."""
    tiles, random = [], np.random.default_rng(0)
    for clip in media_files(folder):
        frames, turn = frames_of(clip), random.uniform(-180, 180)
        plan = plan_of(frames, turn, model)
        for index in (len(frames) // 4, 3 * len(frames) // 4):
            view = view_at(plan, index / RATE)
            tiles.append(project(frames[index], view.yaw - turn, view.pitch, view.fov, TILE))
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % 4)
    return np.vstack([np.hstack(tiles[first : first + 4]) for first in range(0, len(tiles), 4)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default=VIEW_MODEL)
    parser.add_argument("--sheet", type=Path, help="also draw every clip's shots")
    arguments = parser.parse_args()
    print("Where the head ends in the frame (under 1 is wholly inside), with the head at each yaw")
    print(f"{'':18}" + "".join(f"{yaw:8}" for yaw in HEAD_YAWS))
    with (arguments.folder / "subjects.csv").open(encoding="utf-8-sig", newline="") as stream:
        for row in csv.DictReader(stream):
            frames, reaches = frames_of(arguments.folder / row["file"]), []
            for yaw in HEAD_YAWS:
                view = view_at(plan_of(frames, yaw - float(row["yaw"]), arguments.model), float(row["time"]))
                reaches.append(reach(view, yaw, float(row["pitch"]), HEAD_RADIUS, 16 / 9))
            print(f"{row['file']:18}" + "".join(f"{value:8.2f}" for value in reaches), flush=True)
    if arguments.sheet:
        write_picture(arguments.sheet, sheet(arguments.folder, arguments.model))


if __name__ == "__main__":
    main()
