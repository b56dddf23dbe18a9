"""Pictures of gaze records, for a contact sheet."""

import itertools

import numpy as np

from pano360.rendering.overlay import overlay
from tfrecords.gaze.reading import parse
from tfrecords.manifest import Manifest
from tfrecords.reading import records

GRID = (160, 320)


def pictures(manifest: Manifest, count: int) -> list[np.ndarray]:
    """Up to `count` frames from all over the records, as RGB uint8, with their true maps laid over them."""
    stride = min(max(1, manifest.count() // count), 101)
    chosen = itertools.islice(records(manifest, seed=0).as_numpy_iterator(), 0, stride * count, stride)
    return [overlay(frame.picture(GRID), frame.truth(GRID)) for frame in map(parse, chosen)]
