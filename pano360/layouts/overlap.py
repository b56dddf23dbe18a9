"""Comparing what two back-to-back fisheye lenses show in the ring that both of them see.

The ring is unrolled into a strip, with the azimuth around the lenses' axis across it and the angle from the seam down
it. Two lenses that are described rightly give the same strip, but for parallax, which moves near things down it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from pano360.layouts.fisheyes import Circle, Fisheyes
from pano360.layouts.halves import BACK, FRONT

FOV_RANGE = (182.0, 230.0)
"""The fields of view that are searched, in degrees."""

_SECTORS = 24
_WIDEST_STRIP = 14.0
"""Degrees of the overlap that are matched. Further from the seam, real lenses are no longer equidistant."""
_DETAIL_DEGREES = 3.0
"""What changes more slowly than this along the ring is lighting, and is not compared."""
_NOISE = 1.0
"""Grey levels of contrast that compression alone can make."""


@dataclass(frozen=True)
class Matches:
    """Places where the two lenses show the same thing: the best that was found in each sector that has detail.

    Attributes:
        front, back: Shares (2, n) across and down the picture.
        correlations: (n,) How alike the two lenses are there, up to 1.
        is_distinct: (n,) Whether they are far less alike a few degrees along the seam.
        sharpness: (n, 2, 2) Scales an error along and across the seam by how well the detail there would show it.
            An edge fixes a match in one direction only.
        sectors: (n,) Which part of the ring each lies in.
    """

    front: np.ndarray
    back: np.ndarray
    correlations: np.ndarray
    is_distinct: np.ndarray
    sharpness: np.ndarray
    sectors: np.ndarray

    def errors(self, lenses: Fisheyes) -> np.ndarray:
        """Degrees (n, 2) by which these lenses miss each match, along the seam and across it."""
        front = _strip_angles(lenses.unproject(FRONT, *self.front))
        back = _strip_angles(lenses.unproject(BACK, *self.back))
        return ((back - front + 180) % 360 - 180).T

    def misses(self, lenses: Fisheyes) -> tuple[np.ndarray, np.ndarray]:
        """The `errors` as far as they show, in two parts: what parallax cannot explain, and what it can."""
        shown = np.einsum("nij,nj->ni", self.sharpness, self.errors(lenses))
        nearer = self.sharpness[:, :, 1]
        degrees = np.maximum((shown * nearer).sum(axis=1) / ((nearer**2).sum(axis=1) + 1e-9), 0)
        parallax = nearer * degrees[:, None]
        return shown - parallax, parallax


def proposals(pictures: Sequence[np.ndarray], circles: tuple[Circle, ...]) -> list[tuple[Fisheyes, float]]:
    """Fields of view and rolls of the back lens at which the rings of grey frames are alike, each with a score.

    In strips that end at the circles' rims, both are plain shifts, so one cross-correlation tries them all.
    """
    widest = FOV_RANGE[1]
    lenses = Fisheyes(2, widest, circles)
    rows = round(widest - 180)  # A pixel of these strips is a degree.
    (front, front_seen), (back, back_seen) = (_strips(pictures, lenses, half, 1.0, rows) for half in (FRONT, BACK))
    front, back = _evened(front), _evened(back)

    def slide(behind: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        spectra = np.fft.rfft2(behind, (2 * rows, 360)) * np.fft.rfft2(ahead, (2 * rows, 360)).conj()
        return np.fft.irfft2(spectra.reshape(-1, *spectra.shape[-2:]).mean(axis=0))[:rows]

    energies = slide((back**2).mean(axis=0), front_seen) * slide(back_seen, (front**2).mean(axis=0))
    correlations = np.clip(slide(back, front) / np.sqrt(np.maximum(energies, 0) + 1), -0.99, 0.99)
    # Fisher's transform, over its standard error, makes chance matches equally high in wide overlaps and narrow ones.
    scores = np.arctanh(correlations) * np.sqrt(np.maximum(slide(back_seen, front_seen), 0))
    # A narrower lens shows the seam nearer to its rim, and so each thing further towards the other lens's side.
    fovs = 180 * widest / (180 + np.arange(rows))
    rolls = (180.0 - np.arange(360)) % 360 - 180
    # Sensors are mounted square to the camera's body, give or take a little.
    scores[:, np.abs((rolls + 45) % 90 - 45) > 6] *= 0.6
    scores[fovs < FOV_RANGE[0]] = -np.inf

    found = []
    for _ in range(3):
        row, column = np.unravel_index(scores.argmax(), scores.shape)
        proposal = replace(lenses, fov=float(fovs[row]), back=(0.0, 0.0, float(rolls[column])))
        found.append((proposal, float(scores[row, column])))
        scores[max(row - 4, 0) : row + 5, np.arange(column - 4, column + 5) % 360] = -np.inf
    return found


def find_matches(pictures: Sequence[np.ndarray], lenses: Fisheyes, step: float, reach: float) -> Matches:
    """Match each sector of the ring in each grey frame.

    Args:
        step: About how many degrees a pixel of the strips spans.
        reach: Degrees to search in each direction from where `lenses` put a match.
    """
    sector_width = max(2, round(360 / _SECTORS / step))
    step = 360 / _SECTORS / sector_width
    margin = max(2, round(reach / step))
    rows = max(2, round((min(lenses.fov - 180, _WIDEST_STRIP) + 2) / step))
    fronts, front_seen = _strips(pictures, lenses, FRONT, step, rows)
    backs, back_seen = _strips(pictures, lenses, BACK, step, rows + 2 * margin)
    backs = np.pad(backs, ((0, 0), (0, 0), (margin, margin)), "wrap")
    back_seen = np.pad(back_seen, ((0, 0), (margin, margin)), "wrap")

    sectors, shifts, correlations, is_distinct, sharpness = [], [], [], [], []
    for sector in range(_SECTORS):
        inner = np.s_[:, sector * sector_width : (sector + 1) * sector_width]
        outer = np.s_[:, sector * sector_width : (sector + 1) * sector_width + 2 * margin]
        for front, back in zip(fronts, backs, strict=True):
            if min(_contrast(front[inner], front_seen[inner]), _contrast(back[outer], back_seen[outer])) < _NOISE:
                continue
            scores = _correlate(back[outer], back_seen[outer], front[inner], front_seen[inner])
            row = np.unravel_index(scores.argmax(), scores.shape)[0]
            sectors.append(sector)
            shifts.append((_peak(scores) - margin) * step)
            correlations.append(scores.max())
            is_distinct.append(max(scores[row, 0], scores[row, -1]) < scores.max() / 3)
            sharpness.append(_sharpness(front[inner], front_seen[inner]))

    azimuths = (np.array(sectors) + 0.5) * 360 / _SECTORS
    along, across = np.reshape(shifts, (-1, 2)).T
    return Matches(
        front=np.array(lenses.project(FRONT, strip_rays(azimuths, -across / 2))[:2]),
        back=np.array(lenses.project(BACK, strip_rays(azimuths + along, across / 2))[:2]),
        correlations=np.array(correlations),
        is_distinct=np.array(is_distinct, bool),
        sharpness=np.reshape(sharpness, (-1, 2, 2)),
        sectors=np.array(sectors),
    )


def strip_rays(azimuths: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Rays (3, ...) at these degrees around the forward axis, and from the seam towards the front."""
    around, forward = np.broadcast_arrays(np.radians(azimuths), np.radians(offsets))
    return np.stack([np.cos(forward) * np.cos(around), np.cos(forward) * np.sin(around), np.sin(forward)])


def _strip_angles(rays: np.ndarray) -> np.ndarray:
    """The inverse of `strip_rays`, as (2, ...)."""
    return np.degrees([np.arctan2(rays[1], rays[0]), np.arcsin(np.clip(rays[2], -1, 1))])


def _strips(
    pictures: Sequence[np.ndarray], lenses: Fisheyes, half: int, step: float, rows: int
) -> tuple[np.ndarray, np.ndarray]:
    """One lens's detail along the ring in each frame (frames, rows, columns), and 1 where the lens has a picture."""
    height, width = pictures[0].shape
    azimuths = (np.arange(round(360 / step), dtype=np.float32) + 0.5) * step
    offsets = (np.arange(rows, dtype=np.float32)[:, None] - (rows - 1) / 2) * step
    x, y, radius = lenses.project(half, strip_rays(azimuths, offsets))
    is_in_half = np.abs(x - (0.25 + 0.5 * half)) < 0.25 - 1 / width
    is_in_circle = radius < 1 - 1.5 / (lenses.circles[half].radius_x * width)
    seen = (is_in_circle & is_in_half & (np.abs(y - 0.5) < 0.5 - 1 / height)).astype(np.float32)
    strips = np.stack([cv2.remap(picture, x * width - 0.5, y * height - 0.5, cv2.INTER_LINEAR) for picture in pictures])
    # Filtering along the ring alone also removes the darkening towards the rim.
    sigma = _DETAIL_DEGREES / step
    lighting = _blurred_along(strips * seen, sigma) / (_blurred_along(seen, sigma) + 1e-6)
    # One lens is often softer at its rim than the other, so the finest detail is left out too.
    return _blurred_along((strips - lighting) * seen, 1.0) * seen, seen


def _blurred_along(strips: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur of the last axis, which wraps."""
    margin = max(1, round(3 * sigma))
    lines = np.pad(strips.reshape(-1, strips.shape[-1]), ((0, 0), (margin, margin)), "wrap")
    return cv2.GaussianBlur(lines, (2 * margin + 1, 1), sigma)[:, margin:-margin].reshape(strips.shape)


def _evened(detail: np.ndarray) -> np.ndarray:
    """Detail with about the same contrast everywhere, so that one bright edge does not outweigh the rest."""
    return detail / np.sqrt(_blurred_along(detail**2, 2 * _DETAIL_DEGREES) + (2 * _NOISE) ** 2)


def _contrast(detail: np.ndarray, seen: np.ndarray) -> float:
    return float(np.sqrt((detail**2).sum() / (seen.sum() + 1)))


def _correlate(area: np.ndarray, area_seen: np.ndarray, patch: np.ndarray, patch_seen: np.ndarray) -> np.ndarray:
    """The masked normalised cross-correlation at each place where `patch` fits in `area`."""
    pairs = (area, patch), (area**2, patch_seen), (area_seen, patch**2), (area_seen, patch_seen)
    products, area_energy, patch_energy, shared = (
        cv2.matchTemplate(large, small, cv2.TM_CCORR) for large, small in pairs
    )
    floor = _NOISE**2 / 4 * np.abs(shared) + 1
    correlations = products / np.sqrt((np.abs(area_energy) + floor) * (np.abs(patch_energy) + floor))
    # A shift that leaves only a sliver to compare matches well by chance.
    return correlations * np.sqrt(np.clip(shared / (0.4 * shared.max() + 1), 0, 1))


def _peak(scores: np.ndarray) -> np.ndarray:
    """The column and row of the highest score, to a fraction of a pixel, from the quadratic around it."""
    row, column = np.unravel_index(scores.argmax(), scores.shape)
    peak = np.array([column, row], float)
    if not (0 < row < scores.shape[0] - 1 and 0 < column < scores.shape[1] - 1):
        return peak
    near = scores[row - 1 : row + 2, column - 1 : column + 2]
    slope = np.array([near[1, 2] - near[1, 0], near[2, 1] - near[0, 1]]) / 2
    across, down = near[1, 2] + near[1, 0] - 2 * near[1, 1], near[2, 1] + near[0, 1] - 2 * near[1, 1]
    twist = (near[2, 2] + near[0, 0] - near[0, 2] - near[2, 0]) / 4
    # Along an edge the scores do not bend, and a little damping keeps the step finite.
    hessian = np.array([[across, twist], [twist, down]], float) - 1e-6 * np.eye(2)
    return peak - np.clip(np.linalg.lstsq(hessian, slope)[0], -1, 1)


def _sharpness(patch: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """The square root of a patch's structure tensor, scaled to be 1 in its sharpest direction."""
    inside = cv2.erode(seen, np.ones((3, 3)))
    gradients = np.stack([(gradient * inside).ravel() for gradient in np.gradient(patch)[::-1]])
    values, vectors = np.linalg.eigh(gradients @ gradients.T)
    return vectors * np.sqrt(np.maximum(values, 0) / (values[1] + 1e-9)) @ vectors.T
