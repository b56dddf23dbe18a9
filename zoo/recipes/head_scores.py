"""How well the heads of the base models do on photos that they did not learn from."""

from collections.abc import Sequence

import keras
import numpy as np

from zoo.models.base_heads import Heads
from zoo.recipes.gaze_clips import nss
from zoo.recipes.head_fitting import FINE_GRID, PhotoView, all_seen, predictions, subject_cells
from zoo.recipes.subject_labels import CELLS, CENTRES

Pairs = Sequence[tuple[PhotoView, PhotoView]]


def scores(heads: Heads, pairs: Pairs) -> dict[str, float]:
    """Each score by name. One that these photos have no labels for is left out."""
    if not pairs:
        return {}
    photos = [whole for whole, _ in pairs]
    found: dict[str, Sequence[float]] = {**_gaze(heads, photos), **_heads(heads, photos)}
    found["subjects matched"] = _matches(heads, pairs)
    return {name: float(np.mean(values)) for name, values in found.items() if len(values)}


def _gaze(heads: Heads, photos: Sequence[PhotoView]) -> dict[str, list[float]]:
    """With no bias to the centre."""
    maps = np.array(predictions(heads.density, photos))[..., 0]
    counts = [np.histogramdd(photo.fixations[:, ::-1], FINE_GRID, ((0, 1), (0, 1)))[0] for photo in photos]
    pairs = zip(maps, photos, strict=True)
    return {
        "gaze CC": [np.corrcoef(own.ravel(), photo.density.ravel())[0, 1] for own, photo in pairs],
        "gaze NSS": [float(nss(maps, np.array(counts, np.float32)))],
    }


def _heads(heads: Heads, photos: Sequence[PhotoView]) -> dict[str, list[float]]:
    """What the cell at the middle of each labelled head says of it. Errors are in cells, or relative."""

    def outputs(features: keras.KerasTensor) -> keras.KerasTensor:
        grids = heads.subject_grids(features, cell=1.0)
        return keras.ops.concatenate([grids[name] for name in ("person", "offset", "head_radius")], axis=-1)

    found: dict[str, list[float]] = {"heads found": [], "error of a head's place": [], "error of its radius": []}
    for photo, grid in zip(photos, predictions(outputs, photos), strict=True):
        for subject in photo.subjects:
            if subject.is_person and subject.is_sure and subject.centre is not None:
                column, row = np.minimum(subject.centre.astype(int), CELLS - 1)
                person, right, up, radius = grid[row, column]
                place = CENTRES[row, column] + (right, -up)
                values = person > 0.5, np.linalg.norm(place - subject.centre), abs(radius / subject.radius - 1)
                for figures, value in zip(found.values(), values, strict=True):
                    figures.append(float(value))
    return found


def _matches(heads: Heads, pairs: Pairs) -> list[bool]:
    """Whether each subject of a close crop looks most like itself, among the two or more of the whole photo."""
    kernel, bias = heads.appearance.get_weights()

    def appearance(cells: np.ndarray) -> np.ndarray:
        vectors = cells @ kernel + bias
        mean = np.mean(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), axis=0)
        return mean / np.linalg.norm(mean)

    matches = []
    for pair in pairs:
        seen = np.array([[appearance(cells) for cells in views] for views in filter(all_seen, subject_cells(pair))])
        if len(seen) > 1:
            matches.extend(np.argmax(seen[:, 1] @ seen[:, 0].T, axis=1) == np.arange(len(seen)))
    return matches
