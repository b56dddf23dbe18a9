"""Triplet records and gaze records from photos with fixations."""

import functools
import hashlib
import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from pano360.glimpses import PANORAMA_SIZE
from pano360.support.outputs import PathLike
from tfrecords import splits, store
from tfrecords.gaze import schema as gaze
from tfrecords.gaze.points import Points
from tfrecords.manifest import TRAIN, VALIDATION, Manifest
from tfrecords.photos import MOSAICS
from tfrecords.photos.framing import ranked_crops
from tfrecords.photos.mosaic import LAYOUTS, mosaic, tiles
from tfrecords.photos.photo import Photo, read_photos
from tfrecords.source import Record, RecordSource
from tfrecords.triplets import schema as triplets

GROUP_PHOTOS = 64
"""The most photos that are held in memory, and mixed, at a time."""
TILE_BYTES = 12_000
"""About what one photo takes in a stored mosaic, for estimates of size."""


def build_photo_triplets(
    folders: Sequence[PathLike],
    out: PathLike,
    validation: float = 0.15,
    uses: int = 3,
    keep_first: bool = False,
    seed: int = 0,
    beam: Sequence[str] | None = None,
) -> Manifest:
    """Write `uses` triplets of each photo: three of its crops, ranked by how well they frame its fixations."""
    store.check_output(out)
    photos, unreadable = read_photos(folders, keep_first)
    size = 3 * uses * triplets.VIEW_BYTES["still"]
    settings = {"uses": uses, "keep_first": keep_first, "seed": seed}
    sources = []
    for photo, split in zip(photos, _splits(photos, validation), strict=True):
        records = functools.partial(_triplets, photo, uses, seed)
        sources.append(RecordSource(photo.name, "ranked", split, records, size, f"{settings}{photo.stamp}"))
    return store.build(out, triplets.KIND, sources, settings, unreadable, beam)


def build_photo_gaze(
    folders: Sequence[PathLike],
    out: PathLike,
    validation: float = 0.15,
    uses: int = 24,
    keep_first: bool = False,
    seed: int = 0,
    beam: Sequence[str] | None = None,
) -> Manifest:
    """Write spheres that are tiled with the photos. Each photo is used about `uses` times, and in one split."""
    store.check_output(out)
    photos, unreadable = read_photos(folders, keep_first)
    settings = {MOSAICS: True, "height": PANORAMA_SIZE[1], "uses": uses, "keep_first": keep_first, "seed": seed}
    with_splits = zip(photos, _splits(photos, validation), strict=True)
    shuffled = sorted(with_splits, key=lambda pair: _digest(pair[0].name, seed))
    sources = []
    for split, times in ((TRAIN, uses), (VALIDATION, math.ceil(uses / 4))):
        members = [photo for photo, its_split in shuffled if its_split == split]
        count = math.ceil(len(members) / GROUP_PHOTOS)
        for index in range(count):
            name, group = f"{split}-mosaics-{index:04}", members[index::count]
            stamp = _digest(repr([settings, *(photo.stamp for photo in group)]), seed).hex()
            records = functools.partial(_mosaics, name, group, times, seed)
            sources.append(RecordSource(name, gaze.STILLS, split, records, len(group) * times * TILE_BYTES, stamp))
    return store.build(out, gaze.KIND, sources, settings, unreadable, beam)


def _splits(photos: Sequence[Photo], validation: float) -> list[str]:
    return splits.split([("photo", (photo.content,)) for photo in photos], validation)


def _digest(text: str, seed: int) -> bytes:
    return hashlib.sha256(f"{seed}/{text}".encode(errors="surrogateescape")).digest()


def _triplets(photo: Photo, uses: int, seed: int) -> Iterator[Record]:
    random = np.random.default_rng(list(_digest(photo.name, seed)))
    picture = photo.picture()
    for _ in range(uses):
        crops = ranked_crops(picture, photo.fixations, random)
        mirror = random.choice([-1, 1])
        yield triplets.record(photo.name, 0.0, [crop[None, :, ::mirror] for crop in crops], 90)


def _mosaics(name: str, photos: Sequence[Photo], uses: int, seed: int) -> Iterator[Record]:
    random = np.random.default_rng(list(_digest(name, seed)))
    loaded = [(photo.picture(), photo.fixations) for photo in photos]
    drawn = (loaded[index] for _ in itertools.count() for index in random.permutation(len(loaded)))
    left = uses * len(photos)
    while left > 0:
        layout = LAYOUTS[random.integers(len(LAYOUTS))]
        left -= len(tiles(layout))
        panorama, directions = mosaic(layout, list(itertools.islice(drawn, len(tiles(layout)))), random)
        yield gaze.Frame.of(name, 0.0, False, panorama, Points.of(*directions.T)).record()
