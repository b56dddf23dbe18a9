"""The one reader for videos and pictures, 360 or flat."""

import functools
import os
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from pano360.errors import InputError
from pano360.layouts import Coverage, Layout
from pano360.layouts.halves import Halves
from pano360.layouts.recognition import check_flat, find_layout
from pano360.layouts.seam import Exposure, SeamMap
from pano360.resampling import resize_picture
from pano360.sampling import panorama_map, panorama_rays
from pano360.shapes import MAX_SIDE, Size, check_size
from pano360.source.colour import rgb_to_video
from pano360.source.decoding import DecodedFrame, Decoder
from pano360.source.lens_tracks import open_unstitched, refusal
from pano360.source.planes import PLANAR_YUV, halved
from pano360.source.previews import TrackPreviews
from pano360.source.raw_files import RAW_SUFFIXES, is_raw, one_file_a_recording
from pano360.source.tilt import LEVEL, Tilt
from pano360.source.track import Orientation, Track, probe
from pano360.support.outputs import PathLike

PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff", ".heic", ".heif", ".hif", ".avif")
VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".wmv", ".flv", ".ogv", ".mxf"),
    *(".ts", ".mts", ".m2ts", ".mpg", ".mpeg"),
)

_cached_map = functools.lru_cache(2)(panorama_map)


@functools.lru_cache(2)
def _cached_seam_map(halves: Halves, stored: Size, size: Size) -> SeamMap:
    # The picture and the panorama have about the same detail, of which bilinear sampling would blur some.
    return SeamMap(halves, panorama_rays(size), stored, size, cv2.INTER_CUBIC)


@dataclass(frozen=True)
class Source:
    """A video or a still that has been checked. It holds no open file.

    Attributes:
        track: The stored pictures.
        sphere: How they cover the sphere, or None for flat footage.
        tilt: What `picture`, `read_segments` and `sample_frames` take out. A source is opened with none.
    """

    track: Track
    sphere: Layout | None
    resizes_as_exports: bool = True
    """Whether an equirectangular still is resized with the exports' filter, which is softer than that of video."""
    tilt: Tilt = LEVEL

    @property
    def path(self) -> Path:
        return self.track.path

    @property
    def layout(self) -> str:
        """The layout's name, as plans keep it, or "flat"."""
        return self.sphere.name if self.sphere else "flat"

    @property
    def is_still(self) -> bool:
        return self.track.is_still

    @property
    def duration(self) -> float:
        """Seconds from the first frame to the end of the last. A still lasts one segment."""
        return self.track.duration

    @property
    def rate(self) -> Fraction:
        """Frames a second."""
        return self.track.rate

    @property
    def coverage(self) -> Coverage:
        """The directions that have a picture. The rest of a panorama is black."""
        return self.sphere.coverage if self.sphere else Coverage()

    @property
    def size(self) -> Size:
        """Width and height in square pixels; for a sphere, of the 2:1 panorama with the same detail."""
        width, height = self.track.size
        if self.sphere is None:
            return max(1, min(round(width * self.track.pixel_aspect), MAX_SIDE)), height
        half = max(1, min(round(width / self.sphere.eyes[0] * 180 / self.sphere.span[0]), MAX_SIDE // 2))
        return 2 * half, half

    def picture(self, time: float = 0.0, size: Size | None = None) -> np.ndarray:
        """The picture at `time` as RGB uint8: upright, and equirectangular for a sphere."""
        with Decoder(self.track) as decoder:
            return self.levelled(decoder.at(time), check_size(size or self.size))

    def levelled(self, frame: DecodedFrame, size: Size) -> np.ndarray:
        """One of this source's decoded frames as `picture` gives it."""
        return self.tilt.levelled(self.present(frame.picture, size), frame.time)

    def present(self, frame: av.VideoFrame, size: Size) -> np.ndarray:
        """The same before the `tilt` is taken out: the sphere as it is read."""
        layout = self.sphere
        if layout is None:
            return np.ascontiguousarray(self.track.picture(frame, size))
        across, down = layout.eyes
        if layout.is_plain and self.is_still and self.resizes_as_exports and tuple(size) != self.size:
            # A model must see the same pixels as when it is given the file through an export.
            return resize_picture(self.present(frame, self.size), size)
        if layout.is_plain:
            return np.ascontiguousarray(layout.eye(self.track.picture(frame, (size[0] * across, size[1] * down))))
        if layout.halves:
            return self._stitched(frame, layout, size)
        # Shrinking first keeps the warp from aliasing. Multiples of 6 keep cube faces apart.
        width = 6 * max(1, round(min(size[0] * layout.span[0] / 360, self.track.size[0] / across) / 6))
        height = 6 * max(1, round(min(size[1] * layout.span[1] / 180, self.track.size[1] / down) / 6))
        eye = layout.eye(self.track.picture(frame, (width * across, height * down)))
        return _cached_map(layout, (width, height), tuple(size)).apply(eye)

    def _stitched(self, frame: av.VideoFrame, layout: Layout, size: Size) -> np.ndarray:
        """A frame of two lenses as a panorama."""
        assert layout.halves is not None
        # Shrinking first keeps the warp from aliasing. Even sides keep the lenses apart.
        wanted = size[0] * layout.span[0] / 360, size[1] * layout.span[1] / 180
        width, height = (2 * max(1, round(min(*sides) / 2)) for sides in zip(wanted, self.track.size, strict=True))
        picture = np.ascontiguousarray(self.track.picture(frame, (width, height)))
        seam_map = _cached_seam_map(layout.halves, (width, height), tuple(size))
        return seam_map.apply(picture, Exposure.measure(layout.halves, picture))

    def video_frame(self, frame: av.VideoFrame, size: Size) -> av.VideoFrame:
        """The picture of `present`, as it is written to a video. One that needs only scaling skips RGB."""
        if self.sphere != Layout() or self.track.orientation != Orientation():
            return rgb_to_video(self.present(frame, size))
        frame = self.track.cropped(frame)
        while frame.format.name in PLANAR_YUV and frame.width >= 2 * size[0] and frame.height >= 2 * size[1]:
            frame = halved(frame)
        return self.track.colour.to_video(frame, size)


def open_source(path: PathLike, layout: str | None = None) -> Source:
    """Open a 360 video or a panorama.

    The layout comes from `layout` if given, else from the file's tag, else from the picture. Black bars
    around the sphere are cut off. Unstitched lenses are fitted to the picture, and the source's `layout` keeps the fit.
    Raises `InputError` for a file that is unreadable, flat, or in a form that cannot be shown.
    """
    chosen = None if layout is None else Layout.parse(layout)
    track, first = probe(Path(path))
    if chosen.lenses if chosen else _is_unstitched(track):
        return Source(*open_unstitched(track, first, chosen.lenses if chosen else None))
    if chosen and is_raw(track.path):
        raise refusal(track, f"cannot be read as {chosen.name}")
    with closing(TrackPreviews(track, first)) as previews:
        sphere, bars = find_layout(previews, track.tag, chosen)
    return Source(track.without(bars), sphere)


def open_flat(path: PathLike) -> Source:
    """Open an ordinary video or photo, bars and all. Raises `InputError` if it is unreadable or clearly a sphere."""
    track, first = probe(Path(path))
    if _is_unstitched(track):
        raise refusal(track, "flat footage is wanted here")
    with closing(TrackPreviews(track, first)) as previews:
        check_flat(previews, track.tag)
    return Source(track, None)


def _is_unstitched(track: Track) -> bool:
    """Whether a file is a camera's raw one, by its suffix or by having a track for each lens."""
    return is_raw(track.path) or (track.twin_index is not None and not track.tag.layout)


def media_files(folder: PathLike, on_error: Callable[[OSError], None] | None = None) -> list[Path]:
    """The videos and pictures in a folder and its subfolders, sorted, without hidden ones.

    A recording that has a file for each lens is listed once.
    A folder that cannot be listed raises `OSError`, unless `on_error` is given to take the error.
    """
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"{folder} {'is not a folder' if folder.exists() else 'does not exist'}.")
    suffixes = PICTURE_SUFFIXES + VIDEO_SUFFIXES + tuple(RAW_SUFFIXES)
    found, pending, seen = [], [folder], set()
    while pending:
        current = pending.pop()
        if current.resolve() in seen:
            continue
        seen.add(current.resolve())
        try:
            entries = sorted(current.iterdir(), reverse=True)
        except OSError as error:
            if on_error is None:
                raise
            on_error(error)
            continue
        for entry in entries:
            if entry.name.startswith("."):
                continue
            if os.path.isdir(entry):  # noqa: PTH112 (never raises)
                pending.append(entry)
            elif entry.suffix.lower() in suffixes:
                found.append(entry)
    return one_file_a_recording(sorted(found))
