"""Which subject has the camera in each second, by the Viterbi algorithm. The camera cuts only to change subject."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from zoo.highlights.following.detection import angles_between
from zoo.highlights.following.interest import Subject
from zoo.highlights.following.look import Look
from zoo.highlights.settings import PlannerSettings

LEAST_INTEREST = 1e-6


@dataclass(frozen=True)
class Take:
    """A stretch with no cut. `subjects` gives the one that has the camera in each look, by the look's index."""

    start: float
    end: float
    subjects: dict[int, Subject]


def present(subjects: Sequence[Subject], count: int) -> list[list[Subject]]:
    """For each of `count` looks, the subjects that have any interest in it."""
    lists: list[list[Subject]] = [[] for _ in range(count)]
    for subject in subjects:
        for index in subject.interest:
            lists[index].append(subject)
    return lists


def choose_takes(
    looks: Sequence[Look], candidates: Sequence[Sequence[Subject]], start: float, end: float, settings: PlannerSettings
) -> list[Take]:
    """The takes that tile a stretch with the most interest, less the cost of their cuts and handovers.

    A state is a subject, and for how many looks the take has lasted, which is counted up to the shortest allowed.
    """
    indices = [index for index, look in enumerate(looks) if look.start < end and look.end > start]
    mature = int(np.ceil(settings.shortest_shot)) - 1
    totals = np.full((len(candidates[indices[0]]), mature + 1), -np.inf)
    totals[:, mature] = 0
    origins = []
    for index in indices:
        look = looks[index]
        if index > indices[0]:
            may_cut = min(look.start - start, end - look.start) >= settings.shortest_shot - 1e-6
            costs = _transition_costs(candidates[index - 1], candidates[index], look.start, settings)
            totals, origin = _step(totals, costs, settings.cut_cost, may_cut)
            origins.append(origin)
        interest = np.array([subject.interest[index] for subject in candidates[index]])
        seconds = min(look.end, end) - max(look.start, start)
        totals += seconds * np.log(interest + LEAST_INTEREST)[:, None]

    states = [np.unravel_index(np.argmax(totals), totals.shape)]
    for origin in reversed(origins):
        states.append(np.unravel_index(origin[states[-1]], (1 << 20, mature + 1)))

    groups: list[dict[int, Subject]] = []
    for index, (number, age) in zip(indices, reversed(states), strict=True):
        if not groups or age == 0 < mature:
            groups.append({})
        groups[-1][index] = candidates[index][int(number)]
    edges = [start, *(looks[min(group)].start for group in groups[1:]), end]
    return [Take(first, last, group) for first, last, group in zip(edges, edges[1:], groups, strict=False)]


def _step(totals: np.ndarray, costs: np.ndarray, cut_cost: float, may_cut: bool) -> tuple[np.ndarray, np.ndarray]:
    """The best totals (subjects, ages) one look later, and the flat index of the state from which each is reached."""
    ages = totals.shape[1]
    reached = np.full((costs.shape[1], ages, *totals.shape), -np.inf)
    for age in range(ages):
        reached[:, min(age + 1, ages - 1), :, age] = totals[:, age] - costs.T
    if may_cut:
        reached[:, 0, :, -1] = totals[:, -1] - cut_cost
    reached = reached.reshape(*reached.shape[:2], -1)
    return reached.max(axis=2), reached.argmax(axis=2)


def _transition_costs(
    earlier: Sequence[Subject], later: Sequence[Subject], time: float, settings: PlannerSettings
) -> np.ndarray:
    """The cost (earlier, later) of going on with no cut. A far handover is a swing, which costs more than a cut."""
    places = {subject: subject.track.directions(np.array([time]))[0] for subject in {*earlier, *later}}
    apart = angles_between(*(np.array([places[subject] for subject in side]) for side in (earlier, later)))
    costs = settings.handover_cost * (1 + apart / settings.longest_handover)
    costs += (apart > settings.longest_handover) * 2 * settings.cut_cost
    return costs * np.array([[before is not after for after in later] for before in earlier])
