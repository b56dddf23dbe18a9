"""The shipped models' processor time for one frame, beside that of their bare backbone on the same sphere.

python -m benchmarks.model_speed [base] [lite]
"""

import argparse
import time
from collections.abc import Callable
from timeit import timeit

import keras
import numpy as np
import tensorflow as tf

import layers
from pano360.glimpses import PANORAMA_SIZE
from pano360.layouts import Coverage
from pano360.segments import Segment
from zoo.gaze.mapper import Mapper
from zoo.highlights.search import view_search
from zoo.inference.predictor import LocalPredictor
from zoo.models.backbones import dinov2
from zoo.models.base_heads import AROUND
from zoo.synthetic.dancer_scenes import Scene

Job = Callable[[], object]


def bare_backbone(family: str, picture: tf.Tensor) -> Job:
    if family == "lite":
        network, inputs = (
            keras.applications.MobileNetV3Small(picture.shape[1:], include_top=False, weights=None),
            picture,
        )
    else:
        network, inputs = dinov2.dinov2(), list(layers.SphericalPatches(AROUND, dinov2.OVERLAP, dinov2.PATCH)(picture))
    function = tf.function(network)
    return lambda: function(inputs).numpy()


def jobs_of(family: str) -> dict[str, Job]:
    frames = np.stack(list(Scene(0).frames(None, PANORAMA_SIZE, np.arange(3.0))))
    unet, cvs = LocalPredictor(f"spherical_unet_{family}"), LocalPredictor(f"cvs_{family}")
    mapper, search = Mapper(unet), view_search(cvs, Coverage())
    _, memory = mapper.advance(frames[0], mapper.start())
    jobs: dict[str, Job] = {
        "The bare backbone": bare_backbone(family, tf.cast(frames[:1], tf.float32)),
        f"{unet.name}, a still": lambda: unet.predict("serving_default", panorama=frames[:1]),
        f"{unet.name}, a frame of video": lambda: mapper.advance(frames[1], memory),
        f"{cvs.name}, a whole segment": lambda: search(Segment(0, 5, False, frames)),
    }
    if unet.spec.refresh > 1:
        jobs[f"{unet.name}, a carried frame"] = lambda: mapper.advance(frames[1], memory, carry=True)
    if "subjects" in cvs.signatures:
        jobs[f"{cvs.name}, subjects"] = lambda: cvs.predict("subjects", panorama=frames[:1])
    return jobs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=["base", "lite"])
    parser.add_argument("--rounds", type=int, default=10)
    arguments = parser.parse_args()
    print(f"{'':44}{'CPU ms':>8}{'of bare':>9}")
    for family in arguments.families:
        jobs = jobs_of(family)
        # The jobs take turns, so that a busy moment slows them alike. The first round traces them.
        rounds = range(1 + arguments.rounds)
        times = [[timeit(job, timer=time.process_time, number=1) for job in jobs.values()] for _ in rounds]
        medians = np.median(times[1:], axis=0)
        for name, taken in zip(jobs, medians, strict=True):
            print(f"{name:44}{1000 * taken:8.1f}{taken / medians[0]:9.2f}")


if __name__ == "__main__":
    main()
