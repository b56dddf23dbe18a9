"""A plan to a flat video with sound, or to a picture."""

import functools
import math
from collections.abc import Sequence
from pathlib import Path

from pano360.errors import InputError
from pano360.plan.file import Plan
from pano360.rendering.reel import Reel
from pano360.shapes import Size, check_size, parse_aspect
from pano360.source.opening import Source, open_source
from pano360.support.outputs import PathLike, check_file
from pano360.support.prefetch import Prefetcher
from pano360.support.progress import progress
from pano360.support.provenance import Mark
from pano360.writing.encoders import (
    PICTURE_OUTPUTS,
    VIDEO_OUTPUTS,
    check_suffix,
    check_video_size,
    write_picture,
    write_video,
)

REEL = "reel"
"""The kind in the `Mark` of a rendered video or picture."""


def render(plan: Plan | PathLike, out: PathLike, aspect: str | None = None, size: Size | None = None) -> Path:
    """Render a plan, or a plan file, as an MP4 video; for one still, its first view as a picture.

    Args:
        aspect: Such as "9:16", if not the plan's. The angle of the longer side is kept.
        size: Width and height, if not the `output_size` of the finest source.

    Returns:
        `out`, which appears whole or not at all.
    """
    if not isinstance(plan, Plan):
        check_file(out, [plan])
        plan = Plan.load(plan)
    aspect = plan.aspect if aspect is None else aspect
    sources = open_sources(plan)
    check_output(out, *sources)
    size = _reel_size(sources, aspect, size)
    reel = Reel(plan, sources, aspect, size)
    mark = Mark.of(REEL, plan.sources)
    if _is_picture(sources):
        write_picture(out, reel.picture(), mark=mark)
        return Path(out)
    limit_peaks = plan.loudness is not None
    # All decoding stays off the main thread, where PyAV can swallow a Ctrl-C that lands on the end of a stream.
    with (
        write_video(out, size, reel.rate, sound=reel.has_sound, limit_peaks=limit_peaks, mark=mark) as video,
        Prefetcher(reel.frames(), depth=8) as frames,
        progress("Rendering", round(plan.duration * reel.rate), unit="frame") as bar,
    ):
        for frame, sound in frames:
            video.write_frame(frame, sound)
            bar.total = max(bar.total, video.frames)
            bar.update()
        bar.total = video.frames
    return Path(out)


def open_sources(plan: Plan) -> list[Source]:
    """The source of each of a plan's shots. A file is opened once for each layout that it is read in."""
    open_once = functools.cache(open_source)
    return [open_once(plan.source_of(shot), plan.layout_of(shot)) for shot in plan.shots]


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


def check_output(out: PathLike, *sources: Source) -> None:
    """Refuse an output that is one of a reel's sources, cannot be written, or has the wrong suffix for them."""
    check_file(out, {source.path for source in sources})
    check_suffix(Path(out), PICTURE_OUTPUTS if _is_picture(sources) else VIDEO_OUTPUTS)


def _is_picture(sources: Sequence[Source]) -> bool:
    """Whether a reel of these sources is a picture: they are all one still."""
    return all(source.is_still and source.path == sources[0].path for source in sources)


def _reel_size(sources: Sequence[Source], aspect: str, size: Size | None) -> Size:
    """The `output_size` of the finest source."""
    size = output_size(max(sources, key=lambda source: source.size[0]), aspect, size)
    if not _is_picture(sources):
        check_video_size(size)
    return size
