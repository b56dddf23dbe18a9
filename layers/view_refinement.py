"""From the sliding window's scores to the best view between its places."""

import math
from typing import Any

import keras
import numpy as np
from keras import ops

from layers.constants import Tensor, constant
from pano360 import glimpses
from pano360.coordinates import to_vectors

SUPPRESSED, EXCLUDED = -1e30, -1e31
"""Stand-ins for the score of a window near a better one, and of a window that is not allowed at all."""


@keras.saving.register_keras_serializable(package="zoo360")
class ViewRefinement(keras.layers.Layer):
    """Chooses a view from the scores of `pano360.glimpses.WINDOWS`, by interpolating between them.

    Non-maximum suppression proposes a few windows. The best of them is moved a step each way, and the best of those
    is tried at every width. Of equal windows, the one nearest the front wins.

    Args:
        peaks: How many windows are proposed.
        apart: Degrees within which a proposed window suppresses the others.
        step: Degrees by which the best proposal is moved: half the sliding window's step.
        concentration: Of the von Mises-Fisher kernel that interpolates the scores.
        decimals: Choices go by scores rounded to this many decimals, so that a CPU and a GPU choose alike.
        half_score: The best score that `scale` brings to 50. The best score is always brought below 100, so that one
            wild scene cannot fill a reel.

    Takes `scores` (batch, windows) and, optionally, `allowed` (batch, windows), which is 0 for a window to leave out,
    and `previous` (batch, 3), one more view to propose unless its fov is 0. Returns a dict:
        `candidate_views` (batch, n, 3) and `candidate_scores` (batch, n): every view that was tried.
        `best_view` (batch, 3) and `best_score` (batch, 1): the best of them.
        `scale` (batch, 1): the factor that brings these scores to the range of a plan's, 0 to 100.
    """

    def __init__(
        self,
        peaks: int = 4,
        apart: float = 25.0,
        step: float = 5.0,
        concentration: float = glimpses.CONCENTRATION,
        decimals: int = 3,
        half_score: float = 30.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.peaks = peaks
        self.apart = apart
        self.step = step
        self.concentration = concentration
        self.decimals = decimals
        self.half_score = half_score
        self.autocast = False

    def build(self, scores_shape: tuple) -> None:
        # An argmax takes the first of equal values, so the windows are put in the order of preference.
        order = glimpses.front_first(glimpses.WINDOWS)
        windows = glimpses.WINDOWS[order]
        self._order = constant(order)
        self._windows = constant(windows)
        self._directions = constant(to_vectors(windows[:, 0], windows[:, 1]).T)

    def call(self, scores: Tensor, allowed: Tensor | None = None, previous: Tensor | None = None) -> dict[str, Tensor]:
        scores = ops.take(ops.cast(scores, "float32"), self._order, axis=1)
        allowed = (ops.ones_like(scores) if allowed is None else ops.take(allowed, self._order, axis=1)) > 0

        views = self._propose(scores, allowed)
        if previous is not None:
            previous = previous[:, None]
            views = ops.concatenate([ops.where(previous[..., 2:] > 0, previous, views[:, :1]), views], axis=1)
        values = self._interpolate(views, scores, allowed)
        for vary in (self._moved, self._resized):
            tried = vary(self._best(views, values))
            views = ops.concatenate([views, tried], axis=1)
            values = ops.concatenate([values, self._interpolate(tried, scores, allowed)], axis=1)

        best_score = ops.max(values, axis=1, keepdims=True)
        return {
            "candidate_views": views,
            "candidate_scores": values,
            "best_view": self._best(views, values)[:, 0],
            "best_score": best_score,
            "scale": 100 / (best_score + self.half_score),
        }

    def compute_output_spec(self, scores: Tensor, allowed: Tensor = None, previous: Tensor = None) -> dict[str, Any]:
        count = (previous is not None) + self.peaks + 4 + len(glimpses.WINDOW_FOVS)
        shapes = {
            "candidate_views": (count, 3),
            "candidate_scores": (count,),
            "best_view": (3,),
            "best_score": (1,),
            "scale": (1,),
        }
        return {name: keras.KerasTensor((scores.shape[0], *shape), "float32") for name, shape in shapes.items()}

    def get_config(self) -> dict[str, Any]:
        names = ("peaks", "apart", "step", "concentration", "decimals", "half_score")
        return super().get_config() | {name: getattr(self, name) for name in names}

    def _propose(self, scores: Tensor, allowed: Tensor) -> Tensor:
        """Non-maximum suppression: the best windows (batch, peaks, 3) that are `apart` from any better one."""
        left = ops.where(allowed, ops.round(scores, self.decimals), EXCLUDED)
        proposals = []
        for _ in range(self.peaks):
            proposals.append(ops.take(self._windows, ops.argmax(left, axis=1), axis=0))
            is_near = self._cosines(proposals[-1]) >= math.cos(math.radians(self.apart))
            left = ops.where(is_near, ops.minimum(left, SUPPRESSED), left)
        return ops.stack(proposals, axis=1)

    def _interpolate(self, views: Tensor, scores: Tensor, allowed: Tensor) -> Tensor:
        """The scores (batch, n) of views (batch, n, 3), from the allowed windows that are nearest in width."""
        misfit = ops.where(allowed[:, None], ops.abs(views[..., 2:] - self._windows[:, 2]), 360.0)
        fits = misfit == ops.min(misfit, axis=-1, keepdims=True)
        weights = ops.softmax(ops.where(fits, self.concentration * self._cosines(views), EXCLUDED), axis=-1)
        return ops.sum(weights * scores[:, None], axis=-1)

    def _cosines(self, views: Tensor) -> Tensor:
        """The cosine of the angle from each view (..., 3) to each window: (..., windows)."""
        yaw, pitch = views[..., 0] * (math.pi / 180), views[..., 1] * (math.pi / 180)
        right, up, ahead = ops.cos(pitch) * ops.sin(yaw), ops.sin(pitch), ops.cos(pitch) * ops.cos(yaw)
        # A matrix product would lose too many digits to TensorFloat-32 on a GPU.
        return sum(part[..., None] * self._directions[axis] for axis, part in enumerate((right, up, ahead)))

    def _best(self, views: Tensor, values: Tensor) -> Tensor:
        """The first view (batch, 1, 3) with the highest value."""
        index = ops.argmax(ops.round(values, self.decimals), axis=1)
        chosen = ops.one_hot(index, values.shape[1], dtype="float32")
        return ops.sum(views * chosen[..., None], axis=1, keepdims=True)

    def _moved(self, view: Tensor) -> Tensor:
        moved = view + self.step * np.array([(1, 0, 0), (0, 1, 0), (-1, 0, 0), (0, -1, 0)], np.float32)
        yaw = moved[..., 0] - 360 * ops.floor((moved[..., 0] + 180) / 360)
        return ops.stack([yaw, ops.clip(moved[..., 1], -90, 90), moved[..., 2]], axis=-1)

    def _resized(self, view: Tensor) -> Tensor:
        widths = np.array([(0, 0, fov) for fov in glimpses.WINDOW_FOVS], np.float32)
        return view * np.array([1, 1, 0], np.float32) + widths
