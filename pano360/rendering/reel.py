"""The frames of a reel with their sound, made one shot after another."""

import contextlib
import itertools
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace

import av
import numpy as np

from pano360.plan.file import Plan
from pano360.plan.shots import Shot
from pano360.rectilinear import View
from pano360.rendering.camera import Camera
from pano360.rendering.even_loudness import shot_gain
from pano360.rendering.stabiliser import ReelFrame, stabilised
from pano360.rendering.timing import check_times, frame_counts, reel_rate, shot_frames
from pano360.shapes import Size, parse_aspect, refit_fov
from pano360.source.decoding import SLACK, Decoder
from pano360.source.opening import Source
from pano360.source.sound import SoundReader
from pano360.source.sound_format import find_sound_format
from pano360.writing.soundtrack import Soundtrack

Frames = Generator[tuple[av.VideoFrame, np.ndarray | None] | None]
"""Frames to encode, each with its sound. None comes between them during long work, as `Prefetcher` allows."""


class Reel:
    """A plan whose sources are checked and ready to render. Only one source's decoders are open at a time.

    Args:
        sources: The source of each shot. Shots of one source share the object.
        aspect: The output's, which may differ from the plan's.
    """

    def __init__(self, plan: Plan, sources: Sequence[Source], aspect: str, size: Size) -> None:
        check_times(plan.shots, sources)
        self._plan, self._sources, self._size = plan, sources, size
        self._aspects = parse_aspect(plan.aspect), parse_aspect(aspect)
        with_sound = {source.path: source for source in sources if source.track.has_sound}
        self._sound_formats = {path: find_sound_format(source) for path, source in with_sound.items()}
        self.has_sound = bool(with_sound)
        self.rate = reel_rate(plan.shots, sources)
        # A plan of one source shows the frames that start in each shot. Several sources share no grid of frames.
        self._frame_counts = [None] * len(plan.shots) if plan.source else frame_counts(plan.shots, self.rate)

    def picture(self) -> np.ndarray:
        """The first shot's first view, as RGB uint8."""
        shot, source = self._plan.shots[0], self._sources[0]
        with Decoder(source.track) as decoder:
            return Camera(source, self._size).picture(decoder.at(shot.start).picture, self._view(shot, shot.start))

    def frames(self) -> Frames:
        """Every frame of the video."""
        runs = itertools.groupby(range(len(self._sources)), lambda index: id(self._sources[index]))
        with contextlib.closing(Soundtrack(self.rate)) as soundtrack:
            for _, indices in runs:
                yield from self._frames_of(list(indices), soundtrack)

    def _frames_of(self, indices: list[int], soundtrack: Soundtrack) -> Frames:
        """The frames of consecutive shots of one source, given by their places in the plan."""
        source = self._sources[indices[0]]
        camera, sound_format = Camera(source, self._size), self._sound_formats.get(source.path)
        soundtrack.cut_to(SoundReader(source, sound_format) if sound_format else None)
        gain, reached = 0.0, None
        with Decoder(source.track) as decoder:
            for index, reel_frames in itertools.groupby(
                self._reel_frames(indices, decoder), lambda planned: planned.shot
            ):
                shot, count = self._plan.shots[index], self._frame_counts[index]
                if sound_format and self._plan.loudness is not None:
                    goes_on = reached is not None and abs(shot.start - reached) <= SLACK
                    # A reader of its own, since a seek in the soundtrack's could be heard where shots adjoin.
                    with SoundReader(source, sound_format) as reader:
                        gain = yield from shot_gain(reader, shot, self._plan.loudness, gain if goes_on else None)
                reached = shot.end
                silence_follows = any(not other.track.has_sound for other in self._sources[index + 1 : index + 2])
                for number, planned in enumerate(reel_frames, 1):
                    sound = soundtrack.next_frame(planned.time, planned.view, gain) if self.has_sound else None
                    if sound is not None and silence_follows and number == count:
                        sound = soundtrack.end_with(sound)
                    yield camera.video_frame(planned.frame.picture, planned.view), sound

    def _reel_frames(self, indices: list[int], decoder: Decoder) -> Iterator[ReelFrame]:
        """The frames of the reel of consecutive shots of one source, stabilised where the plan says so."""
        for run in _steadied_together(self._plan.shots, indices):
            reel_frames = itertools.chain.from_iterable(self._shot_frames(index, decoder) for index in run)
            is_steady = self._plan.shots[run[0]].steady
            yield from (
                stabilised(reel_frames, self._sources[run[0]], self._size[0] / self._size[1])
                if is_steady
                else reel_frames
            )

    def _shot_frames(self, index: int, decoder: Decoder) -> Iterator[ReelFrame]:
        shot = self._plan.shots[index]
        for time, frame in shot_frames(decoder, shot, self.rate, self._frame_counts[index]):
            yield ReelFrame(time, frame, self._view(shot, time), index)

    def _view(self, shot: Shot, time: float) -> View:
        view = shot.view_at(time)
        return replace(view, fov=refit_fov(view.fov, *self._aspects))


def _steadied_together(shots: Sequence[Shot], indices: list[int]) -> list[list[int]]:
    """Places of consecutive shots of one source, in runs. A steady shot joins a steady one that it goes on from."""
    runs = [indices[:1]]
    for earlier, later in itertools.pairwise(indices):
        goes_on = abs(shots[later].start - shots[earlier].end) <= SLACK
        if goes_on and shots[earlier].steady and shots[later].steady:
            runs[-1].append(later)
        else:
            runs.append([later])
    return runs
