"""Whether `--count 5` finds five lively stretches in ten minutes that are otherwise empty, black or blurred.

python -m benchmarks.moments PANORAMAS CLIP... [--model MODEL] [--seed N]

PANORAMAS is a folder of stills with no people. Five of the 360 clips, drawn at random, are the lively stretches.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.subjects import RATE, SIZE, frames_of
from pano360.source import media_files, open_source
from pano360.writing import write_video
from zoo.highlights.inputs import Inputs
from zoo.highlights.planner import plan_reel
from zoo.highlights.request import ReelRequest
from zoo.models.defaults import VIEW_MODEL

STRETCHES, SECONDS = 60, 10
DEAD = ("empty", "empty", "empty, drifting", "empty, panning", "black", "blurred")
"""A blurred stretch is a lively clip out of focus, so it still moves."""


def stretches(
    kinds: list[str], clips: list[Path], panoramas: Path, random: np.random.Generator
) -> Iterator[np.ndarray]:
    count, stills = SECONDS * RATE, media_files(panoramas)
    chosen = [clips[index] for index in random.permutation(len(clips))[:5]]
    lively = [np.resize(frames_of(file), (count, *SIZE[::-1], 3)) for file in chosen]
    unused = list(lively)
    for kind in kinds:
        if kind == "lively":
            frames = unused.pop()
        elif kind == "blurred":
            sigma, sharp = random.uniform(3, 10), lively[random.integers(len(lively))]
            frames = [cv2.GaussianBlur(frame, (0, 0), sigma) for frame in sharp]
        elif kind == "black":
            frames = random.integers(0, 6, (2, *SIZE[::-1], 3), np.uint8)[np.arange(count) % 2]
        else:
            frames = [open_source(stills[random.integers(len(stills))], "equirectangular").picture(size=SIZE)] * count
        turn = random.integers(SIZE[0])
        speed = {"empty, drifting": 0.35, "empty, panning": 3}.get(kind, 0)
        yield from (np.roll(frame, turn + round(index * speed), axis=1) for index, frame in enumerate(frames))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("panoramas", type=Path)
    parser.add_argument("clips", nargs="+", type=Path)
    parser.add_argument("--model", default=VIEW_MODEL)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    random = np.random.default_rng(arguments.seed)
    kinds = random.permutation(["lively"] * 5 + [*np.resize(DEAD, STRETCHES - 5)]).tolist()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "long.mp4")
        with write_video(file, SIZE, RATE, spherical=True) as video:
            for frame in stretches(kinds, arguments.clips, arguments.panoramas, random):
                video.write(frame)
        outcome = plan_reel(Inputs.of(file, None), ReelRequest(arguments.model, count=5, cache=False))
    path = outcome.picks
    places = {id(pick): int((pick.segment.start + pick.segment.end) / 2 / SECONDS) for pick in path}
    picked = [int((shot.start + shot.end) / 2 / SECONDS) for shot in outcome.plan.shots]
    print(f"{'':16}{'segments':>9}{'lowest':>8}{'median':>8}{'highest':>8}{'shots':>8}")
    for kind in dict.fromkeys(["lively", *DEAD]):
        scores = [pick.score for pick in path if kinds[places[id(pick)]] == kind]
        figures = "".join(f"{value:8.2f}" for value in np.quantile(scores, (0, 0.5, 1)))
        print(f"{kind:16}{len(scores):9}{figures}{sum(kinds[place] == kind for place in picked):8}")
    print(f"Lively stretches found: {len({place for place in picked if kinds[place] == 'lively'})} of 5")


if __name__ == "__main__":
    main()
