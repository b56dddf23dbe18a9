"""What a reel should be."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pano360.shapes import parse_aspect
from zoo.highlights.selection import Length
from zoo.highlights.settings import DEFAULTS, PlannerSettings
from zoo.highlights.steering import check_fov
from zoo.models.defaults import VIEW_MODEL
from zoo.models.loading import ModelLike


@dataclass(frozen=True)
class ReelRequest:
    """The options of `zoo.find_highlights`. With several inputs, a time is `"FILE@TIME"` or `(file, seconds)`.

    Attributes:
        model: A shipped model, a run folder, a `.keras` file or a loaded model; with `server`, the served name.
        count: How many segments of about 5 s. By default a quarter of the footage, from 1 to 15.
        duration: How many seconds, in place of `count`.
        everything: Keep every segment: the whole video, reframed.
        aspect: The reel's shape.
        start: Seconds at which to begin looking.
        end: Seconds at which to stop.
        layout: How the sphere is stored, if the file does not show it.
        paper: The paper's plain top N: the sliding window's views, one fixed shot for each segment.
        server: HOST:PORT of a TF Serving server that runs the model.
        cache: Whether to keep the scores on disk, for a later run on the same source.
        follow: A time, a yaw and a pitch. The camera stays with whoever or whatever is there then.
        avoid: Pairs of yaw and pitch that are never in frame.
        include: Times that are in the reel.
        fov: The horizontal field of view of every shot, in degrees.
        steady: Have the renderer cancel the camera's shake. `paper` turns it off.
        level: Take out the camera's tilt, if the model can tell which way is up. `paper` turns it off.
    """

    model: ModelLike = VIEW_MODEL
    count: int | None = None
    duration: float | None = None
    everything: bool = False
    aspect: str = "16:9"
    start: float = 0.0
    end: float | None = None
    layout: str | None = None
    paper: bool = False
    server: str | None = None
    cache: bool = True
    follow: Sequence[Any] | None = None
    avoid: Sequence[Sequence[float]] = ()
    include: Sequence[Any] = ()
    fov: float | None = None
    steady: bool = True
    level: bool = True
    settings: PlannerSettings = DEFAULTS

    def __post_init__(self) -> None:
        Length(self.count, self.duration, self.everything)
        parse_aspect(self.aspect)
        check_fov(self.fov)

    @property
    def length(self) -> Length:
        return Length(self.count, self.duration, self.everything)
