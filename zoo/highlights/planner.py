"""From sources to the plan of a reel: scan, choose the moments, and film them."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from pano360.errors import InputError
from pano360.plan import REEL_LOUDNESS, Plan
from pano360.shapes import parse_aspect
from pano360.source.sound_profile import SoundProfile, sound_profile
from pano360.source.tilt import Tilt
from pano360.support.progress import progress
from zoo.highlights.camera import shots_of, takes_of
from zoo.highlights.findings import Pick, PlannedShot
from zoo.highlights.following.director import Director
from zoo.highlights.following.editing import edit
from zoo.highlights.following.observer import Observer, can_follow
from zoo.highlights.framing import reframed
from zoo.highlights.inputs import Inputs
from zoo.highlights.levelling import levelled_sound, levelled_source, unlevelled
from zoo.highlights.path import smooth_path
from zoo.highlights.request import ReelRequest
from zoo.highlights.scan import scan
from zoo.highlights.selection import select
from zoo.highlights.settings import PlannerSettings
from zoo.highlights.steering import Instant, Steering
from zoo.inference.predictor import Predictor, open_predictor

TRIP_RATE = Fraction(100)
"""Shots from several sources last whole hundredths of a second. The renderer cuts at the nearest frame."""


@dataclass(frozen=True)
class Outcome:
    """A plan, with what the report shows of how it came about: every segment's best view, and each shot's reasons.

    Attributes:
        picks: In the levelled sphere, unlike the plan and the shots.
        tilts: Of each source, by its number.
    """

    plan: Plan
    picks: Sequence[Pick]
    shots: Sequence[PlannedShot]
    tilts: Mapping[int, Tilt] = dataclasses.field(default_factory=dict)


def plan_reel(inputs: Inputs, request: ReelRequest) -> Outcome:
    """The shots of the sources, which are in the order of the reel."""
    sources = inputs.sources
    steering = Steering.of(sources, request.follow, request.include, request.avoid, request.fov)
    if len(sources) > 1 and (request.start or request.end is not None):
        raise InputError("--start and --end take one input. With several, add --each, or use --include.")
    for instant in steering.include:
        if not request.start <= instant.time < (request.end or np.inf):
            raise InputError(f"The moment at {instant.time:g} s lies outside --start and --end.")

    with open_predictor(request.model, None, request.server) as predictor:
        is_steered = steering.follow is not None or bool(steering.avoid)
        is_able = can_follow(predictor.spec) and not request.paper
        if is_steered and not is_able:
            raise InputError("--follow and --avoid need a shipped model or a saliency model, and no --paper.")
        inputs, picks = _scan_all(inputs, predictor, request)
        # A lone still gets the view that `zoo.best_view` gives.
        is_one_still = len(sources) == 1 and sources[0].is_still
        if is_able and (is_steered or not is_one_still):
            picks, shots = _following_shots(inputs, picks, predictor, request, steering)
        else:
            shots = list(_segment_shots(inputs, picks, request, steering))
    tilts = {file: source.tilt for file, source in enumerate(inputs.sources)}
    shots = [unlevelled(each, tilts[each.file]) for each in shots]
    return Outcome(_plan_of(shots, inputs, request), picks, shots, tilts)


def _scan_all(inputs: Inputs, predictor: Predictor, request: ReelRequest) -> tuple[Inputs, list[Pick]]:
    """The levelled inputs, and the best view of every segment. A damaged file from a folder is left out."""
    levelled = list(inputs.sources)
    picks: list[Pick] = []
    for file, source in enumerate(inputs.sources):
        with inputs.leaving_out_on_error(source):
            levelled[file] = levelled_source(source, predictor, request)
            found = scan(levelled[file], predictor, request.start, request.end, request.paper, request.cache)
            path = smooth_path(found, request.paper, request.settings)
            picks += [dataclasses.replace(pick, file=file) for pick in path]
    if not picks:
        raise InputError(" ".join(inputs.left_out))
    return dataclasses.replace(inputs, sources=levelled), picks


def _following_shots(
    inputs: Inputs, picks: Sequence[Pick], predictor: Predictor, request: ReelRequest, steering: Steering
) -> tuple[list[Pick], list[PlannedShot]]:
    """The picks, with scores that include sound and the followed subject, and the shots of the best."""
    settings, aspect = request.settings, parse_aspect(request.aspect)
    directors, scored = {}, []
    for file in dict.fromkeys(pick.file for pick in picks):
        source, own = inputs.sources[file], [pick for pick in picks if pick.file == file]
        start, end = own[0].segment.start, own[-1].segment.end
        with progress("Listening", end - start, unit="s") as bar:
            sound = levelled_sound(sound_profile(source, start, end, bar.update), source.tilt)
        observer = Observer(source, predictor, settings, request.cache)
        director = directors[file] = Director(observer, own, sound, steering, aspect)
        for pick in own:
            factor = _burst_factor(pick, sound, settings) * max(director.share_followed(pick), 0.01)
            scored.append(dataclasses.replace(pick, score=pick.score * factor))

    required = _required(scored, steering.include)
    chosen = select(scored, request.length, False, required, lambda pick: directors[pick.file].review(pick), settings)
    return scored, list(edit(chosen, directors, request.length, _rate(chosen, inputs), aspect, settings))


def _segment_shots(
    inputs: Inputs, picks: Sequence[Pick], request: ReelRequest, steering: Steering
) -> Iterator[PlannedShot]:
    """The shots of a camera that has one view for each segment."""
    paper, aspect = request.paper, parse_aspect(request.aspect)
    chosen = select(picks, request.length, paper, _required(picks, steering.include), settings=request.settings)
    coverages = [inputs.sources[pick.file].coverage for pick in chosen]
    framed = [
        reframed(pick, aspect, each, not paper, steering.fov) for pick, each in zip(chosen, coverages, strict=True)
    ]
    takes = [[pick] for pick in framed] if paper else takes_of(framed, request.settings)
    partial = not all(coverage.is_full for coverage in coverages)
    shots = shots_of(takes, request.duration, partial, _rate(chosen, inputs), request.settings)
    for take, shot in zip(takes, shots, strict=True):
        first, last = take[0].segment.start, take[-1].segment.end
        wanted = [each.time for each in steering.include if each.file == take[0].file and first <= each.time < last]
        # A shot that was trimmed to its middle moves to hold what must be included.
        shift = min(
            [max([0, *(min(time + 0.1, last) - shot.end for time in wanted)]), *(t - shot.start for t in wanted)]
        )
        if not all(shot.start + shift <= time < shot.end + shift for time in wanted):
            raise InputError("The reel is too short for the moments that must be in it. Make it longer.")
        yield PlannedShot(dataclasses.replace(shot, start=shot.start + shift, end=shot.end + shift), take)


def _required(picks: Sequence[Pick], instants: Sequence[Instant]) -> list[int]:
    """The numbers of the picks that hold these instants."""
    numbers = set()
    for instant in instants:
        begun = [n for n, pick in enumerate(picks) if pick.file == instant.file and pick.segment.start <= instant.time]
        if not begun:
            raise InputError("A moment that must be in the reel lies in a file that cannot be read.")
        numbers.add(begun[-1])
    return sorted(numbers)


def _burst_factor(pick: Pick, sound: SoundProfile | None, settings: PlannerSettings) -> float:
    """Above 1 if a segment holds a sound that is much louder than the sound around it."""
    if sound is None:
        return 1.0
    start, end, reach = pick.segment.start, pick.segment.end, settings.same_moment_seconds
    inside, around = (
        sound.loudness[slice(*np.searchsorted(sound.times, span))]
        for span in ((start, end), (start - reach, end + reach))
    )
    if not len(inside):
        return 1.0
    # The upper quartile is the level of speech or music, which the pauses between do not lower.
    rise = np.quantile(inside, 0.9) - np.quantile(around, 0.75)
    return 1 + settings.burst_gain * float(np.interp(rise, settings.burst_loudness, (0, 1)))


def _rate(chosen: Sequence[Pick], inputs: Inputs) -> Fraction:
    files = {pick.file for pick in chosen}
    return inputs.sources[files.pop()].rate if len(files) == 1 else TRIP_RATE


def _plan_of(planned: Sequence[PlannedShot], inputs: Inputs, request: ReelRequest) -> Plan:
    sources = [inputs.sources[each.file] for each in planned]
    is_one_source = len({each.file for each in planned}) == 1
    is_as_recorded = request.paper or len(planned) == 1 or (request.everything and is_one_source)
    loudness = None if is_as_recorded else REEL_LOUDNESS
    shots = tuple(dataclasses.replace(each.shot, steady=request.steady and not request.paper) for each in planned)
    if is_one_source:
        return Plan(sources[0].path.absolute(), shots, request.aspect, sources[0].layout, loudness)
    named = tuple(
        dataclasses.replace(shot, source=source.path.absolute(), layout=source.layout)
        for shot, source in zip(shots, sources, strict=True)
    )
    return Plan(None, named, request.aspect, loudness=loudness)
