"""Tiny files of every stored format, and what the release that wrote them made of them.

In a checkout of a release, `PYTHONPATH=tests python -m support.released tests/released/VERSION` writes `VERSION.zip`.
Archives are added, and never changed.
"""

import contextlib
import shutil
import sys
import tempfile
from pathlib import Path

import keras
import numpy as np

import layers
import zoo
from pano360 import Keyframe, Plan, Shot
from tfrecords import read_manifest, store
from tfrecords.gaze import reading as gaze_reading
from tfrecords.gaze.points import Points
from tfrecords.gaze.schema import Frame
from tfrecords.source import RecordSource
from tfrecords.triplets import reading as triplet_reading
from tfrecords.triplets import schema
from tfrecords.triplets.index import ViewIndex
from zoo.training.job import train

SPLITS = ("train", "validation")
RUNS = {
    "cvs_c3d": ("triplets", {"widths": (2, 2, 2, 2), "c3d_width": 1, "k": 1}),
    "spherical_unet": ("gaze", {"size": (16, 32), "widths": (2, 2, 2, 2), "radii": (20, 40, 90, 180), "unroll": 2}),
}
SHOT = Shot(0.2, 0.8, (Keyframe(0.2, 170, 0, 90), Keyframe(0.8, -170, 5, 80)), 3.2)


def ripples(shape, seed=0):
    """Values in 0..255 that do not depend on any library's random numbers."""
    return (127.5 + 127.5 * np.sin(seed + 0.7 * np.arange(np.prod(shape)) ** 1.1)).reshape(shape).astype("float32")


def outputs(model):
    """A model's results by name, on one fixed item. Of a large result, about 200 values."""
    inputs = {x.name: ripples((1, *(n or 12 for n in x.shape[1:])), len(x.name)) for x in model.inputs}
    if (clip := inputs.get("clip_in")) is not None:
        # Detail that fades out, and one corner that moves, keep the cues away from their limits.
        clip[:, :, 12:], clip[:, :, :, 20:] = clip[:, :1, 12:], clip[:, :1, :, 20:]
        clip *= np.geomspace(1, 0.003, clip.shape[3])[:, None]
    results = model(inputs if isinstance(model.input, dict) else inputs.popitem()[1])
    return {name: np.ravel(value)[:: np.size(value) // 200 | 1] for name, value in results.items()}


def read_triplets(folder):
    manifest = read_manifest(folder, "triplets")
    views = list(triplet_reading.views(manifest))
    clips = {f"clips{n}": [triplet_reading.decode_clip(view, n).numpy() for view in views] for n in (1, 16)}
    colours = {name: np.concatenate(each).mean(axis=(1, 2)) for name, each in clips.items()}
    return colours | {"ranks": ViewIndex.of(manifest, None).ranks}


def read_gaze(folder):
    frames = list(gaze_reading.frames(read_manifest(folder, "gaze")))
    return {
        "sources": [frame.source for frame in frames],
        "times": [frame.time for frame in frames],
        "follows": [frame.follows for frame in frames],
        "viewers": np.concatenate([frame.points.viewer for frame in frames]),
        "point_times": np.concatenate([frame.points.time for frame in frames]),
        "colours": [frame.picture((16, 32)).mean(axis=(0, 1)) for frame in frames],
        "truths": [frame.truth((8, 16), 20) for frame in frames],
    }


def _write_records():
    def ramp(size, seed):
        row = np.linspace(0, 60, size[1])[:, None] + 0.7 * ripples((3,), seed)
        return np.tile(row.astype(np.uint8), (size[0], 1, 1))

    def ranked(name, part):
        frames = 16 if part == "panoramas" else 1
        seeds = len(name) + 3 * np.arange(len(schema.RANKS[part]))
        return [schema.record(name, 5.0, [[ramp((24, 32), s + n) for n in range(frames)] for s in seeds], 60)]

    def gazed(name, part):
        if part == "stills":
            return [Frame.of(name, 0.0, False, ramp((16, 32), 9), Points.of(), ripples((8, 16))).record()]
        points = [Points.of([40 * n, -170], [10, -30], 0.2 * n, ["Zoë", "p2"]) for n in range(3)]
        return [Frame.of(name, 0.2 * n, n > 0, ramp((16, 32), n), each).record() for n, each in enumerate(points)]

    for kind, parts, records, settings in (
        ("triplets", schema.RANKS, ranked, {"paper": False}),
        ("gaze", ("stills", "video"), gazed, {"step": 0.2, "height": 16}),
    ):
        named = [(f"{split}/{part}", part, split) for split in SPLITS for part in parts]
        store.build(kind, kind, [RecordSource(*each, records(*each[:2]).copy, 1, "") for each in named], settings)


def _every_layer():
    """Each custom layer, with settings other than its defaults."""
    shapes = {"grid": (9, 18, 3), "map": (9, 18, 1), "old": (9, 18, 1), "clip": (3, 32, 64, 3), "cells": (2, 2, 4)}
    inputs = {name: keras.Input(shape, name=f"{name}_in") for name, shape in shapes.items()}
    grid, heat, old, clip, cells = inputs.values()
    glimpses = layers.Glimpses(2, 4, zoom=1.5)(clip)
    frame = layers.FrameMean()(clip)
    maps = keras.layers.Dense(4)(layers.FrameMean()(glimpses))
    results = {
        "resampler": layers.ClipResampler(2, 6, 8, 1.2)(clip),
        "crown": layers.SphericalCrownConv(2, 45.0, (2, 4))(grid),
        "odd_crown": layers.SphericalCrownConv(4, 180.0, (3, 5), use_bias=False)(grid),
        "equator": layers.EquatorPrior(18.0, 0.7)(heat),
        "view_prior": layers.ViewPrior(20.0, 18.0)(cells, keras.ops.mean(grid, axis=(1, 2)) / 4),
        "change": layers.FrameChange()(clip),
        "liveliness": layers.Liveliness(8)(clip),
        "glimpses": glimpses,
        "frame": frame,
        "grid_pooling": layers.GridMaxPooling()(grid),
        "block": layers.InvertedResidual(4, 2, 3, 2, 2, hard_swish=True, wrap=True)(frame),
        "blend": layers.MapBlend(0.7, 4.0)(heat, layers.PreviousMap(0.4)(old)),
        "peak": layers.PeakNormalization()(heat),
        "position_pooling": layers.GaussianPositionPooling(0.8)(cells),
        "sharpness": layers.Sharpness(8)(frame),
        "sharpness_both_ways": layers.Sharpness(8, both_ways=True)(frame),
        "window": layers.SlidingWindow(0.8)(maps)["scores"],
        "window_prior": layers.SlidingWindow(0.8, (20.0, 18.0))(maps)["scores"],
        "spherical_pooling": layers.SphericalMaxPooling()(grid),
        "resize": layers.SphericalResize((5, 10))(grid),
    }
    model = keras.Model({x.name: x for x in inputs.values()}, results)
    model.set_weights([ripples(weight.shape, n) / 255 - 0.5 for n, weight in enumerate(model.weights)])
    metrics = [layers.auc_judd, layers.cc, layers.kl, layers.nss, layers.sim]
    model.compile("sgd", {"equator": layers.spherical_mse}, metrics={"equator": metrics})
    return model


def _write():
    _write_records()
    _every_layer().save("layers.keras")
    expected = {"triplets": read_triplets("triplets"), "gaze": read_gaze("gaze")}
    expected["layers"] = outputs(keras.models.load_model("layers.keras"))
    for name, (data, settings) in RUNS.items():
        run = train(name, data, name, preset="demo", epochs=1, batch_size=2, **settings)
        shutil.rmtree(run / "logs")
        expected[name] = outputs(zoo.load(run))
    for name, arrays in expected.items():
        np.savez(f"{name}.expected.npz", **arrays)
    Plan(Path("trip.mp4"), (SHOT,), "9:16", "equirectangular").save("reel.json", replaceable=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        with contextlib.chdir(folder):
            _write()
        shutil.make_archive(sys.argv[1], "zip", folder)
