"""Saliency maps and overlays of panoramas and 360-degree videos."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np

from pano360.errors import InputError, ModelError
from pano360.rendering.overlay import overlay, overlay_frame
from pano360.segments import Sample
from pano360.source.colour import Colour
from pano360.source.tilt import LEVEL, Tilt
from pano360.support.command import log
from pano360.support.outputs import PathLike
from pano360.support.progress import Callback, reporting
from pano360.support.progress import progress as track_progress
from pano360.writing import write_picture, write_video
from zoo.gaze.blending import blend
from zoo.gaze.frames import overlay_size, read_frames
from zoo.gaze.map_file import write_maps
from zoo.gaze.mapper import Mapper, TimedMap
from zoo.gaze.targets import Target, find_targets
from zoo.inference.levelling.search import find_tilt
from zoo.inference.panoramas import Panorama
from zoo.inference.predictor import Predictor, open_predictor
from zoo.models.defaults import SALIENCY_MODEL
from zoo.models.loading import ModelLike
from zoo.models.tasks import SALIENCY

MAX_RATE = 240


@dataclass(frozen=True)
class Request:
    """What to make of each source.

    Attributes:
        model: A shipped model, a run folder, a `.keras` file or a loaded model; with `server`, the served name.
        rate: Maps a second.
        facing: The yaw and pitch at which viewers start, if that is known.
        overlay: Whether to draw the overlay as well as store the maps.
        width: The overlay's greatest width.
        layout: How the spheres are stored, if the files do not show it.
        level: Show the model the levelled sphere, if it can tell which way is up. Maps still lie on the source.
    """

    model: ModelLike = SALIENCY_MODEL
    server: str | None = None
    rate: float = 5.0
    facing: tuple[float, float] | None = None
    overlay: bool = True
    width: int = 1920
    layout: str | None = None
    level: bool = True

    def __post_init__(self) -> None:
        if not 0 < self.rate <= MAX_RATE:
            raise InputError(f"The rate must be above 0 and at most {MAX_RATE} maps a second, not {self.rate:g}.")
        if self.width < 4:
            raise InputError(f"The overlay must be at least 4 pixels wide, not {self.width}.")
        if self.facing is not None and not (abs(self.facing[0]) <= 180 and abs(self.facing[1]) <= 90):
            raise InputError(f"A direction is a yaw from -180 to 180 and a pitch from -90 to 90, not {self.facing}.")


def predict_saliency(
    image: np.ndarray | PathLike, model: ModelLike = SALIENCY_MODEL, server: str | None = None
) -> np.ndarray:
    """Where people would look in a panorama: float32 (h, w) on the model's grid, with its peak at 1.

    Args:
        image: An equirectangular RGB array (H, W, 3) in 0..255, or a file.
        model: A shipped model, a run folder, a `.keras` file or a loaded model; with `server`, the served name.
        server: HOST:PORT of a TF Serving server.
    """
    panorama = Panorama.of(image)
    with open_predictor(model, SALIENCY, server) as predictor:
        mapper = Mapper(predictor)
        return mapper.still(panorama.picture(mapper.size), panorama.coverage)


def write_saliency(
    inputs: Iterable[PathLike],
    out: PathLike = "saliency",
    request: Request | None = None,
    overwrite: bool = False,
    progress: Callback | None = None,
) -> list[Path]:
    """For each `NAME.ext` among files and folders, write `NAME.npz` and `NAME.saliency.jpg` or `.mp4` in `out`.

    Without `overwrite`, only earlier results for the same source are replaced, and any other file in the way raises
    `OutputError` before the work starts. `progress(stage, done, total)` is called as it goes on, and cancels it by
    raising.

    Returns the files written. Sources that cannot be read raise `InputError`, after all the others are done.
    """
    request = request or Request()
    targets, failed = find_targets(inputs, Path(out), request.layout, request.overlay, overwrite)
    total, written = len(targets) + len(failed), []
    if targets:
        with reporting(progress), open_predictor(request.model, SALIENCY, request.server) as predictor:
            if request.facing is not None:
                Mapper(predictor).start(request.facing)  # A direction that the model cannot use fails once.
            for target in track_progress("Files", len(targets), targets, disable=True):
                if problem := _write(predictor, target, request):
                    failed.append(problem)
                else:
                    log.info("Wrote %s", " and ".join(map(str, target.outputs)))
                    written += target.outputs
    if failed:
        raise InputError(failed[0] if total == 1 else f"{len(failed)} of {total} files failed. {' '.join(failed)}")
    return written


def _write(predictor: Predictor, target: Target, request: Request) -> str | None:
    """Write one source's results, or say why it cannot be read. A model that cannot be used raises."""
    try:
        (_write_still if target.source.is_still else _write_video)(predictor, target, request)
    except ModelError:
        raise
    except InputError as error:
        return str(error)
    return None


def _tilt(predictor: Predictor, target: Target, request: Request) -> Tilt:
    return find_tilt(target.source, predictor) if request.level else LEVEL


def _write_still(predictor: Predictor, target: Target, request: Request) -> None:
    source, mapper, tilt = target.source, Mapper(predictor), _tilt(predictor, target, request)
    saliency = mapper.still(source.picture(size=mapper.size), source.coverage, request.facing, tilt)
    with write_maps(target.maps, target.maps_mark) as add:
        add(0.0, saliency)
        if target.overlay:
            image = source.picture(size=overlay_size(source, request.width))
            write_picture(target.overlay, overlay(image, saliency), spherical=True, mark=target.overlay_mark)


def _write_video(predictor: Predictor, target: Target, request: Request) -> None:
    source, mapper, size = target.source, Mapper(predictor), overlay_size(target.source, request.width)
    samples, clock = read_frames(source, mapper, request.rate, request.overlay, request.width)
    count = math.ceil(source.duration * clock.frame_rate)
    with samples, write_maps(target.maps, target.maps_mark) as add:
        tilt = _tilt(predictor, target, request)

        def stored() -> Iterator[tuple[Sample[av.VideoFrame], list[TimedMap]]]:
            shown = track_progress(source.path.name, count, samples, unit="frame")
            for sample, due in mapper.video(shown, clock, source.coverage, request.facing, tilt):
                for item in due:
                    add(*item)
                yield sample, due

        if not target.overlay:
            deque(stored(), maxlen=0)
            return
        with write_video(
            target.overlay, size, source.rate, spherical=True, sound=source, quick=True, mark=target.overlay_mark
        ) as video:
            for frame, saliency in blend(stored()):
                video.write(overlay_frame(Colour().to_video(frame, size), saliency))
