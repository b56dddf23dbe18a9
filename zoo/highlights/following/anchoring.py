"""Finds the subject that a user points at, and stays with it."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from pano360.coordinates import rotation, to_angles, to_vectors
from zoo.highlights.following.interest import Subject, spread_over_gaps
from zoo.highlights.following.look import Kind, Look
from zoo.highlights.following.tracking import SubjectTrack, link_costs
from zoo.highlights.settings import PlannerSettings

OVERRIDING = 1e6
"""An interest that no other subject's comes near."""


def misses(look: Look, time: float, direction: tuple[float, float], slack: float) -> np.ndarray:
    """How far a direction lies from each detection at a time, in its own sizes: under 1 if it lies on it."""
    heads = look.trails[:, np.argmin(np.abs(look.times - time))]
    across, up = to_angles(np.einsum("i,nij->nj", to_vectors(*direction), rotation(*to_angles(heads))))
    half_width, half_height = np.maximum(look.bodies / 2, look.radii[:, None]).T
    drop = (half_height - look.radii) * (look.kinds == Kind.PERSON)
    return np.maximum(np.abs(across) / (half_width + slack), np.abs(up + drop) / (half_height + slack))


def followed(
    tracks: Sequence[SubjectTrack], time: float, direction: tuple[float, float], settings: PlannerSettings
) -> Subject:
    """The person, vehicle or animal in a direction at a time or, if there is none, the place."""
    looks = tracks[0].looks
    index = next((index for index, look in enumerate(looks) if time < look.end), len(looks) - 1)
    missed_by = misses(looks[index], time, direction, settings.link_distance)
    number = int(np.argmin(missed_by + (missed_by < 1) * (looks[index].kinds == Kind.PLACE) + 2 * (missed_by >= 1)))
    if missed_by[number] >= 1:
        track = _fixed_place(looks, index, time, direction, settings)
    else:
        track = next(track for track in tracks if track.sightings.get(index) == number)
        track = _reidentified(track, tracks, settings)
    if np.all(track.values("kinds") == Kind.PLACE):  # It is still there when it no longer draws the eye.
        return Subject(track, dict.fromkeys(range(len(looks)), OVERRIDING))
    return Subject(track, spread_over_gaps(track, np.full(len(track.sightings), OVERRIDING), settings))


def _reidentified(track: SubjectTrack, tracks: Sequence[SubjectTrack], settings: PlannerSettings) -> SubjectTrack:
    """The track, joined across longer absences than tracking allows to the likeliest tracks before and after it."""

    def cost(earlier: SubjectTrack, later: SubjectTrack) -> float:
        end, start = max(earlier.sightings), min(later.sightings)
        if not 0 < start - end <= 2 * settings.longest_gap:
            return np.inf
        costs = link_costs(track.looks[end], track.looks[start], settings)
        return costs[earlier.sightings[end], later.sightings[start]] + settings.gap_cost * (start - end - 1)

    while True:
        costs = [min(cost(track, other), cost(other, track)) for other in tracks]
        if min(costs) >= 2 * settings.most_link_cost:
            return track
        track = SubjectTrack(
            track.looks, dict(sorted((track.sightings | tracks[int(np.argmin(costs))].sightings).items()))
        )


def _fixed_place(
    looks: Sequence[Look], index: int, time: float, direction: tuple[float, float], settings: PlannerSettings
) -> SubjectTrack:
    """A track of one sighting, which then stays where it is in the world."""
    look = looks[index]
    middle = to_vectors(*direction) @ look.rotations[np.argmin(np.abs(look.times - time))]
    fields = {"directions": middle, "trails": look.rotations @ middle, "kinds": Kind.PLACE, "bodies": np.zeros(2)}
    fields |= {"radii": settings.place_radius, "appearances": look.appearances[-1]}
    columns: dict[str, Any] = {name: np.array([value]) for name, value in fields.items()}
    only = dataclasses.replace(look, **columns)
    return SubjectTrack([*looks[:index], only, *looks[index + 1 :]], {index: 0})
