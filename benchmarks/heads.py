"""Whether `zoo.best_view` of a single frame holds the whole disc of each labelled subject, at random yaws.

python -m benchmarks.heads DIR...      each DIR has clips and tracks.csv (file,time,yaw,pitch,radius)
"""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

import numpy as np

import zoo
from pano360.coordinates import rotation, to_vectors
from pano360.glimpses import ASPECT, PANORAMA_SIZE
from pano360.rectilinear import View, sphere_to_view
from pano360.source import open_source
from zoo.models.defaults import VIEW_MODEL


def reach(view: View, yaw: float, pitch: float, radius: float, aspect: float) -> float:
    """How far out in the frame the furthest point of a disc lies: 0 is the centre, and 1 the edge."""
    rim = rotation(yaw, pitch, np.arange(0, 360, 15)) @ to_vectors(radius, 0)
    return float(np.abs(sphere_to_view(rim, view.yaw, view.pitch, view.fov, aspect)).max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--model", default=VIEW_MODEL)
    arguments = parser.parse_args()
    random, reaches = np.random.default_rng(0), defaultdict(list)
    for folder in arguments.folders:
        with (folder / "tracks.csv").open(encoding="utf-8-sig", newline="") as stream:
            rows = list(csv.DictReader(stream))
        for row in rows:
            time, yaw, pitch, radius = (float(row[name]) for name in ("time", "yaw", "pitch", "radius"))
            frame = open_source(folder / row["file"], "equirectangular").picture(time, PANORAMA_SIZE)
            columns = int(random.integers(PANORAMA_SIZE[0]))
            view = zoo.best_view(np.roll(frame, columns, axis=1), arguments.model)
            yaw += 360 * columns / PANORAMA_SIZE[0]
            reaches[row["file"]].append([reach(view, yaw, pitch, radius, aspect) for aspect in (ASPECT, 16 / 9)])
    reaches["All"] = [each for found in reaches.values() for each in found]
    print(f"{'':18}{'frames':>8}{'whole, 4:3':>12}{'whole, 16:9':>13}{'median reach, 4:3':>19}")
    for name, found in reaches.items():
        whole, median = np.sum(np.less(found, 1), axis=0), np.median(found, axis=0)[0]
        print(f"{name:18}{len(found):8}{whole[0]:12}{whole[1]:13}{median:19.2f}")


if __name__ == "__main__":
    main()
