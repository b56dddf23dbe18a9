"""Links each second's detections into tracks: one subject each, across the seam and behind others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from zoo.highlights.following.detection import angles_between, unit
from zoo.highlights.following.look import Look
from zoo.highlights.settings import PlannerSettings


@dataclass(frozen=True, eq=False)
class SubjectTrack:
    """One subject. `sightings` gives its number among the detections of each look, by that look's index."""

    looks: Sequence[Look]
    sightings: dict[int, int]

    def values(self, field: str, indices: Sequence[int] | None = None) -> np.ndarray:
        """A field of `Look` at each sighting, or at the sighting nearest to each of these looks."""
        seen = self.sightings if indices is None else map(self.nearest, indices)
        return np.array([getattr(self.looks[index], field)[self.sightings[index]] for index in seen])

    def nearest(self, index: int) -> int:
        """The look nearest to this one in which the subject was seen."""
        if index in self.sightings:
            return index
        return min(self.sightings, key=lambda seen: abs(seen - index))

    def directions(self, times: np.ndarray) -> np.ndarray:
        """Unit vectors (n, 3) to the subject at rising times.

        Between two sightings the path fades from the trail of one to that of the next, so it meets both. Before the
        first and after the last, the subject stays where it is in the world while the camera turns.
        """
        indices = list(self.sightings)
        seen_at = np.array([self.looks[index].time for index in indices])
        after = np.searchsorted(seen_at, times)
        result = np.empty((len(times), 3))
        for later in np.unique(after):
            wanted = times[after == later]
            if later in (0, len(indices)):
                result[after == later] = self._beyond(indices[min(later, len(indices) - 1)], wanted)
            else:
                share = (wanted - seen_at[later - 1]) / (seen_at[later] - seen_at[later - 1])
                result[after == later] = self._between(indices[later - 1], indices[later], wanted, share)
        return unit(result)

    def _trail(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        return self.looks[index].times, self.looks[index].trails[self.sightings[index]]

    def _between(self, earlier: int, later: int, times: np.ndarray, share: np.ndarray) -> np.ndarray:
        (first_times, first), (second_times, second) = self._trail(earlier), self._trail(later)
        if later > earlier + 1:
            return _interpolated(times, np.r_[first_times, second_times], np.r_[first, second])
        # Where the trails meet, each is off by some share of the miss between them.
        miss, share = second[0] - first[-1], share[:, None]
        is_first = (times < second_times[0])[:, None]
        from_first = _interpolated(times, first_times, first) + share * miss
        from_second = _interpolated(times, second_times, second) - (1 - share) * miss
        return np.where(is_first, from_first, from_second)

    def _beyond(self, index: int, times: np.ndarray) -> np.ndarray:
        trail_times, trail = self._trail(index)
        for look in self.looks[index + 1 :]:
            if look.start > times[-1]:
                break
            carried = look.rotations @ (trail[-1] @ look.rotations[0])
            trail_times, trail = np.r_[trail_times, look.times], np.r_[trail, carried]
        for look in reversed(self.looks[:index]):
            if look.end < times[0]:
                break
            carried = look.rotations @ (trail[0] @ look.rotations[-1])
            trail_times, trail = np.r_[look.times, trail_times], np.r_[carried, trail]
        return _interpolated(times, trail_times, trail)


def link(looks: Sequence[Look], settings: PlannerSettings) -> list[SubjectTrack]:
    """The tracks through consecutive looks. Neighbouring looks are matched first, and then ever longer gaps."""
    from scipy.optimize import linear_sum_assignment

    successors: dict[tuple[int, int], tuple[int, int]] = {}
    continued: set[tuple[int, int]] = set()
    for gap in range(1, settings.longest_gap + 1):
        for index in range(len(looks) - gap):
            later = index + gap
            ends = [n for n in range(len(looks[index].kinds)) if (index, n) not in successors]
            starts = [n for n in range(len(looks[later].kinds)) if (later, n) not in continued]
            costs = link_costs(looks[index], looks[later], settings)[np.ix_(ends, starts)]
            costs = np.minimum(costs + settings.gap_cost * (gap - 1), settings.most_link_cost)
            for row, column in zip(*linear_sum_assignment(costs), strict=True):
                if costs[row, column] < settings.most_link_cost:
                    successors[index, ends[row]] = later, starts[column]
                    continued.add((later, starts[column]))

    tracks = []
    for index, look in enumerate(looks):
        for number in range(len(look.kinds)):
            if (index, number) not in continued:
                chain = [(index, number)]
                while chain[-1] in successors:
                    chain.append(successors[chain[-1]])
                tracks.append(SubjectTrack(looks, dict(chain)))
    return tracks


def link_costs(earlier: Look, later: Look, settings: PlannerSettings) -> np.ndarray:
    """How unlikely it is, in nats, that each detection of one look is each of a later one."""
    unseen = max(later.times[0] - earlier.times[-1], 0)
    leaving = _extrapolated(earlier.trails, earlier.times, unseen / 2)
    arriving = _extrapolated(later.trails[:, ::-1], later.times, unseen / 2)
    size = np.minimum(earlier.radii[:, None], later.radii)
    by_flow = (angles_between(leaving, arriving) / ((settings.link_distance + size) * (1 + unseen))) ** 2

    is_subject = (earlier.kinds[:, None] > 0) & (later.kinds > 0)
    speed = angles_between(earlier.directions, later.directions) / (later.time - earlier.time)
    by_jump = settings.flow_failure_cost + (speed / settings.fastest_subject) ** 2 + unseen
    position = np.minimum(by_flow, np.where(is_subject, by_jump, np.inf))

    appearance = settings.appearance_cost * (1 - earlier.appearances @ later.appearances.T)
    growth = np.abs(np.log(earlier.radii[:, None] / later.radii)) * is_subject
    return position + appearance + growth + (earlier.kinds[:, None] != later.kinds)


def _extrapolated(trails: np.ndarray, times: np.ndarray, seconds: float) -> np.ndarray:
    """Where trails (n, m, 3) lead so long after their end, at their mean velocity."""
    return unit(trails[:, -1] + (trails[:, -1] - trails[:, 0]) * seconds / (np.ptp(times) or 1))


def _interpolated(times: np.ndarray, known_times: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return np.column_stack([np.interp(times, known_times, axis) for axis in vectors.T])
