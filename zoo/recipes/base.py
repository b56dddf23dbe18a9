"""From photos and clips with fixations to the shipped weights of both base models.

Each step keeps its result in the output folder. Run the recipe again to go on, and delete a file to redo its step.
"""

import functools
import json
from collections.abc import Callable, Sequence
from pathlib import Path

import keras
import numpy as np

from pano360.errors import InputError
from pano360.source import Source
from pano360.support.command import log
from pano360.support.hashes import content_key
from pano360.support.outputs import PathLike, atomic_file, check_folder
from pano360.support.progress import progress
from tfrecords import splits
from tfrecords.manifest import TRAIN
from tfrecords.photos.photo import Photo, read_photos
from zoo.models import cvs_base, spherical_unet_base
from zoo.models.base_heads import AROUND, Heads, yaw_gains_of
from zoo.models.registry import create
from zoo.models.shipping import pack
from zoo.models.up_head import up_head_of
from zoo.recipes import composition, head_fitting, head_scores
from zoo.recipes.detection import detect
from zoo.recipes.dynamics import ClipRecorder, DynamicsFit
from zoo.recipes.gaze_clips import GazeClip, read_clips
from zoo.recipes.head_fitting import PhotoView
from zoo.recipes.photo_features import close_features, whole_features
from zoo.recipes.steps import claim_folder, kept_features, kept_tables, read_panoramas
from zoo.recipes.turned_panoramas import TURNS, true_ups, turned_features
from zoo.recipes.up_fitting import fit_up
from zoo.recipes.yaw_calibration import yaw_coefficients

VALIDATION = 0.1
Pairs = list[tuple[PhotoView, PhotoView]]


def reproduce(
    name: str, folders: Sequence[PathLike], out: PathLike | None, panoramas: PathLike | None, clips: PathLike | None
) -> Path:
    """Make the weights of one base model in the folder `out`, which both can share, and return their file.

    Args:
        folders: Of photos with fixations.
        panoramas: A folder of level, unlabelled ones. They show the bias to some yaws and, turned, which way is up.
        clips: The folder of clips with fixations that `spherical_unet_base` needs. See `zoo.recipes.gaze_clips`.
    """
    is_saliency, folder = name == spherical_unet_base.NAME, Path(out or Path("runs", "base"))
    if is_saliency and clips is None:
        raise InputError(f"{name} learns how motion counts from clips with fixations. Give their folder with --clips.")
    check_folder(folder)
    spheres = read_panoramas(name, panoramas)
    gaze_clips = read_clips(clips) if is_saliency and clips else []
    photos = read_photos(folders)[0]
    claim_folder(folder, [photo.stamp for photo in photos])

    training, held_out = photo_views(photos, folder)
    heads = fitted_heads(training, folder)
    scores = head_scores.scores(heads, held_out)
    model = create(name) if is_saliency else create(name, saliency_weights=None)
    heads.give_weights(model)
    if is_saliency:
        scores |= _fit_dynamics(model, gaze_clips, folder)
    else:
        scores |= _fit_composition(model, heads, training, held_out)
    coefficients = kept_tables(folder / "yaw_gains.npz", lambda: yaw_coefficients(model, spheres))
    yaw_gains_of(model).set_weights(coefficients)
    up_head_of(model).set_weights(up_weights(spheres, photos, folder))
    log.info("Held out: %s", ", ".join(f"{key} {value:.3f}" for key, value in scores.items()))
    with atomic_file(folder / f"{name}.json") as partial:
        partial.write_text(json.dumps(scores, indent=2) + "\n", encoding="utf-8")
    pack(model, folder / f"{name}.safetensors")
    return folder / f"{name}.safetensors"


def photo_views(photos: Sequence[Photo], folder: Path) -> tuple[Pairs, Pairs]:
    """The two views of each training photo, and of each held-out one."""
    boxes = kept_tables(folder / "boxes.npz", lambda: detect(photos))
    whole = kept_features(folder / "whole.npy", len(photos), lambda: whole_features(photos))
    close = kept_features(folder / "close.npy", len(photos), lambda: close_features(photos))
    pairs = head_fitting.view_pairs(photos, boxes, whole, close)
    is_training = np.equal(splits.split([("photo", (photo.content,)) for photo in photos], VALIDATION), TRAIN)
    return [pairs[n] for n in np.flatnonzero(is_training)], [pairs[n] for n in np.flatnonzero(~is_training)]


def fitted_heads(pairs: Pairs, folder: Path) -> Heads:
    """The heads for gaze, subjects and appearance, each fitted unless the folder has its weights."""
    keras.utils.set_random_seed(0)
    heads, views = Heads.create(AROUND), [view for pair in pairs for view in pair]
    features = keras.Input(views[0].features.shape)
    steps: list[tuple[str, Callable, Callable[[], None]]] = [
        ("gaze", heads.gaze, lambda: head_fitting.fit_gaze(heads.gaze, views)),
        ("subjects", heads.subjects, lambda: head_fitting.fit_subjects(heads.subjects, views)),
        ("appearance", heads.appearance, lambda: head_fitting.fit_appearance(heads, pairs)),
    ]
    for name, head, fit in steps:
        network = keras.Model(features, head(features))
        network.set_weights(kept_tables(folder / f"{name}.npz", functools.partial(_weights_after, fit, network)))
    return heads


def up_weights(spheres: Sequence[Source], photos: Sequence[Photo], folder: Path) -> list[np.ndarray]:
    """Those of the head for the up direction, which is fitted unless the folder has them."""

    def fit() -> list[np.ndarray]:
        count = TURNS * len(spheres)
        features = kept_features(folder / "turned.npy", count, lambda: turned_features(spheres, photos))
        return fit_up(features, true_ups(count)).get_weights()

    return kept_tables(folder / "up.npz", fit)


def _weights_after(fit: Callable[[], None], network: keras.Model) -> list[np.ndarray]:
    fit()
    return network.get_weights()


def _fit_composition(model: keras.Model, heads: Heads, training: Pairs, held_out: Pairs) -> dict[str, float]:
    def describe(features: keras.KerasTensor) -> keras.KerasTensor:
        return cvs_base.cell_descriptions(heads, features, AROUND)["cells"]

    views, unseen = ([view for pair in pairs for view in pair] for pairs in (training, held_out))
    scorer, unseen_cells = composition.window_scorer(model), head_fitting.predictions(describe, unseen)
    before = composition.ordered_share(scorer, unseen, unseen_cells)
    composition.fit_composition(scorer, views, head_fitting.predictions(describe, views))
    after = composition.ordered_share(scorer, unseen, unseen_cells)
    return {"pairs ordered by gaze alone": before, "pairs ordered": after}


def _fit_dynamics(model: keras.Model, clips: Sequence[GazeClip], folder: Path) -> dict[str, float]:
    recorder, records = ClipRecorder(model), []
    for clip in progress("Clips", len(clips), clips, unit="clip"):
        file = folder / "clips" / f"{content_key(clip.source.path)}.npz"
        records.append(kept_tables(file, functools.partial(recorder, clip)))
    fit, everything = DynamicsFit(model, clips, records), range(len(clips))
    scores = {"video NSS, cross-validated": float(fit.cross_validated().mean())}
    parameters = fit.fit(everything)
    log.info("Gains, biases and the memory's logit: %s", parameters.round(3))
    fit.assign(parameters)
    return scores
