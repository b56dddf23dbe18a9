"""From photos with fixations to a file of shipped weights."""

from collections.abc import Sequence
from pathlib import Path

from pano360.outputs import PathLike, check_folder
from tfrecords.photos.builder import build_photo_gaze, build_photo_triplets
from zoo.lite.presets import TUNING
from zoo.loading import load
from zoo.registry import lookup
from zoo.tasks import SALIENCY
from zoo.training.job import train

VALIDATION = 0.1


def reproduce(name: str, folders: Sequence[PathLike], out: PathLike | None = None) -> Path:
    """Build records in the new folder `out`, train there, and return the file of weights.

    The saliency model is the mean of two runs: one of its decoder, and one that goes on with the encoder too.
    The second alone is better on photos and worse on panoramas.
    """
    folder, is_saliency = Path(out or Path("runs", name)), lookup(name).task == SALIENCY
    check_folder(folder, empty=True)
    (build_photo_gaze if is_saliency else build_photo_triplets)(folders, folder / "records", VALIDATION)
    runs = [train(name, folder / "records", folder / "run")]
    if is_saliency:
        runs.append(train(name, folder / "records", folder / "tuned", start=runs[0], **TUNING))
    return pack_mean(runs, folder / f"{name}.safetensors")


def pack_mean(runs: Sequence[PathLike], file: Path) -> Path:
    """Write the mean of some runs' weights in the shipped format."""
    from zoo.lite.shipping import pack

    models = [load(run) for run in runs]
    arrays = zip(*(model.get_weights() for model in models), strict=True)
    models[0].set_weights([sum(versions) / len(models) for versions in arrays])
    pack(models[0], file)
    return file
