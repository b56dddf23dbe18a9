"""The closer look: decodes the chosen seconds of a source, and shows the model one frame of each."""

import dataclasses
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from pano360.coordinates import to_angles
from pano360.resampling import evenly_spread
from pano360.segments import sample_frames
from pano360.source import Source
from pano360.source.decoding import SLACK
from pano360.support.progress import progress
from zoo.highlights.cache import ArrayCache, source_key
from zoo.highlights.following import flow
from zoo.highlights.following.detection import GRID, detect
from zoo.highlights.following.look import Detections, Look
from zoo.highlights.settings import PlannerSettings
from zoo.inference.predictor import Predictor
from zoo.inference.signatures import DEFAULT_SIGNATURE
from zoo.models.spec import Search, Spec
from zoo.models.tasks import SALIENCY

Span = tuple[float, float]


def can_follow(spec: Spec) -> bool:
    """Whether a model tells where on the sphere the interest lies exactly enough to steer a camera by."""
    return spec.task == SALIENCY or spec.search == Search.WHOLE


@dataclass(frozen=True)
class Observer:
    """Looks at one source with one model. Looks are kept on disk if `cache` is set."""

    source: Source
    predictor: Predictor
    settings: PlannerSettings
    cache: bool
    _known: dict[Span, Look] = dataclasses.field(default_factory=dict)

    def looks(self, shot: Span, start: float, end: float) -> list[Look]:
        """The looks that cover a stretch of one of the source's shots. They tile that shot, a second to each."""
        count = 1 if self.source.is_still else max(1, round(shot[1] - shot[0]))
        edges = [*(round(shot[0] + second, 6) for second in range(count)), shot[1]]
        spans = [span for span in itertools.pairwise(edges) if span[0] < end - SLACK and span[1] > start + SLACK]
        saved = ArrayCache(self._key() if self.cache else None)
        for span in spans:
            if span not in self._known and (look := saved.read(_name(span), Look)):
                self._known[span] = look
        for is_known, group in itertools.groupby(spans, self._known.__contains__):
            if not is_known:
                run = list(group)
                for span, look in zip(run, self._observe(run, shot[1]), strict=True):
                    saved.write(_name(span), vars(look))
                    self._known[span] = look
        return [self._known[span] for span in spans]

    def _key(self) -> tuple[object, ...]:
        return "looks", *source_key(self.source), self.predictor.identity, self.settings.of_closer_look

    def _observe(self, spans: Sequence[Span], shot_end: float) -> Iterator[Look]:
        """Neighbouring looks share the frame between them, so that their trails meet."""
        size, rate = self.predictor.spec.size[::-1], self.settings.frame_rate
        until = min(spans[-1][1] + 0.5 / rate, shot_end)
        with sample_frames(self.source, size, rate, spans[0][0], until) as samples:
            frames = [next(samples)]
            for start, end in progress("Following", len(spans), spans, unit="s"):
                frames = [frames[-1], *itertools.islice(samples, math.floor((end - start) * rate + SLACK))]
                images = [frame.image for frame in frames]
                detections = detect(self._grids(images), self.settings)
                times = np.array([frame.time for frame in frames])
                yield _with_motion(detections, (start, end), times, images, self.settings)

    def _grids(self, images: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
        """What the model finds in the middle one of these frames. See `detect`."""
        spec, middle = self.predictor.spec, images[len(images) // 2]
        if spec.subjects:
            outputs = self.predictor.predict("subjects", panorama=middle[None])
            return {name: grid[0] for name, grid in outputs.items()}
        if spec.task == SALIENCY:
            gaze = self.predictor.predict(DEFAULT_SIGNATURE, panorama=middle[None])["saliency"][0]
            gaze = gaze / gaze.mean()
        else:
            picked = evenly_spread(np.arange(spec.frames), spec.frames, len(images))
            frames = np.stack([images[index] for index in picked])
            gaze = self.predictor.predict("search", panorama=frames[None])["pooled_map"][0].sum(-1, keepdims=True)
        # With no features to go by, a place is known by its colour.
        colours = cv2.resize(middle, GRID[::-1], interpolation=cv2.INTER_AREA) / 128 - 1
        return {"gaze": np.maximum(gaze, 0), "appearance": np.dstack([colours, np.ones(GRID)])}


def _with_motion(
    found: Detections, span: Span, times: np.ndarray, images: Sequence[np.ndarray], settings: PlannerSettings
) -> Look:
    """Carry the detections from the middle frame back to the first, and on to the last."""
    frames, middle = [flow.grey(image) for image in images], len(images) // 2
    trails, rotations = {middle: found.directions}, {middle: np.eye(3)}
    steps, headings, speeds, unexplained = (range(middle, 0, -1), range(middle, len(frames) - 1)), [], [], []
    for direction, indices in zip((-1, 1), steps, strict=True):
        for index in indices:
            step = flow.Flow(frames[index], frames[index + direction])
            speeds.append(_own_speeds(step, trails[index], found) * settings.frame_rate)
            trails[index + direction] = step.carry(trails[index], found.radii)
            rotations[index + direction] = step.rotation @ rotations[index]
            headings.append(direction * step.heading)
            unexplained.append(direction * step.unexplained)

    # Speed counts in head radii, so that a near subject does not seem livelier than a far one.
    speed = np.mean(speeds or [np.zeros(len(found.radii))], axis=0) / found.radii
    # Noise cancels from frame to frame, and the change of a fade or a dissolve adds up.
    drift = np.median(np.abs(np.sum(unexplained or [0], axis=0)))
    return Look(
        **vars(found),
        start=span[0],
        end=span[1],
        times=times,
        trails=np.stack([trails[index] for index in range(len(frames))], axis=1).astype(np.float32),
        motion=speed / (speed + settings.slowest_motion),
        rotations=np.array([rotations[index] for index in range(len(frames))], np.float32),
        heading=np.mean(headings or [np.zeros(3)], axis=0),
        disturbance=float(drift / (frames[middle].std() + 1)),
    )


def _own_speeds(step: flow.Flow, directions: np.ndarray, found: Detections) -> np.ndarray:
    """Degrees by which each detection's head and upper body move in one step."""
    yaws, pitches = to_angles(directions)
    half_widths = np.maximum(found.bodies[:, 0] / 2, found.radii)
    half_heights = np.maximum(found.bodies[:, 1] / 3, found.radii)
    middles = np.maximum(pitches + found.radii - half_heights, -90)
    return np.array([step.own_motion(*box) for box in zip(yaws, middles, half_widths, half_heights, strict=True)])


def _name(span: Span) -> str:
    return f"{span[0]:.3f}-{span[1]:.3f}.npz"
