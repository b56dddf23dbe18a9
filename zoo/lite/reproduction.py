"""From photos with fixations to a file of shipped weights."""

from collections.abc import Sequence
from pathlib import Path

from pano360.outputs import PathLike, check_folder
from tfrecords.photos.builder import build_photo_gaze, build_photo_triplets
from zoo.loading import load
from zoo.registry import lookup
from zoo.tasks import SALIENCY
from zoo.training.job import train

VALIDATION = 0.1


def reproduce(name: str, folders: Sequence[PathLike], out: PathLike | None = None) -> Path:
    """Build `records/` in `out`, train `run/` on them, and return the file of weights beside the two."""
    folder = Path(out or Path("runs", name))
    build = build_photo_gaze if lookup(name).task == SALIENCY else build_photo_triplets
    check_folder(folder, empty=True)
    build(folders, folder / "records", VALIDATION)
    run = train(name, folder / "records", folder / "run")

    from zoo.lite.shipping import pack

    file = folder / f"{name}.safetensors"
    pack(load(run), file)
    return file
