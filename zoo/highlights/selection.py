"""Which segments make the reel: the best first, by maximal marginal relevance."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from pano360.errors import InputError
from pano360.segments import SEGMENT_SECONDS
from zoo.highlights.findings import Pick
from zoo.highlights.path import step_between
from zoo.highlights.settings import DEFAULTS, PlannerSettings


@dataclass(frozen=True)
class Length:
    """How long a reel is: `count` segments, `duration` seconds, or `everything`. At most one is given."""

    count: int | None = None
    duration: float | None = None
    everything: bool = False

    def __post_init__(self) -> None:
        if (self.count is not None) + (self.duration is not None) + self.everything > 1:
            raise InputError("Give only one of a count, a duration and all segments.")
        for name, value in (("count", self.count), ("duration", self.duration)):
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"The {name} must be above zero, not {value}.")


@dataclass(frozen=True)
class Review:
    """What the closer look adds to a segment's score.

    Attributes:
        quality: A factor from 0 to 1. It is low for a fade, a dissolve or a camera that is being handled.
        features: A unit vector from the model, by which near-duplicates are known.
        owner_share: The share of the segment in which the camera would show its owner.
    """

    quality: float
    features: np.ndarray
    owner_share: float


def select(
    picks: Sequence[Pick],
    length: Length,
    paper: bool = False,
    required: Collection[int] = (),
    review: Callable[[Pick], Review] | None = None,
    settings: PlannerSettings = DEFAULTS,
) -> list[Pick]:
    """The best picks, in their order. Unless `paper` is set, near-duplicates of a better one are put back.

    Args:
        required: The numbers of picks that are taken whatever they score.
        review: Takes the closer look at a pick. It is costly, so it is called only for picks that would be taken.
    """
    if length.everything:
        return list(picks)
    count, duration = length.count or math.inf, length.duration or math.inf
    if length == Length():
        usual = min(settings.most_segments, max(1, round(settings.default_share * len(picks))))
        count = max(usual, len(required))
    if len(required) > count or (len(required) > 1 and len(required) * settings.shortest_shot > duration):
        raise InputError(f"The reel is too short for the {len(required)} moments that must be in it. Make it longer.")

    ranking = _Ranking(picks, paper, min(duration, count * SEGMENT_SECONDS), review, settings)
    for index in required:
        ranking.take(index)
    while len(ranking.taken) < min(count, len(picks)) and ranking.seconds[ranking.taken].sum() < duration - 1e-6:
        ranking.take(ranking.best())
    return [picks[index] for index in sorted(ranking.taken)]


class _Ranking:
    """The picks' worth given those already taken. A review can only lower it, so reviews are made lazily."""

    def __init__(
        self,
        picks: Sequence[Pick],
        paper: bool,
        reel_seconds: float,
        review: Callable[[Pick], Review] | None,
        settings: PlannerSettings,
    ) -> None:
        self._picks, self._paper, self._review, self._settings = picks, paper, review, settings
        self._reel_seconds = reel_seconds
        self.seconds = np.array([pick.segment.end - pick.segment.start for pick in picks])
        self.taken: list[int] = []
        self._reviews: dict[int, Review] = {}
        self._scores = np.array([pick.score for pick in picks])
        self._files = np.array([pick.file for pick in picks])
        self._views = np.array([pick.view for pick in picks])
        self._starts = np.array([pick.segment.start for pick in picks])
        self._shots = np.cumsum([pick.segment.after_cut for pick in picks])
        pixels = np.array([pick.segment.thumbnail.ravel() for pick in picks], float)
        pixels -= pixels.mean(axis=1, keepdims=True)
        self._thumbnails = pixels / (np.linalg.norm(pixels, axis=1, keepdims=True) + 1e-6)
        self._repeats = np.zeros(len(picks))

    def take(self, index: int) -> None:
        self._look_at(index)
        self.taken.append(index)
        self._repeats = np.maximum(self._repeats, self._repeats_of(index))

    def best(self) -> int:
        """The number of the best pick that is not yet taken."""
        needed = math.ceil(self._reel_seconds / SEGMENT_SECONDS)
        while True:
            worth = self._worth()
            index = int(np.argmax(worth))
            if self._review is None or index in self._reviews:
                return index
            waiting = [number for number in self._reviews if number not in self.taken]
            usable = [number for number in waiting if self._is_usable(number)]
            if len(usable) > self._settings.extra_looks * needed or len(waiting) > 2 * needed:
                return max(waiting, key=worth.__getitem__)
            self._look_at(index)

    def _worth(self) -> np.ndarray:
        settings, scores = self._settings, self._scores.copy()
        if not self._paper:
            median, beyond_all = np.median(scores), 2 * np.ptp(scores) + 2 * np.abs(scores).max() + 1
            for index, review in self._reviews.items():
                scores[index] *= review.quality
            # The small constant lets novelty decide among segments that have no lead.
            scores -= settings.repeat_penalty * self._repeats * (np.maximum(scores - median, 0) + 1e-3)
            if self._files.any():
                from_file = np.bincount(self._files[self.taken], minlength=self._files.max() + 1)[self._files]
                scores -= np.abs(scores) * (1 - settings.same_source_weight**from_file)
            scores[list(filter(self._shows_too_much_owner, self._reviews))] -= beyond_all
            scores[self.seconds < settings.shortest_shot - 1e-6] -= 2 * beyond_all
        scores[self.taken] = -np.inf
        return scores

    def _is_usable(self, index: int) -> bool:
        return self._reviews[index].quality > 0.5 and not self._shows_too_much_owner(index)

    def _shows_too_much_owner(self, index: int) -> bool:
        shown = sum(self._reviews[number].owner_share * self.seconds[number] for number in (*self.taken, index))
        return self._reviews[index].owner_share > 0 and shown > self._settings.owner_share * self._reel_seconds + 1e-6

    def _look_at(self, index: int) -> None:
        if self._review is not None and index not in self._reviews:
            self._reviews[index] = self._review(self._picks[index])
            self._repeats[index] = self._repeats_of(index)[self.taken].max(initial=0)

    def _repeats_of(self, index: int) -> np.ndarray:
        """How far each pick repeats this one, from 0 to 1: by the model's features once both are reviewed."""
        similarity = self._thumbnails @ self._thumbnails[index]
        for number, review in self._reviews.items():
            similarity[number] = review.features @ self._reviews[index].features
        same_shot = (self._files == self._files[index]) & (self._shots == self._shots[index])
        same_subject = same_shot & (step_between(self._views, self._views[index]) <= self._settings.largest_step)
        nearness = np.exp(-(((self._starts - self._starts[index]) / self._settings.same_moment_seconds) ** 2))
        return np.maximum(np.interp(similarity, self._settings.alike, (0, 1)), same_subject * nearness)
