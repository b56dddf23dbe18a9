"""When each shot starts and ends: with the action, or in a pause, and so that the reel has its exact length."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from pano360.errors import InputError
from zoo.highlights.settings import PlannerSettings

STEP = 0.1
"""Seconds between the starts, and between the lengths, that are tried."""


@dataclass(frozen=True)
class Stretch:
    """Neighbouring segments that were chosen, and what happens in and around them.

    Attributes:
        start: With `end`, the edges of the segments.
        earliest: With `latest`, the limits of the shot.
        required: The times that must be in the shot.
        times: Those at which `action` and `is_pause` are given.
    """

    start: float
    end: float
    earliest: float
    latest: float
    required: Sequence[float]
    times: np.ndarray
    action: np.ndarray
    is_pause: np.ndarray


def time_shots(
    stretches: Sequence[Stretch], duration: float | None, rate: Fraction, settings: PlannerSettings
) -> list[tuple[float, float]]:
    """Each stretch's start and end. They last whole frames at `rate`, and `duration` in all if there is that much."""
    nominal = np.array([stretch.end - stretch.start for stretch in stretches])
    most = np.floor(np.array([stretch.latest - stretch.earliest for stretch in stretches]) * float(rate) + 1e-3)
    spanned = np.array([np.ptp(stretch.required or [0.0]) for stretch in stretches]) + float(2 / rate)
    least = np.minimum(np.ceil(np.maximum(spanned, settings.shortest_shot) * float(rate) - 1e-6), most)
    left = math.floor(min(duration or math.inf, nominal.sum()) * rate + 1e-6)
    if duration is not None and left < least.sum():
        least = np.where([len(stretch.required) > 1 for stretch in stretches], least, 1)
        if left < least.sum():
            raise InputError(f"The duration, {duration:g} s, is too short for what must be in the reel.")

    spans = []
    for index, stretch in enumerate(stretches):
        # What is left is shared among the stretches that are left, each of which must still be able to take its part.
        share = left * nominal[index] / nominal[index:].sum()
        low, high = least[index], most[index]
        if duration is not None:
            low, high = max(low, left - most[index + 1 :].sum()), min(high, left - least[index + 1 :].sum())
        changes = np.arange(-settings.edge_slack, settings.edge_slack + STEP / 2, STEP)
        counts = np.unique(np.clip(np.round(share + changes * float(rate)), min(low, high), high).clip(1))
        options = [(*_best_start(stretch, float(count / rate), rate, settings), count) for count in counts]
        # Of equally good lengths, the one nearest the stretch's share is taken.
        _, start, count = max(
            options, key=lambda option: option[0] - settings.edge_cost * abs(option[2] - share) / rate
        )
        spans.append((start, round(start + float(count / rate), 6)))
        left -= int(count)
    return spans


def _best_start(stretch: Stretch, length: float, rate: Fraction, settings: PlannerSettings) -> tuple[float, float]:
    """The worth of the best shot of this length, and its start."""
    first = max([stretch.earliest, *(time + float(1 / rate) - length for time in stretch.required)])
    last = max(first, min([stretch.latest - length, *stretch.required]))
    middle = (stretch.start + stretch.end - length) / 2
    starts = np.unique(np.clip([middle, *(np.arange(first // STEP, last / STEP + 1) * STEP)], first, last))
    ends = starts + length

    action = stretch.action / (stretch.action.mean() or 1)
    totals = np.cumsum(np.r_[0, np.diff(stretch.times) * (action[1:] + action[:-1]) / 2])
    # Action below the mean counts against a shot, so it neither waits for the action nor lingers after it.
    worth = np.interp(ends, stretch.times, totals) - np.interp(starts, stretch.times, totals) - length
    worth /= stretch.end - stretch.start
    for edges in (starts, ends):
        worth += settings.pause_bonus * (np.interp(edges, stretch.times, stretch.is_pause) > 0.5)
    worth -= settings.edge_cost * np.abs(starts - middle)
    best = int(np.argmax(worth))
    return float(worth[best]), round(float(starts[best]), 6)
