"""A plan to a flat video with sound, or to a picture."""

import math
from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path

import av
import numpy as np

from pano360.errors import InputError
from pano360.plan.file import Plan, Shot
from pano360.rectilinear import View
from pano360.rendering.camera import Camera
from pano360.shapes import Size, check_size, parse_aspect, refit_fov
from pano360.source.decoding import SLACK, Decoder
from pano360.source.opening import Source, open_source
from pano360.support.outputs import PathLike, check_file
from pano360.support.prefetch import Prefetcher
from pano360.support.progress import progress
from pano360.support.provenance import Mark
from pano360.writing.encoders import (
    PICTURE_OUTPUTS,
    VIDEO_OUTPUTS,
    VideoWriter,
    check_suffix,
    check_video_size,
    write_picture,
    write_video,
)

REEL = "reel"
"""The kind in the `Mark` of a rendered video or picture."""
_OVERRUN = 0.5
"""A shot may end this many seconds after the last frame: players show a length that includes the sound."""


def render(plan: Plan | PathLike, out: PathLike, aspect: str | None = None, size: Size | None = None) -> Path:
    """Render a plan, or a plan file, as an MP4 video; for a still source, its first view as a picture.

    Args:
        aspect: Such as "9:16", if not the plan's. The angle of the longer side is kept.
        size: Width and height, if not those of `output_size`.

    Returns:
        `out`, which appears whole or not at all.
    """
    if not isinstance(plan, Plan):
        check_file(out, [plan])
        plan = Plan.load(plan)
    aspect = plan.aspect if aspect is None else aspect
    aspects = parse_aspect(plan.aspect), parse_aspect(aspect)
    source = open_source(plan.source, plan.layout)
    check_output(out, source)
    size = output_size(source, aspect, size)
    camera = Camera(source, size)
    mark = Mark.of(REEL, [source.path])

    def view_at(shot: Shot, time: float) -> View:
        view = shot.view_at(time)
        return replace(view, fov=refit_fov(view.fov, *aspects))

    if source.is_still:
        with Decoder(source.track) as decoder:
            first_view = view_at(plan.shots[0], plan.shots[0].start)
            write_picture(out, camera.picture(decoder.at(0).picture, first_view), mark=mark)
        return Path(out)

    # All decoding stays off the main thread, where PyAV can swallow a Ctrl-C that lands on the end of a stream.
    def views(video: VideoWriter) -> Generator[tuple[av.VideoFrame, np.ndarray | None], None, None]:
        with Decoder(source.track) as decoder:
            for shot in plan.shots:
                for time, picture in _frames(decoder, shot):
                    view = view_at(shot, time)
                    yield camera.video_frame(picture, view), video.next_sound(time, view)

    _check_times(plan, source)
    with (
        write_video(out, size, source.rate, sound=source, mark=mark) as video,
        Prefetcher(views(video), depth=8) as frames,
        progress("Rendering", round(plan.duration * source.rate), unit="frame") as bar,
    ):
        for frame, sound in frames:
            video.write_frame(frame, sound)
            bar.total = max(bar.total, video.frames)
            bar.update()
        bar.total = video.frames
    return Path(out)


def output_size(source: Source, aspect: str, size: Size | None = None) -> Size:
    """The size to render at: `size`, checked against the aspect, or the default.

    The default fits in 1920x1080, either way up. For a source under 3840 pixels around it shrinks in
    proportion, down to a third.
    """
    ratio = parse_aspect(aspect)
    if size is None:
        long = max(ratio, 1 / ratio)
        short = min(1080, 1920 / long) * min(max(source.size[0] / 3840, 1 / 3), 1)
        sides = 2 * round(short * long / 2), 2 * round(short / 2)
        return sides if ratio >= 1 else (sides[1], sides[0])
    width, height = check_size(size)
    if not source.is_still:
        check_video_size(size)
    if abs(width - height * ratio) > max(0.01 * width, 1 + ratio):
        divisor = math.gcd(width, height)
        raise InputError(
            f"The size {width}x{height} does not have the aspect {aspect}. "
            f"Give another size, or add --aspect {width // divisor}:{height // divisor}."
        )
    return width, height


def check_output(out: PathLike, source: Source) -> None:
    """Refuse an output that is the source, cannot be written, or has the wrong suffix for it."""
    check_file(out, [source.path])
    check_suffix(Path(out), PICTURE_OUTPUTS if source.is_still else VIDEO_OUTPUTS)


def _check_times(plan: Plan, source: Source) -> None:
    for number, shot in enumerate(plan.shots, 1):
        for field, time, limit in ("start", shot.start, -SLACK), ("end", shot.end, _OVERRUN):
            if time > source.duration + limit:
                raise InputError(
                    f'shot {number}: "{field}" is {time:g}, and {source.path} lasts only {source.duration:.2f} s.'
                )


def _frames(decoder: Decoder, shot: Shot) -> Iterator[tuple[float, av.VideoFrame]]:
    """Source times and pictures for a shot, at a constant rate. None comes from beyond its ends."""
    period, end = float(1 / decoder.track.rate), min(shot.end, decoder.track.duration)
    start, first = shot.start, decoder.at(shot.start).time
    # Begin on a frame, unless the picture is being held, as happens at a variable rate.
    if abs(first - start) <= SLACK:
        start = first
    elif decoder.following and decoder.following.time < min(start + period + SLACK, end - SLACK):
        start = decoder.following.time
    last = end - 1.01 * SLACK
    for index in range(max(1, math.ceil((last - start) / period))):
        time = start + index * period
        yield time, decoder.at(max(start, min(time + period / 2, last - SLACK))).picture
