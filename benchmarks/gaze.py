"""Any models against human gaze on panoramas, each turned by random yaws.

python -m benchmarks.gaze DIR      DIR has images/NAME.jpg and maps/NAME.png
"""

import argparse
import functools
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

import zoo
from pano360.coordinates import cell_areas, grid_angles, to_vectors
from pano360.rectilinear import sphere_to_view
from zoo.gaze.priors import equator_prior
from zoo.models.defaults import SALIENCY_MODEL, VIEW_MODEL
from zoo.models.loading import ModelLike

GRID = (128, 256)
AREAS = cell_areas(*GRID)
PITCHES = range(-60, 61, 2)


def scenes(folder: Path, turns: int, seed: int = 0) -> Iterator[list[tuple[np.ndarray, np.ndarray]]]:
    """For each scene: its RGB panorama and its gaze map on `GRID`, under each random turn."""
    random = np.random.default_rng(seed)
    for file in sorted((folder / "images").iterdir()):
        image = cv2.imread(str(file), cv2.IMREAD_COLOR_RGB)
        gaze = cv2.imread(str(folder / "maps" / f"{file.stem}.png"), cv2.IMREAD_ANYDEPTH).astype(np.float32)
        yield [(_turned(image, turn), _on_grid(_turned(gaze, turn))) for turn in random.integers(512, size=turns) / 512]


def _turned(image: np.ndarray, turn: float) -> np.ndarray:
    return np.roll(image, round(turn * image.shape[1]), axis=1)


def _on_grid(heat: np.ndarray) -> np.ndarray:
    return cv2.resize(heat, GRID[::-1], interpolation=cv2.INTER_AREA if len(heat) > GRID[0] else cv2.INTER_LINEAR)


def cc(first: np.ndarray, second: np.ndarray) -> float:
    """The correlation of two maps, weighted by area."""
    covariance = np.cov(_on_grid(first).ravel(), _on_grid(second).ravel(), aweights=AREAS.ravel())
    return float(covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1]))


def _window(yaw: float, pitch: float) -> np.ndarray:
    return AREAS * (np.abs(sphere_to_view(to_vectors(*grid_angles(*GRID)), yaw, pitch, 90, 4 / 3)).max(axis=0) <= 1)


@functools.cache
def _window_spectra() -> np.ndarray:
    return np.fft.rfft([_window(grid_angles(*GRID)[0][0, 0], pitch) for pitch in PITCHES]).conj()


def held(gaze: np.ndarray) -> np.ndarray:
    """The gaze inside the 90-degree 4:3 view at each of `PITCHES` and each column."""
    return np.fft.irfft((_window_spectra() * np.fft.rfft(gaze)).sum(axis=1))


def gaze_captured(model: ModelLike, image: np.ndarray, gaze: np.ndarray) -> float:
    """The gaze inside a view-scoring model's best 90-degree view, over that inside the best possible one."""
    view = zoo.best_view(image, model, fov=90)
    return min(1.0, float((_window(view.yaw, view.pitch) * gaze).sum() / held(gaze).max()))


def eye_level_captured(gaze: np.ndarray) -> float:
    """The same for the average view on the horizon."""
    shares = held(gaze)
    return float(shares[PITCHES.index(0)].mean() / shares.max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--saliency", nargs="*", default=[SALIENCY_MODEL], metavar="MODEL")
    parser.add_argument("--views", nargs="*", default=[VIEW_MODEL], metavar="MODEL")
    parser.add_argument("--turns", type=int, default=8)
    arguments = parser.parse_args()

    def of_map(model: str, image: np.ndarray, gaze: np.ndarray) -> list[tuple[float, float]]:
        saliency, shares = _on_grid(zoo.predict_saliency(image, model)), held(gaze)
        captured = shares.flat[held(saliency).argmax()] / shares.max()
        return [(cc(saliency, gaze), cc(equator_prior(GRID), gaze)), (captured, eye_level_captured(gaze))]

    def of_view(model: str, image: np.ndarray, gaze: np.ndarray) -> list[tuple[float, float]]:
        return [(gaze_captured(model, image, gaze), eye_level_captured(gaze))]

    jobs = [(of_map, model, ("CC", "Gaze captured by the map")) for model in arguments.saliency]
    jobs += [(of_view, model, ("Gaze captured",)) for model in arguments.views]
    print(f"{arguments.turns} turns of each scene. Baselines: the equator prior; an average eye-level view.")
    print(f"{'':50}{'model':>7}{'baseline':>10}{'gain':>8}{'its error':>11}{'scenes won':>12}")
    for figures, model, titles in jobs:
        turned = scenes(arguments.folder, arguments.turns)
        table = np.array([np.mean([figures(model, *case) for case in cases], axis=0) for cases in turned])
        for title, (own, baseline) in zip(titles, table.transpose(1, 2, 0), strict=True):
            gain = own - baseline
            error = gain.std(ddof=1) / np.sqrt(len(gain))
            numbers = f"{own.mean():7.3f}{baseline.mean():10.3f}{gain.mean():+8.3f}{error:11.3f}"
            print(f"{f'{title}, {model}':50}{numbers}{sum(gain > 0):6} of {len(gain)}", flush=True)


if __name__ == "__main__":
    main()
