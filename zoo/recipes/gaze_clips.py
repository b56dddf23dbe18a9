"""Ordinary clips with eye fixations, each set in the middle of a grey sphere."""

import csv
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from keras import ops

from layers.constants import Tensor
from pano360.errors import InputError
from pano360.glimpses import PANORAMA_SIZE
from pano360.segments import sample_frames
from pano360.source import Source, open_flat
from pano360.support.outputs import PathLike

SIZE = (320, 192)
"""Width and height of a clip in a panorama of `PANORAMA_SIZE`."""
GREY = 128
COLUMNS = ("time", "duration", "x", "y")


@dataclass(frozen=True)
class GazeClip:
    """`fixations` has a row for each: its time and duration in seconds, and x and y from 0 to 1."""

    source: Source
    fixations: np.ndarray

    def panoramas(self, step: float, size: tuple[int, int] = PANORAMA_SIZE[::-1]) -> np.ndarray:
        """A frame (n, *size, 3) every `step` seconds."""
        with sample_frames(self.source, SIZE, 1 / step) as samples:
            frames = np.stack([sample.image for sample in samples])
        across, down = np.subtract(PANORAMA_SIZE, SIZE) // 2
        spheres = np.pad(frames, ((0, 0), (down, down), (across, across), (0, 0)), constant_values=GREY)
        return np.stack([cv2.resize(sphere, size[::-1], interpolation=cv2.INTER_AREA) for sphere in spheres])

    def counts(self, time: float, grid: tuple[int, int]) -> np.ndarray:
        """How many viewers look at each cell of a grid on the clip's picture, at one time."""
        start, duration, x, y = self.fixations.T
        now = (start <= time) & (time < start + duration)
        return np.histogram2d(y[now], x[now], grid, ((0, 1), (0, 1)))[0].astype(np.float32)


def read_clips(folder: PathLike) -> list[GazeClip]:
    """The clips that the folder's `fixations.csv` names in its column `file`, beside those of `COLUMNS`."""
    table, rows = Path(folder, "fixations.csv"), defaultdict(list)
    try:
        with table.open(encoding="utf-8-sig", newline="") as stream:
            for row in csv.DictReader(stream):
                rows[row["file"]].append([float(row[name]) for name in COLUMNS])
    except (KeyError, OSError, TypeError, ValueError) as error:
        raise InputError(
            f"{table} must be a CSV file with the columns file, {', '.join(COLUMNS)}: {error!r}."
        ) from error
    if len(rows) < 2:
        raise InputError(f"{table} must name two clips or more, so that some can be held out.")
    return [GazeClip(open_flat(Path(folder, name)), np.array(rows[name])) for name in sorted(rows)]


def picture_weights(rows: int) -> tuple[np.ndarray, np.ndarray]:
    """`down @ map @ across` takes a sphere's map with so many rows to the clip's picture, at half its size.

    The two matrices interpolate bilinearly. They also weigh by a Gaussian of x, for the bias to a screen's centre
    that a sphere lacks.
    """
    matrices = []
    for pixels, whole, cells in zip(SIZE, PANORAMA_SIZE, (2 * rows, rows), strict=True):
        places = (np.arange(1, pixels, 2) + (whole - pixels) / 2) * cells / whole
        matrices.append(np.maximum(1 - np.abs(places[:, None] - np.arange(cells) - 0.5), 0))
    across, down = matrices
    centring = np.exp(-0.5 * (np.linspace(-0.5, 0.5, len(across)) / 0.25) ** 2)
    return down.astype(np.float32), (across.T * centring).astype(np.float32)


def nss(maps: Tensor, counts: Tensor) -> Tensor:
    """Normalised scanpath saliency on flat frames (n, h, w): the standardised map's mean at the fixations of each.

    Frames with no fixation are left out of the mean over frames.
    """
    centred = maps - ops.mean(maps, axis=(1, 2), keepdims=True)
    deviations, totals = ops.sqrt(ops.mean(centred * centred, axis=(1, 2))), ops.sum(counts, axis=(1, 2))
    scores = ops.sum(centred * counts, axis=(1, 2)) / deviations / ops.maximum(totals, 1)
    return ops.sum(scores) / ops.sum(ops.minimum(totals, 1))
