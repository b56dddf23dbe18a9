"""The planner works in the levelled sphere. These take a source and its sound there, and its shots back."""

import dataclasses

import numpy as np

from pano360.plan.unlevelling import unlevelled_shot
from pano360.source import Source
from pano360.source.sound_profile import SoundProfile
from pano360.source.tilt import Tilt
from zoo.highlights.cache import ArrayCache, source_key
from zoo.highlights.findings import PlannedShot
from zoo.highlights.request import ReelRequest
from zoo.inference.levelling.search import find_tilt
from zoo.inference.levelling.settings import DEFAULTS
from zoo.inference.predictor import Predictor


def levelled_source(source: Source, predictor: Predictor, request: ReelRequest) -> Source:
    """The source with its tilt, if the request and the model allow. If that is cached, no local model is loaded."""
    if not request.level or request.paper or not predictor.spec.up:
        return source
    key = "tilt", *source_key(source), predictor.identity, request.start, request.end, DEFAULTS
    saved = ArrayCache(key if request.cache else None)
    if (tilt := saved.read("tilt.npz", Tilt)) is None:
        tilt = find_tilt(source, predictor, request.start, request.end)
        saved.write("tilt.npz", dataclasses.asdict(tilt))
    return dataclasses.replace(source, tilt=tilt)


def levelled_sound(sound: SoundProfile | None, tilt: Tilt) -> SoundProfile | None:
    """The profile, with the directions of ambisonic sound in the levelled sphere."""
    if sound is None or sound.intensity is None or tilt.is_level:
        return sound
    vectors = [vector @ tilt.at(time) for time, vector in zip(sound.times, sound.intensity, strict=True)]
    return dataclasses.replace(sound, intensity=np.array(vectors))


def unlevelled(planned: PlannedShot, tilt: Tilt) -> PlannedShot:
    """A shot and its runners-up in the sphere as it is read, which plans and options refer to."""
    runners_up = [(time, *tilt.unlevelled_direction((yaw, pitch), time)) for time, yaw, pitch in planned.runners_up]
    return dataclasses.replace(planned, shot=unlevelled_shot(planned.shot, tilt), runners_up=runners_up)
