"""What the saliency model's memory and motion cue do on real clips, beside its maps of single frames.

python -m benchmarks.video_maps DIR      DIR as for subjects
"""

import argparse
import csv
from pathlib import Path

import numpy as np

from benchmarks.subjects import frames_of
from pano360.coordinates import angle_between, cell_areas, grid_angles, to_vectors
from zoo.gaze.mapper import Mapper
from zoo.inference.predictor import open_predictor
from zoo.models.defaults import SALIENCY_MODEL
from zoo.models.tasks import SALIENCY

NEAR = 25.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default=SALIENCY_MODEL)
    arguments = parser.parse_args()
    with (arguments.folder / "subjects.csv").open(encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.DictReader(stream))
    print(f"Shares of the map: that move from one map to the next, and that lie within {NEAR:g} degrees of the head")
    print(f"{'':18}{'moves, alone':>14}{'in video':>10}{'near, alone':>14}{'in video':>10}")
    with open_predictor(arguments.model, SALIENCY) as predictor:
        mapper = Mapper(predictor)
        for row in rows:
            memory, pairs = mapper.start(), []
            for index, frame in enumerate(frames_of(arguments.folder / row["file"])):
                saliency, memory = mapper.advance(frame, memory, carry=index % predictor.spec.refresh > 0)
                pairs.append((mapper.advance(frame, mapper.start())[0], saliency))
            mass = np.array(pairs) * cell_areas(*saliency.shape)
            mass /= mass.sum(axis=(2, 3), keepdims=True)
            head = to_vectors(float(row["yaw"]), float(row["pitch"]))
            near = angle_between(to_vectors(*grid_angles(*saliency.shape)), head) < NEAR
            moves, held = (
                np.abs(np.diff(mass, axis=0)).sum(axis=(2, 3)).mean(axis=0) / 2,
                mass[..., near].sum(2).mean(0),
            )
            print(f"{row['file']:18}{moves[0]:14.3f}{moves[1]:10.3f}{held[0]:14.3f}{held[1]:10.3f}")


if __name__ == "__main__":
    main()
