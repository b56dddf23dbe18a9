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
from tfrecords.source import Record, RecordSource
from zoo.gaze.job import predict_saliency
from zoo.models import spherical_unet_base
from zoo.recipes.steps import read_panoramas
from zoo.training.job import train

SETTINGS: dict[str, Any] = {"epochs": 24, "batch_size": 4, "halve_every": 6, "tilt": 5.0}
"""Small batches make the most updates of two hours on a CPU."""
VALIDATION, PHOTO_USES, VARIANTS = 0.15, 2, 4
RECORD_BYTES = 300_000


def reproduce(name: str, folders: Sequence[PathLike], out: PathLike | None, panoramas: PathLike | None) -> Path:
    """Train in `out/NAME`, or go on with the run there, and return the run folder. `out` also keeps the records."""
    spheres = read_panoramas(name, panoramas)
    folder = Path(out or Path("runs", "unets"))
    check_folder(folder)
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
        records = functools.partial(list, [frame.record()])
        sources.append(RecordSource(f"mosaic-{number}", schema.STILLS, TRAIN, records, RECORD_BYTES, mosaics.identity))
    keys = [content_key(sphere.path) for sphere in spheres]
    placed = zip(spheres, keys, splits.split([("panorama", (key,)) for key in keys], VALIDATION), strict=True)
    for number, (sphere, key, split) in enumerate(progress("Labels", len(spheres), placed, unit="panorama")):
        heat = predict_saliency(sphere.picture(size=PANORAMA_SIZE), spherical_unet_base.NAME)
        records = functools.partial(_variants, f"panorama-{number}", sphere, heat, VARIANTS if split == TRAIN else 2)
        sources.append(RecordSource(f"panorama-{number}", schema.STILLS, split, records, VARIANTS * RECORD_BYTES, key))
    # In a shuffled order, each shard holds both kinds.
    sources = [sources[index] for index in np.random.default_rng(0).permutation(len(sources))]
    return store.build(folder / "records", schema.KIND, sources, {"height": PANORAMA_SIZE[1]})


def _variants(name: str, sphere: Source, heat: np.ndarray, count: int) -> Iterator[Record]:
    """The panorama and its mirror image, as they are and then with other exposures and tints."""
    picture, random = sphere.picture(size=PANORAMA_SIZE), np.random.default_rng(list(name.encode()))
    for variant in range(count):
        gamma = random.lognormal(0, 0.25) * random.lognormal(0, 0.08, 3) if variant >= 2 else 1.0
        graded, step = np.rint(255 * (picture / 255) ** gamma).astype(np.uint8), -1 if variant % 2 else 1
        yield schema.Frame.of(name, 0.0, False, graded[:, ::step], Points.of(), heat[:, ::step]).record()
