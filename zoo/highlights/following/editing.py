"""From chosen segments to shots, with the following camera."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction

import numpy as np

from pano360.coordinates import angle_between, to_vectors
from zoo.highlights.findings import Pick, PlannedShot, follows_on
from zoo.highlights.following.composition import fov_range
from zoo.highlights.following.director import Director
from zoo.highlights.following.timing import time_shots
from zoo.highlights.selection import Length
from zoo.highlights.settings import PlannerSettings


def edit(
    chosen: Sequence[Pick],
    directors: Mapping[int, Director],
    length: Length,
    rate: Fraction,
    aspect: float,
    settings: PlannerSettings,
) -> Iterator[PlannedShot]:
    """The shots of the chosen picks. Neighbouring picks are filmed as one stretch."""
    runs = _runs(chosen)
    spans = [(run[0].segment.start, run[-1].segment.end) for run in runs]
    if not length.everything:
        stretches = [directors[run[0].file].stretch(*span) for run, span in zip(runs, spans, strict=True)]
        spans = time_shots(stretches, length.duration, rate, settings)

    last: PlannedShot | None = None
    for run, span in zip(runs, spans, strict=True):
        director = directors[run[0].file]
        scene = director.scene(*span)
        for take in director.takes(scene, *span):
            inside = [pick for pick in run if pick.segment.start < take.end and pick.segment.end > take.start] or run
            score = float(np.mean([pick.score for pick in inside]))
            planned = PlannedShot(director.shot(scene, take, score), inside, director.runners_up(scene, take))
            if last and not length.everything and _is_jump_cut(last, planned, settings):
                fov = _other_width(last.shot.path[0].fov, fov_range(director.source, aspect, settings), settings)
                planned = PlannedShot(director.shot(scene, take, score, fov), inside, planned.runners_up)
            yield (last := planned)


def _runs(picks: Sequence[Pick]) -> list[list[Pick]]:
    runs: list[list[Pick]] = []
    for pick in picks:
        if runs and follows_on(runs[-1][-1], pick):
            runs[-1].append(pick)
        else:
            runs.append([pick])
    return runs


def _is_jump_cut(first: PlannedShot, second: PlannedShot, settings: PlannerSettings) -> bool:
    """Whether two shots of one source meet on nearly the same frame."""
    before, after = first.shot.view_at(first.shot.end), second.shot.view_at(second.shot.start)
    apart = angle_between(to_vectors(before.yaw, before.pitch), to_vectors(after.yaw, after.pitch))
    is_as_wide = abs(np.log(before.fov / after.fov)) < 0.9 * np.log(settings.width_change)
    return bool(first.file == second.file and apart < settings.same_frame_angle and is_as_wide)


def _other_width(fov: float, limits: tuple[float, float], settings: PlannerSettings) -> float:
    """A clearly wider view or, if that would pass the limit by more, a clearly tighter one."""
    narrowest, widest = limits
    wider, tighter = fov * settings.width_change, fov / settings.width_change
    return wider if wider / widest <= narrowest / tighter else tighter
