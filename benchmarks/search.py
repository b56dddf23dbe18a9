"""The 12-glimpse search against scoring AutoCam's 198 glimpses with the same model.

python -m benchmarks.search MODEL...     times, and how well each trained model's map agrees with its direct scores
python -m benchmarks.search --paper-size the times of `cvs_fusion` with Table 2's decoder and the full C3D

Times do not depend on the weights' values, so --paper-size runs on generated C3D weights.
"""

import argparse
from timeit import timeit
from unittest import mock

import numpy as np
from scipy.stats import spearmanr

import zoo
from pano360 import glimpses
from pano360.coordinates import angle_between, to_vectors
from pano360.layouts import Coverage
from pano360.segments import SEGMENT_SECONDS, Segment
from tests.support.recorded import c3d_arrays
from zoo.highlights.search import ViewSearch, view_search
from zoo.inference.predictor import LocalPredictor
from zoo.synthetic.dancer_scenes import Scene


def frames_of(scene: Scene, search: ViewSearch) -> np.ndarray:
    return np.stack(list(scene.frames(None, search.size, np.linspace(0, SEGMENT_SECONDS, search.frames))))


def times(name: str, predictor: LocalPredictor) -> None:
    search, sweep = (view_search(predictor, Coverage(), paper) for paper in (False, True))
    frames = frames_of(Scene(20_000), search)
    sweep.find(frames), search.score(frames, glimpses.DENSE_GLIMPSES[:1])
    sparse = timeit(lambda: sweep.find(frames), number=1)
    dense = timeit(lambda: search.score(frames, glimpses.DENSE_GLIMPSES), number=1)
    refined = timeit(lambda: search(Segment(0, SEGMENT_SECONDS, False, frames)), number=1)
    minute = 60 / SEGMENT_SECONDS
    print(f"{name}, seconds a segment: 12 glimpses {sparse:.2f}, 198 glimpses {dense:.2f} ({dense / sparse:.1f} times)")
    print(f"  the default search {refined:.2f}; a minute of video {sparse * minute:.0f} and {refined * minute:.0f}")


def agreement(predictor: LocalPredictor, scenes: int) -> None:
    search, sweep = (view_search(predictor, Coverage(), paper) for paper in (False, True))
    random, correlations, misses = np.random.default_rng(0), [], []
    for seed in range(20_001, 20_001 + scenes):
        scene = Scene(seed)
        frames, subject = frames_of(scene, search), to_vectors(scene.subject.yaw, scene.subject.pitch)
        windows = sweep.find(frames).everywhere
        views, scores = windows.views, windows.scores
        some = random.choice(len(views), 16, replace=False)
        correlations.append(spearmanr(scores[some], search.score(frames, views[some])).statistic)
        chosen = np.array([views[scores.argmax()], search(Segment(0, SEGMENT_SECONDS, False, frames)).best_view])
        misses.append(angle_between(to_vectors(*chosen.T[:2]), subject))
    print(f"  {scenes} generated scenes: rank correlation of window and direct scores {np.mean(correlations):.2f}")
    for label, angles in zip(("the best window", "the refined view"), np.transpose(misses), strict=True):
        print(f"  {label}: median {np.median(angles):.0f} degrees from the figure, {np.sum(angles < 20)} within 20")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", metavar="MODEL")
    parser.add_argument("--paper-size", action="store_true")
    parser.add_argument("--scenes", type=int, default=40)
    arguments = parser.parse_args()
    for name in arguments.models:
        predictor = LocalPredictor(name)
        times(name, predictor)
        if arguments.scenes:
            agreement(predictor, arguments.scenes)
    if arguments.paper_size:
        with mock.patch("zoo.models.backbones.c3d.read_arrays", return_value=c3d_arrays()):
            model = zoo.create("cvs_fusion", c3d_weights="generated")
        times("cvs_fusion with the full C3D", LocalPredictor(model))


if __name__ == "__main__":
    main()
