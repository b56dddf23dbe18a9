"""Imports the Sports-360 gaze dataset: `VIDEO/0001.jpg ...` and `vinfo.pkl`."""

import functools
import math
import pickle
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from pano360.errors import InputError
from pano360.source import media_files, open_source
from pano360.support.command import log
from tfrecords.gaze.lost_tracking import lost_samples
from tfrecords.gaze.options import GazeOptions
from tfrecords.gaze.points import Points, from_shares
from tfrecords.gaze.schema import VIDEO, Frame
from tfrecords.gaze.stimulus import BYTES_A_PIXEL, Stimulus, stored_size
from tfrecords.manifest import TRAIN, VALIDATION

INDEX = "vinfo.pkl"
SPLIT_SEED, TRAINING_VIDEOS = 367643, 80

_Sample = tuple[int, Path, Points]
"""One sampled frame of a video: its number in steps, its picture and its gaze points."""


class _PlainDataUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"it asks for {module}.{name}, and only plain data is read")


def recognises(source: Path) -> bool:
    return (source / INDEX).is_file()


def stimuli(source: Path, options: GazeOptions) -> Iterator[Stimulus | str]:
    """Each video, in the authors' split if there are enough videos for it."""
    index = source / INDEX
    videos = _load(index)
    folders = {path.name for path in source.iterdir() if path.is_dir() and path.name[0] != "."}
    yield from (f"{source / name} has no gaze in {index}." for name in sorted(folders - videos.keys()))
    training = None
    if len(videos) > TRAINING_VIDEOS:
        training = random.Random(SPLIT_SEED).sample(sorted(videos), TRAINING_VIDEOS)
    for name, gaze in videos.items():
        if name not in folders:
            raise InputError(f"{index} has gaze for {name}, and {source} has no folder of that name.")
        samples = _samples(source / name, gaze, index, options)
        if not samples:
            yield f"{index} has no gaze on the frames taken from {name}."
            continue
        size = round(len(samples) * BYTES_A_PIXEL * 2 * options.height**2)
        split = None if training is None else TRAIN if name in training else VALIDATION
        frames = functools.partial(_frames, name, samples, options)
        yield Stimulus(name, samples[0][1], VIDEO, frames, len(samples), size, (index,), split)


def _load(index: Path) -> dict[str, dict[int, Any]]:
    try:
        with index.open("rb") as stream:
            data = _PlainDataUnpickler(stream, encoding="latin-1").load()
        return {str(video): {int(frame): gaze for frame, gaze in frames.items()} for video, frames in data.items()}
    except (
        pickle.UnpicklingError,
        AttributeError,
        EOFError,
        LookupError,
        OverflowError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(f"{index} is not {{video: {{frame: [(x, y), ...]}}}}: {error}.") from error


def _samples(folder: Path, gaze: dict[int, Any], index: Path, options: GazeOptions) -> list[_Sample]:
    """The picture nearest to each step, with that picture's own points, as the authors use them."""
    pictures = {int(path.stem): path for path in media_files(folder) if path.stem.isdecimal()}
    first, stride = min(pictures, default=1), options.step * options.frame_rate
    if stride < 1:
        raise InputError(f"A step of {options.step:g} s is under one frame at {options.frame_rate:g} a second.")
    steps, places_by_frame = {}, {}
    for number in sorted(gaze):
        step = round((number - first) / stride)
        if first + math.floor(step * stride + 0.5) == number:
            steps[number] = step
            places_by_frame[number] = _places(gaze[number], f"{index}, video {folder.name}, frame {number}")
    lost = lost_samples(np.concatenate([np.empty((0, 2)), *places_by_frame.values()]))
    if lost.any():
        log.warning(
            "%s, video %s: leaving out %d points at 0,0, where tracking was lost.", index, folder.name, lost.sum()
        )
    samples = []
    for number, places in places_by_frame.items():
        viewers = np.flatnonzero(places.any(axis=1)) if lost.any() else np.arange(len(places))
        if not len(viewers):
            continue
        if number not in pictures:
            raise InputError(f"{index}, video {folder.name}, frame {number}: {folder} has no picture with that number.")
        time = (number - first) / options.frame_rate
        points = Points.of(*from_shares(*places[viewers].T), time, viewers)
        samples.append((steps[number], pictures[number], points))
    return samples


def _places(gaze: Any, where: str) -> np.ndarray:
    """One frame's list of (x, y), checked, as an array (n, 2)."""
    try:
        places = np.array([(float(x), float(y)) for x, y in gaze]).reshape(-1, 2)
    except TypeError, ValueError:
        raise InputError(f"{where}: the gaze is not a list of (x, y).") from None
    inside = ((places >= 0) & (places <= 1)).all(axis=1)
    if not inside.all():
        raise InputError(f"{where}: the point {places[~inside][0].tolist()} is outside 0 to 1.")
    return places


def _frames(name: str, samples: list[_Sample], options: GazeOptions) -> Iterator[Frame]:
    last = None
    for step, path, points in samples:
        picture = open_source(path, options.layout or "equirectangular")
        image = picture.picture(size=stored_size(picture, options))
        yield Frame.of(name, float(points.time[0]), last == step - 1, image, points)
        last = step
