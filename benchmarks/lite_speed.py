"""The shipped models' time beside bare MobileNetV3-small at 1024x512.

python -m benchmarks.lite_speed
"""

import time
from collections.abc import Callable
from timeit import timeit

import keras
import numpy as np
import tensorflow as tf

import zoo
from pano360.glimpses import PANORAMA_SIZE
from pano360.layouts import Coverage
from pano360.segments import Segment
from zoo.gaze.mapper import Mapper
from zoo.highlights.search import view_search
from zoo.inference.predictor import LocalPredictor
from zoo.synthetic.dancer_scenes import Scene

ROUNDS = 20


def main() -> None:
    frames = np.stack(list(Scene(0).frames(None, PANORAMA_SIZE, np.arange(3.0))))
    network = keras.applications.MobileNetV3Small(frames.shape[1:], include_top=False, weights=None)
    bare, picture = tf.function(network), tf.cast(frames[:1], tf.float32)
    jobs: dict[str, Callable[[], object]] = {"Bare MobileNetV3-small, no top": lambda: bare(picture).numpy()}
    start = time.perf_counter()
    mapper = Mapper(LocalPredictor(zoo.load("spherical_unet_lite")))
    _, memory = mapper.advance(frames[0], mapper.start())
    jobs["spherical_unet_lite, a frame of video"] = lambda: mapper.advance(frames[1], memory)
    middle = time.perf_counter()
    search, segment = view_search(LocalPredictor(zoo.load("cvs_lite")), Coverage()), Segment(0, 5, False, frames)
    previous = search(segment).best_view
    end = time.perf_counter()
    jobs["zoo.predict_saliency, a still"] = lambda: zoo.predict_saliency(frames[0])
    jobs["cvs_lite, a whole segment"] = lambda: search(segment, previous)
    # The jobs take turns, so that a busy moment slows them alike.
    times = np.median([[timeit(job, number=1) for job in jobs.values()] for _ in range(ROUNDS)], axis=0)
    print(f"{'':40}{'ms':>8}{'of bare':>9}")
    for name, taken in zip(jobs, times, strict=True):
        print(f"{name:40}{1000 * taken:8.1f}{taken / times[0]:9.2f}")
    print(f"To load and run once: spherical_unet_lite {middle - start:.1f} s, cvs_lite {end - middle:.1f} s")


if __name__ == "__main__":
    main()
