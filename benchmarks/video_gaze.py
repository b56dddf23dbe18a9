"""The NSS of `zoo.saliency` at people's fixations on ordinary clips, each set in the middle of a grey sphere.

python -m benchmarks.video_gaze DIR [--model MODEL]      DIR as for zoo.recipes.gaze_clips
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from pano360.glimpses import PANORAMA_SIZE
from pano360.writing import write_video
from zoo.gaze.job import Request, write_saliency
from zoo.models.defaults import SALIENCY_MODEL
from zoo.recipes.gaze_clips import GazeClip, nss, picture_weights, read_clips

RATE = 5


def clip_score(clip: GazeClip, model: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        with write_video(Path(folder, "sphere.mp4"), PANORAMA_SIZE, RATE, spherical=True) as video:
            for panorama in clip.panoramas(1 / RATE):
                video.write(panorama)
        (file,) = write_saliency([Path(folder, "sphere.mp4")], Path(folder, "maps"), Request(model, overlay=False))
        with np.load(file) as saved:
            times, maps = saved["times"], saved["maps"].astype(np.float32)
    down, across = picture_weights(maps.shape[1])
    maps = down @ maps @ across
    return float(nss(maps, np.stack([clip.counts(time, maps.shape[1:]) for time in times])))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default=SALIENCY_MODEL)
    arguments, scores = parser.parse_args(), []
    for clip in read_clips(arguments.folder):
        scores.append(clip_score(clip, arguments.model))
        print(f"{clip.source.path.name:24}{scores[-1]:6.2f}", flush=True)
    print(f"{'Mean':24}{np.mean(scores):6.2f}")


if __name__ == "__main__":
    main()
