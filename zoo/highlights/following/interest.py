"""How much each track deserves the camera: its gaze, its motion, the sound, the way ahead, and who it is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pano360.coordinates import angle_between, to_angles, to_vectors
from pano360.source.sound_profile import SoundProfile
from zoo.highlights.following.detection import unit
from zoo.highlights.following.look import Kind, Look
from zoo.highlights.following.tracking import SubjectTrack
from zoo.highlights.settings import PlannerSettings


@dataclass(frozen=True, eq=False)
class Subject:
    """A track, and what it is worth.

    Attributes:
        interest: For each look in or near which it was seen, by the look's index.
        is_owner: Whether it is someone who just stays within arm's reach, and neither performs nor is heard.
    """

    track: SubjectTrack
    interest: dict[int, float]
    is_owner: bool = False


def weigh(track: SubjectTrack, sound: SoundProfile | None, settings: PlannerSettings) -> Subject:
    """A track's interest in each second. A missed sighting lowers it, and does not end it."""
    looks = [track.looks[index] for index in track.sightings]
    directions, kinds, motion = (track.values(field) for field in ("directions", "kinds", "motion"))
    eye_level = 1 / np.cosh(to_angles(directions)[1] / settings.eye_level_spread)
    heard = _heard(directions, looks, sound, settings)
    headings = np.array([look.heading for look in looks])
    ahead = np.linalg.norm(headings, axis=1) * _near(directions, unit(headings), settings.heading_spread)

    seen = track.values("gaze") * np.where(
        kinds == Kind.PLACE, settings.place_weight * eye_level**2, np.sqrt(eye_level)
    )
    seen *= (
        (1 + settings.motion_gain * motion) * (1 + settings.sound_gain * heard) * (1 + settings.heading_gain * ahead)
    )
    is_near = (kinds == Kind.PERSON) & (track.values("radii") >= settings.owner_head_radius)
    stays = len(looks) >= min(len(track.looks), settings.longest_gap) and is_near.mean() > 0.5
    is_owner = bool(stays and np.median(motion) < settings.performing_motion and heard.mean() < 0.5)
    if is_owner:
        excess = np.median(track.values("radii")) - settings.owner_head_radius
        seen *= settings.owner_weight ** np.clip(excess / settings.owner_doubt, 0, 1)
    if heard.mean() < 0.5:
        stirring = np.interp(np.median(motion), (0, settings.least_stir), (settings.picture_weight, 1))
        seen *= np.where(kinds == Kind.PLACE, 1, stirring)
    return Subject(track, spread_over_gaps(track, seen, settings), is_owner)


def spread_over_gaps(track: SubjectTrack, seen: np.ndarray, settings: PlannerSettings) -> dict[int, float]:
    """The interest at each sighting, carried to the looks between them and to those just before and after."""
    at_sightings = dict(zip(track.sightings, seen.tolist(), strict=True))
    first, last = min(at_sightings), max(at_sightings)
    interest = {}
    for index in range(max(first - settings.longest_gap, 0), min(last + settings.longest_gap + 1, len(track.looks))):
        nearest = track.nearest(index)
        weight = settings.hidden_weight if first < index < last else settings.absent_weight
        interest[index] = at_sightings[nearest] * weight ** abs(index - nearest)
    return interest


def _heard(
    directions: np.ndarray, looks: Sequence[Look], sound: SoundProfile | None, settings: PlannerSettings
) -> np.ndarray:
    """How surely the sound of each look comes from each of these directions, from 0 to 1."""
    if sound is None or sound.intensity is None:
        return np.zeros(len(looks))
    yaws, _, directness = np.array([sound.mean_direction(look.start, look.end) for look in looks]).T
    sure = np.interp(directness, (settings.least_directness, (1 + settings.least_directness) / 2), (0, 1))
    # Many cameras record no height, and an instrument sounds from below its player's head.
    return sure * _near(to_vectors(to_angles(directions)[0], 0), to_vectors(yaws, 0), settings.sound_spread)


def _near(a: np.ndarray, b: np.ndarray, deviation: float) -> np.ndarray:
    return np.exp(-0.5 * (angle_between(a, b) / deviation) ** 2)
