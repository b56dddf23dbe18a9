"""Where each method points the camera in a video: trained models, and the CVS paper's other baselines."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pano360.coordinates import wrap_yaw
from pano360.errors import InputError
from pano360.plan import Keyframe, Shot
from pano360.segments import SEGMENT_SECONDS
from pano360.source import Source, media_files, open_source
from pano360.support.outputs import PathLike
from zoo.evaluation.table import distinct
from zoo.highlights.findings import Findings
from zoo.highlights.path import smooth_path
from zoo.highlights.scan import scan
from zoo.inference.predictor import open_predictor
from zoo.models.defaults import SALIENCY_MODEL
from zoo.models.loading import ModelLike, locate, name_of

CENTER, EYE_LEVEL = "center", "eye-level"
ALIASES = {"saliency": SALIENCY_MODEL}
FOV = 65.5
"""Every method counts with this fov, or choosing wide views would buy overlap."""
WALKS = 20
WALK_STEP = 10.0
"""The standard deviation, in degrees, of a step of the Center baseline."""


@dataclass(frozen=True)
class Trajectory:
    """A view (yaw, pitch) and a score for each segment (start, end). A `stitched` camera glides between them."""

    spans: np.ndarray
    views: np.ndarray
    scores: np.ndarray
    stitched: bool = False

    def at(self, times: np.ndarray) -> np.ndarray:
        """Yaw and pitch (n, 2) at these times."""
        if not self.stitched:
            return self.views[np.maximum(np.searchsorted(self.spans[:, 0], times, side="right") - 1, 0)]
        middles, (yaws, pitches) = self.spans.mean(axis=1), self.views.T
        yaws = wrap_yaw(np.interp(times, middles, np.unwrap(yaws, period=360)))
        return np.column_stack([yaws, np.interp(times, middles, pitches)])

    def shots(self) -> list[Shot]:
        """Each segment as a shot that holds its view."""
        rows = np.column_stack([self.spans, self.views, self.scores]).tolist()
        return [Shot(start, end, (Keyframe(start, yaw, pitch, FOV),), score) for start, end, yaw, pitch, score in rows]


def check_request(methods: Sequence[ModelLike], videos: PathLike | None, predictions: Sequence[PathLike]) -> None:
    """Refuse an unknown method, or a request that lacks something, before any work."""
    if not methods and not predictions:
        raise InputError("Give models with --videos, or --predictions.")
    if methods and videos is None:
        raise InputError("Models need --videos: the folder with the annotated videos.")
    for method in methods:
        if isinstance(method, str | Path) and method not in (CENTER, EYE_LEVEL):
            locate(ALIASES.get(str(method), method))


def find_videos(folder: PathLike, names: Sequence[str], layout: str | None = None) -> list[Source]:
    """The video of each name, which is a file's name with or without its suffix."""
    files, sources = media_files(folder), []
    for name in names:
        found = [file for file in files if name in (file.stem, file.name)]
        if len(found) != 1:
            raise InputError(f"The annotations name {name!r}, and {folder} has {len(found)} videos of that name.")
        sources.append(open_source(found[0], layout))
    return sources


def tracks(
    methods: Sequence[ModelLike], sources: Sequence[Source], refine: bool = False, taken: Sequence[str] = ()
) -> Iterator[tuple[str, list[list[Trajectory]]]]:
    """Each row's name, and its tracks in each video. A model gives two rows: without stitching, and with.

    Models are searched as in the paper or, with `refine`, as `zoo.highlight` does. `taken` names are avoided.
    """
    plain = (CENTER, EYE_LEVEL, *ALIASES)
    names = [str(method) if method in plain else name_of(method) for method in methods]
    names = distinct([*(name.removesuffix("-stitch") for name in taken), *names])[len(taken) :]
    for name, method in zip(names, methods, strict=True):
        if method in (CENTER, EYE_LEVEL):
            yield name, [_blind(str(method), source, seed) for seed, source in enumerate(sources)]
            continue
        with open_predictor(ALIASES[str(method)] if method in ALIASES else method, None) as predictor:
            scans = (scan(source, predictor, paper=not refine) for source in sources)
            videos = [[_track(found, stitched, not refine) for stitched in (False, True)] for found in scans]
        yield name, [[held] for held, _ in videos]
        yield f"{name}-stitch", [[stitched] for _, stitched in videos]


def _track(found: Sequence[Findings], stitched: bool, paper: bool) -> Trajectory:
    if stitched:
        chosen = [(pick.view, pick.score) for pick in smooth_path(found, paper)]
    else:
        chosen = [(segment.best_view, segment.scores.max()) for segment in found]
    views, scores = map(np.array, zip(*chosen, strict=True))
    return Trajectory(np.array([(segment.start, segment.end) for segment in found]), views[:, :2], scores, stitched)


def _blind(method: str, source: Source, seed: int) -> list[Trajectory]:
    """Center's random walks from the front, or Eye-level's 18 fixed views. Their scores are random."""
    random = np.random.default_rng(seed)
    starts = SEGMENT_SECONDS * np.arange(math.ceil(source.duration / SEGMENT_SECONDS))
    spans = np.column_stack([starts, np.minimum(starts + SEGMENT_SECONDS, source.duration)])
    if method == CENTER:
        steps = random.normal(0, WALK_STEP, (WALKS, len(starts), 2))
        paths = np.clip(np.cumsum(steps, axis=1) - steps[:, :1], (-np.inf, -90), (np.inf, 90))
    else:
        paths = np.array([np.tile((yaw, 0.0), (len(starts), 1)) for yaw in range(-180, 180, 20)])
    return [Trajectory(spans, path, random.random(len(starts)), stitched=True) for path in paths]
