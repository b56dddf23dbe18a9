"""Picks to shots: a camera that holds still, eases into a pan, and cuts instead of swinging round."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from pano360.coordinates import wrap_yaw
from pano360.errors import InputError
from pano360.plan import Keyframe, Shot
from pano360.source.decoding import SLACK
from zoo.highlights.findings import Pick, follows_on
from zoo.highlights.path import step_between
from zoo.highlights.settings import DEFAULTS, PlannerSettings

KEYFRAME_SECONDS = 0.2


def takes_of(picks: Sequence[Pick], settings: PlannerSettings = DEFAULTS) -> list[list[Pick]]:
    """Runs of picks that follow one another in the source, with no cut and no jump between them."""
    takes: list[list[Pick]] = []
    for pick in picks:
        last = takes[-1][-1] if takes else None
        if last and follows_on(last, pick) and step_between(last.view, pick.view) <= settings.largest_step:
            takes[-1].append(pick)
        else:
            takes.append([pick])
    return takes


def shots_of(
    takes: Sequence[Sequence[Pick]],
    duration: float | None = None,
    partial: bool = False,
    rate: Fraction = Fraction(30),
    settings: PlannerSettings = DEFAULTS,
) -> tuple[Shot, ...]:
    """One shot for each take. Rendered at `rate` frames a second, they last at most `duration`.

    In a `partial` panorama a shot takes the narrowest of its views, since a wider one might not fit.
    """
    spans = [(take[0].segment.start, take[-1].segment.end) for take in takes]
    if duration is not None:
        counts = _frame_counts([end - start for start, end in spans], duration, rate)
        spans = [_trimmed(take, float(count / rate)) for take, count in zip(takes, counts, strict=True)]
    return tuple(_shot(take, *span, partial, settings) for take, span in zip(takes, spans, strict=True))


def _frame_counts(lengths: Sequence[float], duration: float, rate: Fraction) -> list[int]:
    """Whole frames for each length. If together they outlast `duration`, each gives up the same share."""
    most = math.floor(duration * rate + 1e-6)
    if most < len(lengths):
        raise InputError(f"The duration, {duration:g} s, is too short: one frame lasts {float(1 / rate):.3g} s.")
    # Each keeps its first frame, and the others are shared out.
    totals = np.cumsum([0, *(max(0, math.ceil((length - SLACK) * rate) - 1) for length in lengths)])
    return (1 + np.diff(totals * min(most - len(lengths), totals[-1]) // max(totals[-1], 1))).tolist()


def _trimmed(take: Sequence[Pick], length: float) -> tuple[float, float]:
    """The middle of a take. A length that was rounded up starts early, unless a cut is in the way."""
    start, end = take[0].segment.start, take[-1].segment.end
    if length < end - start:
        return (start + end - length) / 2, (start + end + length) / 2
    return start if take[0].segment.after_cut else max(0.0, end - length), end


def _shot(take: Sequence[Pick], start: float, end: float, partial: bool, settings: PlannerSettings) -> Shot:
    yaws, pitches, fovs = np.array([pick.view for pick in take]).T
    aims = _steadied(np.column_stack([np.unwrap(yaws, period=360), pitches]), settings.still_within)
    middles = np.array([(pick.segment.start + pick.segment.end) / 2 for pick in take])
    times = np.linspace(start, end, max(2, round((end - start) / KEYFRAME_SECONDS) + 1))
    path = _eased(middles, aims, times).round(2)
    moves = np.abs(np.diff(path, axis=0)).sum(axis=1) > 0
    kept = np.concatenate([[True], moves[:-1] | moves[1:], [True]])
    times[1:-1] = times[1:-1].round(3)
    # One field of view for a whole shot: a camera that zooms every five seconds is not calm.
    fov = round(float(fovs.min() if partial else np.median(fovs)), 2)
    keyframes = tuple(
        Keyframe(float(time), round(float(wrap_yaw(yaw)), 2), float(pitch), fov)
        for time, (yaw, pitch) in zip(times[kept], path[kept], strict=True)
    )
    return Shot(start, end, keyframes, round(float(np.mean([pick.score for pick in take])), 3))


def _steadied(aims: np.ndarray, within: float) -> np.ndarray:
    """Replace each run of aims that stay `within` so many degrees of their mean by that mean."""
    steadied, first, total = aims.copy(), 0, np.zeros(2)
    for index, aim in enumerate(aims):
        if index > first and np.hypot(*(aim - total / (index - first))) > within:
            steadied[first:index] = total / (index - first)
            first, total = index, np.zeros(2)
        total += aim
    steadied[first:] = total / (len(aims) - first)
    return steadied


def _eased(knots: np.ndarray, aims: np.ndarray, times: np.ndarray) -> np.ndarray:
    """A curve through the aims that starts and ends at rest, and never overshoots."""
    if not np.ptp(aims, axis=0).any():
        return np.tile(aims[0], (len(times), 1))
    from scipy.interpolate import PchipInterpolator  # Half a second to import, which a still camera need not pay.

    curve = PchipInterpolator([knots[0] - 1, *knots, knots[-1] + 1], [aims[0], *aims, aims[-1]])
    return curve(times.clip(knots[0], knots[-1]))
