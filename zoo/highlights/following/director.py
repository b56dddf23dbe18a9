"""Joins the closer look, tracking, attention and composition for one source."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pano360.coordinates import to_angles
from pano360.errors import InputError
from pano360.plan import Shot
from pano360.rectilinear import sphere_to_view
from pano360.source.sound_profile import SoundProfile
from zoo.highlights.findings import Pick
from zoo.highlights.following import anchoring
from zoo.highlights.following.attention import Take, choose_takes, present
from zoo.highlights.following.composition import choose_fov, target_of
from zoo.highlights.following.detection import unit
from zoo.highlights.following.interest import Subject, weigh
from zoo.highlights.following.look import Look
from zoo.highlights.following.observer import Observer, Span
from zoo.highlights.following.path import Clearance, camera_path
from zoo.highlights.following.timing import STEP, Stretch
from zoo.highlights.following.tracking import link
from zoo.highlights.selection import Review
from zoo.highlights.steering import Steering

RUNNERS_UP = 3


@dataclass(frozen=True)
class SeenStretch:
    """Consecutive looks, and for each the subjects that could have the camera."""

    looks: Sequence[Look]
    candidates: Sequence[Sequence[Subject]]
    followed: Subject | None = None


class Director:
    """Decides what the camera shows in any stretch of one source.

    Args:
        picks: Every segment of the source, whose cuts divide it into shots.
    """

    def __init__(
        self, observer: Observer, picks: Sequence[Pick], sound: SoundProfile | None, steering: Steering, aspect: float
    ) -> None:
        self.source, self._settings = observer.source, observer.settings
        self._observer, self._sound, self._steering = observer, sound, steering
        self._file = picks[0].file
        self._edges = [picks[0].segment.start, *(pick.segment.start for pick in picks[1:] if pick.segment.after_cut)]
        self._edges.append(picks[-1].segment.end)
        self._aspect = aspect
        is_followed_here = steering.follow is not None and steering.follow.file == self._file
        self._anchor_time = steering.follow.time if steering.follow and is_followed_here else None

    def review(self, pick: Pick) -> Review:
        """The closer look at one segment."""
        start, end = pick.segment.start, pick.segment.end
        scene = self.scene(start, end)
        subjects = {index: each for take in self.takes(scene, start, end) for index, each in take.subjects.items()}
        looks = [scene.looks[index] for index in subjects]
        shown = np.mean([each.track.values("appearances", [index])[0] for index, each in subjects.items()], axis=0)
        around = np.mean([look.appearances.mean(axis=0) for look in looks], axis=0)
        return Review(
            quality=float(np.mean([self._quality(look) for look in looks]) ** 2),
            features=unit(np.r_[unit(shown), unit(around)]),
            owner_share=float(np.mean([subject.is_owner for subject in subjects.values()])),
        )

    def share_followed(self, pick: Pick) -> float:
        """The share of a segment in which the followed subject can be shown. It is 1 if none is followed here."""
        if self._anchor_time is None:
            return 1.0
        scene, segment = self._followed_scene, pick.segment
        assert scene.followed is not None
        inside = [index for index, look in enumerate(scene.looks) if segment.start <= look.time < segment.end]
        return float(np.mean([scene.followed.interest.get(index, 0) / anchoring.OVERRIDING for index in inside] or 0))

    def stretch(self, start: float, end: float) -> Stretch:
        """Chosen segments, with the action in and around them."""
        shot, slack = self._shot_at(start), self._settings.edge_slack
        earliest, latest = max(shot[0], start - slack), min(shot[1], end + slack)
        scene, times = (
            self.scene(earliest, latest),
            np.linspace(earliest, latest, round((latest - earliest) / STEP) + 2),
        )
        # Interest spans orders of magnitude, and its root keeps one second from outweighing the rest.
        action = [
            np.sqrt(max(subject.interest[index] for subject in scene.candidates[index])) * self._quality(look)
            for index, look in enumerate(scene.looks)
        ]
        is_pause = np.zeros(len(times))
        if self._sound is not None:
            is_pause = np.interp(times, self._sound.times, self._sound.is_pause)
        required = [
            each.time for each in self._steering.include if each.file == self._file and start <= each.time < end
        ]
        curve = np.interp(times, [look.time for look in scene.looks], action)
        return Stretch(start, end, earliest, latest, required, times, curve, is_pause)

    def scene(self, start: float, end: float) -> SeenStretch:
        """The scene that covers a stretch, which lies within one shot of the source."""
        shot = self._shot_at((start + end) / 2)
        if self._anchor_time is not None and shot == self._shot_at(self._anchor_time):
            return self._followed_scene
        looks = self._observer.looks(shot, start, end)
        return SeenStretch(looks, present(self._subjects(looks), len(looks)))

    def takes(self, scene: SeenStretch, start: float, end: float) -> list[Take]:
        return choose_takes(scene.looks, scene.candidates, start, end, self._settings)

    def shot(self, scene: SeenStretch, take: Take, score: float, fov: float | None = None) -> Shot:
        """A take with its camera path, at the width that suits its subject unless a `fov` is given."""
        target, aspect = target_of(take, scene.candidates, self._settings), self._aspect
        avoided = self._steering.avoided(self.source.tilt, take.start, take.end)
        clearance = Clearance(aspect, self.source.coverage, avoided, self._settings.avoid_margin)
        fov = self._steering.fov or fov or choose_fov(target, self.source, aspect, self._settings)
        path = camera_path(target, fov, self._steering.fov is None, clearance, self._settings)
        shot = Shot(take.start, take.end, path, round(score, 3))
        if self._anchor_time is not None and scene.followed and take.start <= self._anchor_time < take.end:
            view = shot.view_at(self._anchor_time)
            head = scene.followed.track.directions(np.array([self._anchor_time]))
            if self._steering.avoid and np.abs(sphere_to_view(head, view.yaw, view.pitch, view.fov, aspect)).max() > 1:
                raise InputError("The subject to follow cannot be shown without what is to be avoided.")
        return shot

    def runners_up(self, scene: SeenStretch, take: Take) -> list[tuple[float, float, float]]:
        """The time, yaw and pitch of the other subjects with the most interest, in the middle of a take."""
        index = list(take.subjects)[len(take.subjects) // 2]
        others = [each for each in scene.candidates[index] if index in each.track.sightings]
        shown = take.subjects[index].track.values("directions", [index])[0]
        directions = (
            each.track.values("directions", [index])[0]
            for each in sorted(others, key=lambda each: -each.interest[index])
        )
        angles = [to_angles(direction) for direction in directions if not np.array_equal(direction, shown)]
        return [(scene.looks[index].time, float(yaw), float(pitch)) for yaw, pitch in angles[:RUNNERS_UP]]

    @functools.cached_property
    def _followed_scene(self) -> SeenStretch:
        """The whole shot of the source in which the user pointed at a subject."""
        assert self._anchor_time is not None
        shot = self._shot_at(self._anchor_time)
        looks = self._observer.looks(shot, *shot)
        subjects = self._subjects(looks)
        tracks = [subject.track for subject in subjects]
        direction = self.source.tilt.levelled_direction(self._steering.follow_direction, self._anchor_time)
        followed = anchoring.followed(tracks, self._anchor_time, direction, self._settings)
        return SeenStretch(looks, present([followed, *subjects], len(looks)), followed)

    def _subjects(self, looks: Sequence[Look]) -> list[Subject]:
        subjects = [weigh(track, self._sound, self._settings) for track in link(looks, self._settings)]
        for subject in subjects:
            for index in subject.interest:
                if self._cannot_be_shown(subject, index):
                    subject.interest[index] = 0.0
        return subjects

    def _cannot_be_shown(self, subject: Subject, index: int) -> bool:
        """Whether a direction to avoid lies on the subject, or so near it that both would be in frame."""
        seen = subject.track.nearest(index)
        look, number = subject.track.looks[seen], subject.track.sightings[seen]
        slack = 2 * self._settings.link_distance
        avoided = self._steering.avoided(self.source.tilt, look.time, look.time)
        return any(anchoring.misses(look, look.time, each, slack)[number] < 1 for each in avoided)

    def _quality(self, look: Look) -> float:
        """From 1 for a clean second, to 0 for a fade, a dissolve or a camera that is being handled."""
        trouble = max(look.disturbance / self._settings.disturbance, look.tumble / self._settings.tumble)
        return 1 / (1 + trouble**4)

    def _shot_at(self, time: float) -> Span:
        index = int(np.clip(np.searchsorted(self._edges, time, side="right"), 1, len(self._edges) - 1))
        return self._edges[index - 1], self._edges[index]
