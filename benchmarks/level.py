"""How level tilted footage comes out, and whether level footage is left alone, on folders of level clips and stills.

    python -m benchmarks.level FOLDER... [--seconds 4] [--tilts 1] [--skip NAME...] [--model cvs_base]

Each file is read whole as it is. Its first seconds are then read as if the camera had been tilted by 10 to 40 degrees
to a random side, and by 160 to 180. The file's own up is taken as the truth, so its own tilt adds to the error.

    as it is      The most degrees by which the file is turned. "same" means not at all
    CPU           The CPU seconds that finding this took
    tilted        The tilt that was given, and the mean degrees from level after levelling
    upside down   The same
"""

import argparse
import dataclasses
import time
from pathlib import Path

import numpy as np

from pano360.coordinates import angle_between, rotation, to_orientation
from pano360.layouts import Layout
from pano360.source import Source, media_files, open_source
from pano360.source.tilt import UP
from zoo.inference.levelling.search import find_tilt
from zoo.inference.predictor import Predictor, open_predictor
from zoo.models.defaults import VIEW_MODEL


def tilting(degrees: float, random: np.random.Generator) -> np.ndarray:
    """A rotation that tips the up direction by so many degrees to a random side, at a random yaw."""
    return rotation(random.uniform(-180, 180), degrees) @ rotation(random.uniform(-180, 180), 0)


def degrees_left(source: Source, turn: np.ndarray, predictor: Predictor, seconds: float) -> np.ndarray:
    """From level, ten times a second, after the source has been turned and then levelled."""
    layout = source.sphere or Layout()
    if not np.array_equal(turn, np.eye(3)):
        yaw, pitch, roll = map(float, to_orientation(turn @ rotation(*layout.pose)))
        source = dataclasses.replace(source, sphere=dataclasses.replace(layout, pose=(yaw, pitch, roll)))
    tilt = find_tilt(source, predictor, end=seconds)
    times = np.arange(0, min(seconds, source.duration), 0.1)
    return angle_between(np.array([tilt.at(each) @ UP for each in times]), turn @ UP)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--seconds", type=float, default=4)
    parser.add_argument("--tilts", type=int, default=1, help="of 10 to 40 degrees, for each file")
    parser.add_argument(
        "--skip", nargs="*", default=[], metavar="NAME", help="files that are not level, with no suffix"
    )
    parser.add_argument("--model", default=VIEW_MODEL)
    given = parser.parse_args()
    with open_predictor(given.model, None) as predictor:
        for folder in given.folders:
            print(f"\n{folder.name:16} {'as it is':>8} {'CPU':>5}   tilted, upside down")
            own, left = [], []
            for path in media_files(folder):
                if path.stem in given.skip:
                    continue
                source, random = open_source(path), np.random.default_rng(list(path.name.encode()))
                started = time.process_time()
                own.append(degrees_left(source, np.eye(3), predictor, source.duration).max())
                cpu = time.process_time() - started
                angles = [*random.uniform(10, 40, given.tilts), random.uniform(160, 180)]
                turns = [tilting(angle, random) for angle in angles]
                left.append([degrees_left(source, turn, predictor, given.seconds).mean() for turn in turns])
                results = "  ".join(f"{angle:3.0f} > {rest:5.1f}" for angle, rest in zip(angles, left[-1], strict=True))
                print(f"{path.stem:16} {f'{own[-1]:.1f}' if own[-1] else 'same':>8} {cpu:5.1f}   {results}", flush=True)
            print(f"{np.count_nonzero(own)} of {len(own)} were turned as they are.")
            for name, values in {"Tilted": np.array(left)[:, :-1], "Upside down": np.array(left)[:, -1]}.items():
                print(f"{name}: mean {values.mean():.1f}, median {np.median(values):.1f}, most {values.max():.1f}")


if __name__ == "__main__":
    main()
