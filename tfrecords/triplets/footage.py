"""One video or photo to its records."""

import hashlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pano360 import glimpses
from pano360.errors import InputError
from pano360.layouts import Layout
from pano360.segments import SEGMENT_SECONDS, Segment, read_segments
from pano360.source import Source, open_flat, open_source
from pano360.support.hashes import content_key
from tfrecords.remote import local_file
from tfrecords.source import Record
from tfrecords.triplets import crops, schema
from tfrecords.triplets.augmentation import Augmentation, Detail

PANORAMAS = "panoramas"


@dataclass(frozen=True)
class FootageOptions:
    """How footage is sampled.

    Attributes:
        views: Random views from each segment of a panorama.
        most_segments: The most segments taken from one video, spread evenly over it; None takes all.
        paper: Keep each class's own look, and do not train on bad crops.
        layout: How the panoramas are stored, if their tags and pictures do not say.
    """

    views: int = 4
    most_segments: int | None = None
    paper: bool = False
    layout: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        for name, least in (("views", 1), ("most_segments", 1), ("seed", 0)):
            if (value := getattr(self, name)) is not None and value < least:
                raise InputError(f"{name} must be {least} or more, not {value}.")
        if self.layout is not None:
            Layout.parse(self.layout)


@dataclass(frozen=True)
class Footage:
    """A file that has been checked, with what is needed to plan the build."""

    folder: str
    name: str
    part: str
    options: FootageOptions
    detail: Detail
    segments: int
    content: str

    @classmethod
    def open(cls, folder: str, name: str, part: str, options: FootageOptions) -> Footage:
        with local_file(folder, name) as path:
            source, content = open_footage(path, part, options), content_key(path)
        width, height = source.size
        if part == PANORAMAS:
            across: float = min(width, glimpses.PANORAMA_SIZE[0])
        else:
            across = crops.crop_width(width, height) * crops.BAD_CROP_SCALES[0]
        segments = 1 if source.is_still else max(1, round(source.duration / SEGMENT_SECONDS))
        return cls(
            folder, name, part, options, Detail(across, not source.is_still, part == PANORAMAS), segments, content
        )

    @property
    def size(self) -> int:
        """About how many bytes its records take."""
        views = self.options.views if self.part == PANORAMAS else len(schema.RANKS[self.part])
        segments = min(self.segments, self.options.most_segments or self.segments)
        return segments * views * schema.VIEW_BYTES["moving" if self.detail.moving else "still"]

    def records(self, others: Sequence[Sequence[Detail]]) -> Iterator[Record]:
        """Its records, matched in look to the sources of the other classes."""
        with local_file(self.folder, self.name) as path:
            yield from self._records(open_footage(path, self.part, self.options), others)

    def _records(self, source: Source, others: Sequence[Sequence[Detail]]) -> Iterator[Record]:
        name = hashlib.sha256(f"{self.part}/{self.name}".encode(errors="surrogateescape")).digest()
        random = np.random.default_rng([self.options.seed, *name])
        for segment in self._segments(source):
            for _ in range(self.options.views if self.part == PANORAMAS else 1):
                paper = self.options.paper
                look = (
                    Augmentation.plain(self.detail, random)
                    if paper
                    else Augmentation.matched(self.detail, others, random)
                )
                frames = look.frames(segment.frames)
                if self.part == PANORAMAS:
                    clips = [look.of_sphere(frames, *_random_direction(source, look.fov, random))]
                else:
                    framed = crops.centre_crop(crops.without_bars(frames))
                    clips = [look.of_flat(framed), look.of_flat(crops.bad_crop(framed, random))]
                yield schema.record(self.name, segment.start, clips, look.quality)

    def _segments(self, source: Source) -> Iterator[Segment]:
        if self.part == PANORAMAS:
            size = min(source.size, glimpses.PANORAMA_SIZE)
        else:
            scale = min(1.0, glimpses.CLIP_SIZE[0] / self.detail.width)
            size = (round(source.size[0] * scale), round(source.size[1] * scale))
        frames, most = schema.FRAMES if self.detail.moving else 1, self.options.most_segments
        if most is None or self.segments <= most:
            yield from itertools.islice(read_segments(source, size, frames), most)
            return
        for index in range(most):
            start = (index + 0.5) * source.duration / most - SEGMENT_SECONDS / 2
            window = read_segments(source, size, frames, start=start, end=start + SEGMENT_SECONDS)
            yield max(window, key=lambda segment: segment.end - segment.start)


def open_footage(path: Path, part: str, options: FootageOptions) -> Source:
    """A file of one class. All classes are resized with one filter, so that sharpness does not give the class away."""
    source = open_source(path, options.layout) if part == PANORAMAS else open_flat(path)
    return replace(source, resizes_as_exports=False)


def _random_direction(source: Source, fov: float, random: np.random.Generator) -> tuple[float, float]:
    """A direction drawn evenly from the sphere, or from as much of it as was filmed."""
    count = 64
    pitches = np.degrees(np.arcsin(random.uniform(-1, 1, count)))
    views = np.stack([random.uniform(-180, 180, count), pitches, np.full(count, fov)], axis=1)
    return tuple(views[np.argmax(glimpses.best_filmed(views, source.coverage)), :2])
