"""From folders of photos with fixations to a file of shipped weights."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pano360.errors import InputError
from pano360.source import Source, media_files, open_source
from pano360.support.outputs import PathLike, atomic_file, check_folder
from tfrecords.photos.builder import build_photo_gaze, build_photo_triplets
from tfrecords.photos.photo import read_photos
from zoo.models.loading import load
from zoo.training.job import train

SALIENCY_MODEL = "spherical_unet_lite"
TUNING: dict[str, Any] = {"epochs": 4, "learning_rate": 1e-3, "seed": 1, "tuned_blocks": 8}
"""Settings of the saliency model's later runs, which train the encoder's last blocks too."""
VALIDATION = 0.1
DISTILLED_VALIDATION, DISTILLED_USES = 0.03, 16


def reproduce(
    name: str, folders: Sequence[PathLike], out: PathLike | None = None, panoramas: PathLike | None = None
) -> Path:
    """Build records in the new folder `out`, train there, and return the file of weights.

    The fully distilled saliency model is best at choosing views, so it is the view scorer's gaze stream. Maps are best
    halfway to it. Without `panoramas`, the view scorer trains no stream, and takes the shipped saliency model.
    """
    folder, is_saliency = Path(out or Path("runs", name)), name == SALIENCY_MODEL
    check_folder(folder, empty=True)
    spheres = [] if panoramas is None else [open_source(file) for file in media_files(panoramas)]
    if panoramas is not None and not spheres:
        raise InputError(f"{panoramas} holds no panoramas.")
    if is_saliency:
        model = _interpolate_weights(*_saliency_runs(folders, spheres, folder))
    else:
        stream = _saliency_runs(folders, spheres, folder / "gaze")[1] if spheres else SALIENCY_MODEL
        build_photo_triplets(folders, folder / "records", VALIDATION)
        model = train(name, folder / "records", folder / "run", saliency_weights=stream)

    from zoo.models.shipping import pack

    file = folder / f"{name}.safetensors"
    pack(load(model), file)
    return file


def _saliency_runs(folders: Sequence[PathLike], spheres: Sequence[Source], out: Path) -> tuple[Path, Path]:
    """A model that has learned people's gaze, and the same after it has learned a larger model's labels."""
    photos = read_photos(folders)[0]

    from zoo.recipes.distillation import label_photos

    label_photos(photos, spheres, out / "distilled-photos")
    build_photo_gaze([out / "distilled-photos"], out / "distilled-records", DISTILLED_VALIDATION, DISTILLED_USES)
    build_photo_gaze(folders, out / "records", VALIDATION)
    first = train(SALIENCY_MODEL, out / "records", out / "run")
    # Tuning the encoder all the way suits photos better, and panoramas worse.
    human = _interpolate_weights(first, train(SALIENCY_MODEL, out / "records", out / "tuned", start=first, **TUNING))
    return human, train(SALIENCY_MODEL, out / "distilled-records", out / "distilled", start=human, **TUNING)


def _interpolate_weights(start: Path, run: Path) -> Path:
    """Weight interpolation: save in a run's folder the mean of its weights and of those that it started from."""
    model, before = load(run), load(start)
    model.set_weights([(a + b) / 2 for a, b in zip(model.get_weights(), before.get_weights(), strict=True)])
    with atomic_file(run / "interpolated.keras") as partial:
        model.save(partial)
    return run / "interpolated.keras"
