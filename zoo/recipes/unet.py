"""Trains the paper's U-Net, or its planar baseline, at the paper's size on records that both share.

The records hold people's gaze on spheres tiled with photos, and the base model's maps of real panoramas, from which
a model can learn that people look near the horizon.
"""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pano360.glimpses import PANORAMA_SIZE
from pano360.source import Source
from pano360.support.hashes import content_key
from pano360.support.outputs import PathLike, check_folder
from pano360.support.progress import progress
from tfrecords import splits, store
from tfrecords.gaze import reading, schema
from tfrecords.gaze.points import Points
from tfrecords.manifest import TRAIN, Manifest, read_manifest
from tfrecords.photos.builder import build_photo_gaze
from tfrecords.photos.photo import read_photos
from tfrecords.resizing import resized
from tfrecords.source import Record, RecordSource
from zoo.gaze.job import predict_saliency
from zoo.models import spherical_unet_base
from zoo.recipes.panorama_augmentation import Labelled, PanoramaAugmentation
from zoo.recipes.steps import claim_folder, read_panoramas
from zoo.training.job import train

SETTINGS: dict[str, Any] = {"epochs": 24, "batch_size": 8, "micro_batch": 8, "halve_every": 6, "tilt": 5.0}
RECORD_SIZE = (600, 300)
"""Twice the models' grid, which is the size at which training turns a record."""
VALIDATION = 0.15
"""The share of the panoramas that is held out."""
PHOTO_USES = 6
"""About how many mosaics show each photo."""
VARIANTS = 24
"""Augmented records of each training panorama."""
RECORD_BYTES = 100_000


def reproduce(name: str, folders: Sequence[PathLike], out: PathLike | None, panoramas: PathLike | None) -> Path:
    """Train in `out/NAME`, or go on with the run there, and return the run folder. `out` also keeps the records."""
    spheres = read_panoramas(name, panoramas)
    folder = Path(out or Path("runs", "unets"))
    check_folder(folder)
    stamps = [photo.stamp for photo in read_photos(folders)[0]] + [content_key(sphere.path) for sphere in spheres]
    claim_folder(folder, stamps)
    if not (folder / "records").exists():
        build_records(folders, spheres, folder)
    return train(name, folder / "records", folder / name, resume=(folder / name).exists(), **SETTINGS)


def build_records(folders: Sequence[PathLike], spheres: Sequence[Source], folder: Path) -> Manifest:
    """Write `folder/records`. Only panoramas are held out, so that they choose the best epoch."""
    if not (folder / "mosaics").exists():
        build_photo_gaze(folders, folder / "mosaics", 0.0, PHOTO_USES)
    mosaics = read_manifest(folder / "mosaics")
    sources = []
    for number, frame in enumerate(reading.frames(mosaics)):
        records = functools.partial(_mosaic, frame)
        sources.append(RecordSource(f"mosaic-{number}", schema.STILLS, TRAIN, records, RECORD_BYTES, mosaics.identity))

    keys = [content_key(sphere.path) for sphere in spheres]
    sides = splits.split([("panorama", (key,)) for key in keys], VALIDATION)
    labelled = [_labelled(sphere) for sphere in progress("Labels", len(spheres), spheres, unit="panorama")]
    training = [pair for pair, split in zip(labelled, sides, strict=True) if split == TRAIN]
    for number, (pair, key, split) in enumerate(zip(labelled, keys, sides, strict=True)):
        name = f"panorama-{number}"
        if split == TRAIN:
            records, count = functools.partial(_variants, name, pair, training), VARIANTS
        else:
            records, count = functools.partial(_with_mirror_image, name, pair), 2
        sources.append(RecordSource(name, schema.STILLS, split, records, count * RECORD_BYTES, key))
    return store.build(folder / "records", schema.KIND, sources, {"height": RECORD_SIZE[1]})


def _mosaic(frame: schema.Frame) -> Iterator[Record]:
    yield schema.Frame.of(frame.source, 0.0, False, frame.picture(RECORD_SIZE[::-1]), frame.points).record()


def _labelled(sphere: Source) -> Labelled:
    picture = sphere.picture(size=PANORAMA_SIZE)
    return resized(picture, RECORD_SIZE), predict_saliency(picture, spherical_unet_base.NAME)


def _variants(name: str, labelled: Labelled, others: Sequence[Labelled]) -> Iterator[Record]:
    augment, random = PanoramaAugmentation(), np.random.default_rng(list(name.encode()))
    for _ in range(VARIANTS):
        yield _record(name, *augment(labelled, others, random))


def _with_mirror_image(name: str, labelled: Labelled) -> Iterator[Record]:
    picture, heat = labelled
    yield _record(name, picture, heat)
    yield _record(name, picture[:, ::-1], heat[:, ::-1])


def _record(name: str, picture: np.ndarray, heat: np.ndarray) -> Record:
    return schema.Frame.of(name, 0.0, False, picture, Points.of(), heat).record()
