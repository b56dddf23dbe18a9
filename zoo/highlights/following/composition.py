"""Frames a take as a camera operator would: how wide, and where the head should and must be at each moment."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pano360.coordinates import to_angles, wrap_yaw
from pano360.source import Source
from zoo.highlights.following.attention import Take
from zoo.highlights.following.interest import Subject
from zoo.highlights.following.look import Kind
from zoo.highlights.following.smoothing import Goal
from zoo.highlights.settings import PlannerSettings


@dataclass(frozen=True)
class FramingTarget:
    """What a take follows, at each of its `times`. Angles are degrees of arc, except `yaw`, which does not wrap.

    Attributes:
        radius: Of the head, or of whatever else should be wholly in frame.
        body: The width and height (n, 2) of the subject. They are 0 for a place.
        drop: How far below the head the middle of the body lies.
        group: How far (n, 2) the subject and those who belong with it reach to the left, as a negative, and right.
    """

    times: np.ndarray
    yaw: np.ndarray
    pitch: np.ndarray
    radius: np.ndarray
    body: np.ndarray
    drop: np.ndarray
    group: np.ndarray


def target_of(take: Take, candidates: Sequence[Sequence[Subject]], settings: PlannerSettings) -> FramingTarget:
    """The take's subjects, sampled at about the rate of the closer look."""
    times = np.linspace(take.start, take.end, max(2, round((take.end - take.start) * settings.frame_rate) + 1))
    indices = list(take.subjects)
    looks = take.subjects[indices[0]].track.looks
    within = np.searchsorted([looks[index].start for index in indices[1:]], times, side="right")
    directions = np.empty((len(times), 3))
    for subject in set(take.subjects.values()):
        has_camera = np.array([take.subjects[index] is subject for index in indices])[within]
        if has_camera.any():
            directions[has_camera] = subject.track.directions(times[has_camera])
    yaw, pitch = to_angles(directions)

    def field(name: str) -> np.ndarray:
        return np.array([subject.track.values(name, [index])[0] for index, subject in take.subjects.items()])

    radius, body = field("radii"), field("bodies")
    drop = np.maximum(body[:, 1] / 2 - radius, 0) * (field("kinds") == Kind.PERSON)
    group = np.array([_group(subject, index, candidates[index], settings) for index, subject in take.subjects.items()])
    steady = (_running_median(values)[within] for values in (radius, body, drop, group))
    return FramingTarget(times, np.unwrap(yaw, period=360), pitch, *steady)


def choose_fov(target: FramingTarget, source: Source, aspect: float, settings: PlannerSettings) -> float:
    """One horizontal field of view for a take: room for the subject, and no tighter than the source's detail allows."""
    # The disc of a vehicle or an animal is most of its body, and needs less room than a head.
    room = np.where(target.drop > 0, settings.head_room, settings.head_room / 2)
    width = np.maximum(settings.body_room * np.ptp(target.group, axis=1), 2 * room * target.radius)
    height = settings.body_room * target.body[:, 1]
    fovs = np.maximum(width, _scaled(np.minimum(height, 170), aspect))
    fovs = np.where(target.body[:, 1] > 0, fovs, fov_of_longer_side(settings.usual_angle, aspect))
    return float(np.clip(np.quantile(fovs, 0.75), *fov_range(source, aspect, settings)))


def fov_range(source: Source, aspect: float, settings: PlannerSettings) -> tuple[float, float]:
    """The narrowest and the widest horizontal field of view."""
    narrowest = np.clip(settings.least_pixels * 360 / source.size[0], *settings.narrowest_angles)
    return fov_of_longer_side(narrowest, aspect), fov_of_longer_side(settings.widest_angle, aspect)


def fov_of_longer_side(angle: float, aspect: float) -> float:
    """The horizontal field of view of a frame whose longer side spans `angle`."""
    return float(_scaled(angle, min(aspect, 1)))


def goals(target: FramingTarget, fov: float, aspect: float, settings: PlannerSettings) -> tuple[Goal, Goal]:
    """Where the camera's yaw and its pitch should be."""
    tall = _scaled(fov, 1 / aspect)
    safe_across, safe_down = (
        np.maximum(_scaled(angle, settings.safe_share) / 2 - target.radius, 0) for angle in (fov, tall)
    )
    # Away from the equator, a degree of yaw is less than a degree of arc.
    stretch = 1 / np.maximum(np.cos(np.radians(target.pitch)), 0.2)
    speed = _running_median(np.gradient(target.yaw, target.times), 2 * settings.frame_rate + 1) / stretch
    aside = np.clip(target.group.mean(axis=1) + settings.lead_seconds * speed, -safe_across / 2, safe_across / 2)
    yaw = _goal(target.yaw, aside * stretch, safe_across * stretch, settings.dead_zone * fov / 2 * stretch, np.inf)

    highest_head = np.minimum(_scaled(tall, settings.head_height) / 2, safe_down)
    level = np.maximum(target.pitch - np.minimum(target.drop, highest_head), settings.lowest_edge + tall / 2)
    # A place is seen with as level a horizon as leaves it well inside the frame.
    level = np.where(target.body[:, 1] > 0, level, np.clip(0, level - highest_head, level + highest_head))
    pitch = _goal(
        target.pitch, np.minimum(level - target.pitch, safe_down), safe_down, settings.dead_zone * tall / 2, 90
    )
    return yaw, pitch


def _goal(head: np.ndarray, offset: np.ndarray, safe: np.ndarray, calm: np.ndarray | float, limit: float) -> Goal:
    sides, ideal = np.array([-1.0, 1.0]), head + offset
    calm_range = ideal[:, None] + np.multiply.outer(calm, sides)
    return Goal(ideal, calm_range, head[:, None] + safe[:, None] * sides, np.tile(limit * sides, (len(head), 1)))


def _group(subject: Subject, index: int, others: Sequence[Subject], settings: PlannerSettings) -> tuple[float, float]:
    """How far to the left and right of a subject's head it reaches, with the people beside it who matter as much."""

    def describe(each: Subject) -> tuple[np.ndarray, float, Kind]:
        direction, body, kind = (each.track.values(name, [index])[0] for name in ("directions", "bodies", "kinds"))
        return np.array(to_angles(direction)), body[0] / 2, kind

    angles, half_width, kind = describe(subject)
    left, right = -half_width, half_width
    for other in others:
        if index in other.track.sightings and other.interest[index] >= settings.group_share * subject.interest[index]:
            other_angles, other_half_width, other_kind = describe(other)
            across, up = wrap_yaw(other_angles - angles)
            if kind == other_kind == Kind.PERSON and np.hypot(across, 2 * up) <= settings.usual_angle / 2:
                left, right = min(left, across - other_half_width), max(right, across + other_half_width)
    return left, right


def _scaled(angle: np.ndarray | float, factor: float) -> np.ndarray:
    """The angle of a pinhole view whose side is `factor` times as long as that of one that spans `angle`."""
    return 2 * np.degrees(np.arctan(factor * np.tan(np.radians(angle) / 2)))


def _running_median(values: np.ndarray, length: int = 5) -> np.ndarray:
    from scipy.ndimage import median_filter

    return median_filter(values, length, mode="mirror", axes=0)
