"""From a model's grids over the sphere to a short list of subjects and places."""

import functools
from collections.abc import Mapping

import cv2
import numpy as np

from pano360.coordinates import cell_areas, grid_angles, rotation, to_vectors
from zoo.highlights.following.look import Detections, Kind
from zoo.highlights.settings import PlannerSettings

GRID = (36, 72)
CELL = 360 / GRID[1]
_YAWS, _PITCHES = (np.broadcast_to(angles, GRID).ravel() for angles in grid_angles(*GRID))
_CELLS = to_vectors(_YAWS, _PITCHES)
_AREAS = cell_areas(*GRID).ravel()


def detect(grids: Mapping[str, np.ndarray], settings: PlannerSettings) -> Detections:
    """The detections in a frame. There is always at least one.

    Args:
        grids: The outputs (h, w, channels) of a model's `subjects` signature or, from any other model, `gaze` and
            `appearance` alone. Then all the detections are places.
    """
    cells = {name: _on_grid(grid) for name, grid in grids.items()}
    found: list[tuple] = []
    free = np.ones(len(_CELLS), bool)
    if "person" in cells:
        found, free = _subjects(cells, settings)
    found += _places(cells, free, settings)
    directions, kinds, radii, bodies, gaze, appearances = map(np.array, zip(*found, strict=True))
    return Detections(directions, kinds, radii, bodies, gaze, unit(appearances))


def unit(vectors: np.ndarray) -> np.ndarray:
    """Vectors (..., n) scaled to length 1. A zero vector stays so."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def angles_between(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Degrees (n, m) from each of the unit vectors (n, 3) to each of (m, 3)."""
    return np.degrees(np.arccos(np.clip(a @ b.T, -1, 1)))


def _subjects(cells: Mapping[str, np.ndarray], settings: PlannerSettings) -> tuple[list[tuple], np.ndarray]:
    """Hough voting: each cell of a subject points to its head. Also gives which cells belong to no subject."""
    chance = np.maximum(cells["person"], cells["other"])[:, 0]
    voters = np.flatnonzero(chance >= settings.least_chance)
    voting = {name: values[voters] for name, values in cells.items()}
    reach, radii = np.linalg.norm(voting["offset"], axis=1), voting["head_radius"][:, 0]
    votes = _displaced(voters, voting["offset"])
    # A cell on the head knows best where it is, and one far down the body hardly does.
    weights = chance[voters] * np.exp(-((reach / (radii + CELL)) ** 2))
    tolerance = np.maximum(radii, CELL * 0.8) + reach / 4

    found: list[tuple] = []
    unclaimed = weights > 0.1
    blurred_gaze = _blur(settings.gaze_blur) @ cells["gaze"][:, 0].astype(np.float32)
    priority = weights * voting["gaze"][:, 0]
    while unclaimed.any() and len(found) < settings.most_subjects:
        seed = np.argmax(np.where(unclaimed, priority, -1))
        misses = angles_between(votes[seed][None], votes)[0]
        shares = weights * (misses <= tolerance[seed]) * unclaimed
        mean = {name: np.average(values, axis=0, weights=shares) for name, values in voting.items()}
        direction = unit(shares @ votes)
        kind = Kind.PERSON if mean["person"] >= mean["other"] else Kind.OTHER
        members = angles_between(direction[None], votes)[0] <= tolerance + mean["head_radius"] / 2
        # The whole body tells people apart better than the head does.
        appearance = (chance[voters] * (members | (shares > 0))) @ voting["appearance"]
        if kind == Kind.PERSON:
            # A stray arm or back also votes for a head, where the model then sees none.
            around = _kernel(direction[None], settings.gaze_blur)[0]
            sureness = np.sqrt(cells["head"][around > around.max() / 2].max())
            gaze = sureness * (around @ cells["gaze"][:, 0])
        else:
            gaze = blurred_gaze[voters[members | (shares > 0)]].max()  # The eye goes to some part of a large thing.
        found.append((direction, kind, mean["head_radius"][0], mean["body_size"], gaze, appearance))
        unclaimed &= ~members & (shares == 0)
    return found, chance < settings.least_chance if found else np.ones(len(chance), bool)


def _places(cells: Mapping[str, np.ndarray], free: np.ndarray, settings: PlannerSettings) -> list[tuple]:
    """The highest peaks of the gaze that falls on free cells, with those near eye level first."""
    gaze = cells["gaze"][:, 0] * free + 1e-9
    left = (_blur(settings.gaze_blur) @ gaze.astype(np.float32)) / np.cosh(_PITCHES / settings.eye_level_spread) ** 2
    found = []
    for _ in range(settings.most_places):
        direction = _CELLS[np.argmax(left)]
        for _ in range(2):  # Mean shift finds the peak between cells.
            weights = _kernel(direction[None], settings.gaze_blur)[0] * gaze
            direction = unit(weights @ _CELLS)
        appearance = weights @ cells["appearance"]
        found.append((direction, Kind.PLACE, settings.place_radius, np.zeros(2), weights.sum(), appearance))
        left = np.where(angles_between(direction[None], _CELLS)[0] > 4 * settings.place_radius, left, -1)
    return found


def _displaced(cells: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The directions that lie so many degrees to the right of, and above, the numbered cells."""
    arcs = np.radians(np.linalg.norm(offsets, axis=1, keepdims=True))
    local = np.column_stack([np.sin(arcs) * unit(offsets), np.cos(arcs)])
    return np.einsum("nij,nj->ni", rotation(_YAWS[cells], _PITCHES[cells]), local)


def _kernel(directions: np.ndarray, deviation: float) -> np.ndarray:
    """The weights (n, cells) of a Gaussian mean around each direction."""
    weights = np.exp(np.maximum(-0.5 * (angles_between(directions, _CELLS) / deviation) ** 2, -30)) * _AREAS
    return weights / weights.sum(axis=1, keepdims=True)


@functools.lru_cache(1)
def _blur(deviation: float) -> np.ndarray:
    """`_kernel` around every cell. The cells of a row share one kernel, turned by whole columns."""
    first_column = _kernel(_CELLS[:: GRID[1]], deviation).astype(np.float32).reshape(-1, *GRID)
    turned = np.stack([np.roll(first_column, column, axis=2) for column in range(GRID[1])], axis=1)
    return turned.reshape(len(_CELLS), -1)


def _on_grid(grid: np.ndarray) -> np.ndarray:
    """A grid of any size as (cells, channels)."""
    if grid.shape[:2] != GRID:
        channels = np.moveaxis(grid.astype(np.float32), -1, 0)
        grid = np.dstack([cv2.resize(channel, GRID[::-1], interpolation=cv2.INTER_AREA) for channel in channels])
    return grid.reshape(len(_CELLS), -1).astype(float)
