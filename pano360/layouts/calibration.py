"""Fitting two back-to-back fisheye lenses to their own pictures.

The dark rims give the circles roughly. A search of the overlap proposes fields of view and rolls of the back lens,
and each proposal is refined by robust least squares on matches around the seam. The one that explains most is kept.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.optimize import least_squares

from pano360.layouts.appearance import find_stereo
from pano360.layouts.circles import possible_circles
from pano360.layouts.fisheyes import Circle, Fisheyes
from pano360.layouts.overlap import FOV_RANGE, Matches, find_matches, proposals
from pano360.layouts.shading import fit_to_shading

_ROUGH_WIDTH = 768
_PROPOSALS = 5
_GOOD_MATCH = 0.5
"""The correlation from which a match counts."""
_AGREEING_MISS = 0.4
"""Degrees by which the lenses may miss a match, beyond parallax, and still agree with it."""
_PARALLAX_COST = 0.15
"""The cost of a miss that parallax explains, against one that it does not. The fit so goes by the furthest things."""
_SPREADS = np.array([5.0, 2.0, 2.0, 2.0, 0.01, 0.01, 0.01, 0.01, 0.003])
"""How far each number of `_adjusted` is expected to be from its first guess: degrees, then shares of a radius."""


@dataclass(frozen=True)
class Calibration:
    """Fitted lenses, and the matches to which they were fitted."""

    lenses: Fisheyes
    matches: Matches

    @property
    def agreeing(self) -> np.ndarray:
        """Which matches are good, and lie where the lenses put them."""
        misses, _ = self.matches.misses(self.lenses)
        return (np.hypot(*misses.T) < _AGREEING_MISS) & (self.matches.correlations > _GOOD_MATCH)

    @property
    def evidence(self) -> float:
        """How much the agreeing matches say for these lenses: the sum of their correlations' Fisher transforms."""
        return float(np.arctanh(np.minimum(self.matches.correlations[self.agreeing], 0.999)).sum())

    @property
    def is_sound(self) -> bool:
        """Whether the overlaps agree as a real camera's do, where near things and glare spoil many matches."""
        # Two rims that merely continue each other match a little, and would pass for a narrow overlap.
        return self._is_anchored and self.lenses.fov >= 186 and bool(self.agreeing.mean() >= 0.25)

    @property
    def is_certain(self) -> bool:
        """Whether the overlaps are all but the same picture."""
        correlations = np.where(self.agreeing, self.matches.correlations, 0)
        if self._is_anchored and np.mean(correlations > 0.8) >= 0.7:
            return True
        return len(np.unique(self.matches.sectors[correlations > 0.93])) >= 16

    @property
    def _is_anchored(self) -> bool:
        """Whether several parts of the ring agree in detail that fixes a place. Smooth shading can match by chance."""
        return len(np.unique(self.matches.sectors[self.agreeing & self.matches.is_distinct])) >= 5


def fit_lenses(pictures: Sequence[np.ndarray], aspect: float, looks_like_it: bool) -> Fisheyes | None:
    """The lenses of RGB frames that hold two circles side by side, or None if their overlaps do not agree.

    Args:
        aspect: The frames' width over their height, as they are stored.
        looks_like_it: Whether anything else says that these are fisheye circles. If not, the overlaps must be all
            but the same.
    """
    small = [small_grey(picture) for picture in pictures]
    arrangements = possible_circles(small, 2, aspect)
    fit = calibrate([_grey(picture) for picture in pictures], small, arrangements)
    if fit.is_certain:
        return fit.lenses
    # Two lenses that look the same way at a symmetric scene have overlaps like those of two that look apart.
    if any(find_stereo(picture, aspect) == "side-by-side" for picture in pictures):
        return None
    if looks_like_it and fit.is_sound:
        return fit.lenses
    by_shading = (fit_to_shading(pictures[len(pictures) // 2], circles) for circles in arrangements)
    return next(filter(None, by_shading), None)


def calibrate(
    pictures: Sequence[np.ndarray], small: Sequence[np.ndarray], arrangements: Sequence[tuple[Circle, ...]]
) -> Calibration:
    """The lenses that best explain grey frames, whether or not they do it well.

    Args:
        small: The same frames from `small_grey`.
        arrangements: The places where the two circles may be.
    """
    proposed = [proposal for circles in arrangements for proposal in proposals(small, circles)]
    tried = []
    for guess, _ in sorted(proposed, key=lambda proposal: -proposal[1])[:_PROPOSALS]:
        fit = _refined(small, guess, guess, step=0.5, reach=4.0, tolerances=(1.0, 0.4))
        tried.append((guess, fit))
        if fit.is_certain and np.median(fit.matches.correlations) > 0.95:
            break
    guess, fit = max(tried, key=lambda pair: pair[1].evidence)
    for tolerance in 0.4, 0.2:
        fit = _refined(pictures, guess, fit.lenses, step=0.25, reach=2.5, tolerances=(tolerance,))
    return fit


def small_grey(picture: np.ndarray) -> np.ndarray:
    """An RGB frame in grey, at the size at which circles are looked for."""
    scale = min(1.0, _ROUGH_WIDTH / picture.shape[1])
    return cv2.resize(_grey(picture), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def _grey(picture: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY).astype(np.float32)


def _refined(
    pictures: Sequence[np.ndarray],
    guess: Fisheyes,
    start: Fisheyes,
    step: float,
    reach: float,
    tolerances: Sequence[float],
) -> Calibration:
    """Match the overlaps near where `start` puts them, and fit lenses near `guess` to the matches.

    Args:
        step, reach: As `find_matches` takes them.
        tolerances: Degrees, for each round of the fit. A match that is missed by more counts for little.
    """
    matches = find_matches(pictures, start, max(step, guess.span[0] / pictures[0].shape[1]), reach)
    weights = np.clip((matches.correlations - _GOOD_MATCH) / (1 - _GOOD_MATCH), 0, 1)

    def residuals(changes: np.ndarray, tolerance: float) -> np.ndarray:
        misses, parallax = matches.misses(_adjusted(guess, changes))
        costs = _cauchy(misses / tolerance, weights), _cauchy(parallax / tolerance, _PARALLAX_COST * weights)
        return np.concatenate([*costs, 0.5 * changes / _SPREADS])

    changes = _changes(guess, start)
    for tolerance in tolerances:
        changes = least_squares(residuals, changes, x_scale=_SPREADS, max_nfev=15, ftol=1e-3, args=(tolerance,)).x
    return Calibration(_adjusted(guess, changes), matches)


def _cauchy(vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Residuals whose squares add up to the weighted Cauchy loss of vectors (n, 2)."""
    squares = (vectors**2).sum(axis=1) + 1e-12
    return (vectors * np.sqrt(weights * np.log1p(squares) / squares)[:, None]).ravel()


def _adjusted(lenses: Fisheyes, changes: np.ndarray) -> Fisheyes:
    """Lenses with changes to the field of view, the back lens's three angles, both centres and the stretch."""
    widening, yaw, pitch, roll, *shifts, stretch = changes.tolist()
    circles = tuple(
        replace(circle.moved(across, down), radius_y=circle.radius_y * (1 + stretch))
        for circle, across, down in zip(lenses.circles, shifts[::2], shifts[1::2], strict=True)
    )
    fov = max(lenses.fov + widening, FOV_RANGE[0] - 1)
    return replace(lenses, fov=fov, circles=circles, back=(yaw, pitch, lenses.back[2] + roll))


def _changes(before: Fisheyes, after: Fisheyes) -> np.ndarray:
    """The changes with which `_adjusted` makes `after` of `before`."""
    shifts = [
        ((new.x - old.x) / old.radius_x, (new.y - old.y) / old.radius_y)
        for old, new in zip(before.circles, after.circles, strict=True)
    ]
    stretch = after.circles[0].radius_y / before.circles[0].radius_y - 1
    return np.array([after.fov - before.fov, *np.subtract(after.back, before.back), *np.ravel(shifts), stretch])
