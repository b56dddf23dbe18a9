"""The tilt of a source: a few frames tell whether it has one, and only a tilted camera that moves is followed."""

import contextlib
import itertools
from collections.abc import Iterator

import numpy as np

from pano360.coordinates import angle_between
from pano360.errors import InputError
from pano360.rendering.camera_motion import CameraMotion
from pano360.segments import check_interval
from pano360.source import Source
from pano360.source.decoding import DecodedFrame, Decoder
from pano360.source.tilt import LEVEL, UP, Tilt
from pano360.support.command import log
from zoo.inference.levelling import lines
from zoo.inference.levelling.estimate import Estimate, pooled
from zoo.inference.levelling.looking import UpFinder
from zoo.inference.levelling.settings import DEFAULTS, LevelSettings
from zoo.inference.levelling.tracking import tracked_tilt
from zoo.inference.predictor import Predictor


def find_tilt(
    source: Source,
    predictor: Predictor,
    start: float = 0.0,
    end: float | None = None,
    settings: LevelSettings = DEFAULTS,
) -> Tilt:
    """How the camera is tilted from `start` to `end`.

    The result is `LEVEL` unless the tilt is beyond doubt. It is also that for a partial panorama, and for a model
    with no `up` signature.
    """
    if not (predictor.spec.up and source.coverage.is_full):
        return LEVEL
    start, end = check_interval(source, start, end)
    finder, motion = UpFinder(predictor, settings), CameraMotion(source)
    estimates: list[Estimate] = []
    turns = []
    for frame in _probes(source, start, end, settings.probes):
        estimates.append(finder.look(source.present(frame.picture, lines.SIZE), estimates[-1] if estimates else None))
        turns.append(motion.turn_to(frame.picture))
    if not any(estimate.is_tilted(settings) for estimate in estimates):
        return LEVEL

    if source.is_still or all(turn and turn.angle < settings.still_within for turn in turns[1:]):
        estimate = pooled(estimates)[0]
        tilt = Tilt.fixed(estimate.up) if estimate.is_tilted(settings) else LEVEL
    else:
        tilt = tracked_tilt(source, finder, start, end)
    if not tilt.is_level:
        most = angle_between(tilt.matrices[..., 1], UP).max()
        log.info("Levelling %s, which is tilted by up to %.0f degrees", source.path.name, most)
    return tilt


def _probes(source: Source, start: float, end: float, count: int) -> Iterator[DecodedFrame]:
    """A frame from each of `count` equal parts: a keyframe if it has one, since that is the cheapest to decode."""
    with Decoder(source.track) as decoder:
        if source.is_still:
            yield from itertools.repeat(decoder.at(0), count)
            return
        for first, last in itertools.pairwise(np.linspace(start, end, count + 1)):
            # Damage is reported, with its time, by whatever reads the whole source.
            with contextlib.suppress(InputError):
                yield decoder.at(max(first, decoder.keyframe_before((first + last) / 2)))
