"""Writing videos and pictures, whole or not at all."""

import contextlib
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import OutputContainer
from av.video.frame import PictureType
from av.video.reformatter import ColorPrimaries, ColorRange, ColorTrc

from pano360.errors import InputError, OutputError
from pano360.layouts import boxes
from pano360.layouts.tags import add_photo_sphere
from pano360.rectilinear import View
from pano360.shapes import Size, check_size
from pano360.source.colour import BT709, rgb_to_video
from pano360.source.loudness import Limiter, stereo_frame
from pano360.source.opening import Source
from pano360.source.sound import SoundReader
from pano360.source.sound_decoding import SAMPLE_RATE
from pano360.support.outputs import PathLike, naming_failure
from pano360.support.provenance import Mark, marked_file
from pano360.writing.soundtrack import Soundtrack, fade_out

VIDEO_OUTPUTS = (".mp4", ".m4v", ".mov")
PICTURE_OUTPUTS = (".jpg", ".jpeg", ".png")
X264_OPTIONS = {"preset": "veryfast", "crf": "20"}
QUICK_OPTIONS = {"preset": "ultrafast", "crf": "25", "x264-params": "deblock=1"}
"""As close to the source as `X264_OPTIONS`, in about a third of the time and twice the bytes."""

_AHEAD = View(0.0, 0.0, 90.0)


class VideoWriter:
    """Takes the frames of a video, in order. `write_video` makes one."""

    def __init__(
        self,
        path: Path,
        container: OutputContainer,
        size: Size,
        rate: Fraction,
        options: dict[str, str],
        sound: Soundtrack | bool,
        start: float,
        limit_peaks: bool,
    ) -> None:
        self.frames = 0
        self._path, self._container, self._size, self._rate = path, container, size, rate
        self._soundtrack = sound if isinstance(sound, Soundtrack) else None
        self._start = start
        self._limiter = Limiter() if limit_peaks else None
        self._video = container.add_stream("libx264", rate, options=dict(options))
        codec = self._video.codec_context
        codec.width, codec.height, codec.pix_fmt, codec.thread_type = *size, "yuv420p", "FRAME"
        codec.colorspace, codec.color_range = BT709, ColorRange.MPEG
        codec.color_primaries, codec.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
        self._audio = container.add_stream("aac", SAMPLE_RATE, layout="stereo", bit_rate=192000) if sound else None
        self._samples = 0
        # The latest frame's sound waits, so that it can fade out if it is the last.
        self._held: np.ndarray | None = None

    def write(self, image: np.ndarray | av.VideoFrame) -> None:
        """Add a frame of the video's size: RGB uint8, or one from `Colour.to_video`."""
        if isinstance(image, np.ndarray):
            if image.shape != (self._size[1], self._size[0], 3) or image.dtype != np.uint8:
                raise InputError(f"A frame must be uint8 {(*self._size[::-1], 3)}, not {image.dtype} {image.shape}.")
            image = rgb_to_video(image)
        time = self._start + float(self.frames / self._rate)
        self.write_frame(image, self._soundtrack.next_frame(time, _AHEAD) if self._soundtrack else None)

    def write_frame(self, frame: av.VideoFrame, sound: np.ndarray | None) -> None:
        """Add a frame from `Colour.to_video`, with its sound from a `Soundtrack` if the video has sound."""
        frame.pts, frame.time_base, frame.pict_type = self.frames, 1 / self._rate, PictureType.NONE
        self.frames += 1
        with _writing(self._path):
            self._container.mux(self._video.encode(frame))
        if self._held is not None:
            self._write_sound(self._held)
        self._held = sound

    def _write_sound(self, sound: np.ndarray | None) -> None:
        """Encode the next piece of sound. None marks the end."""
        assert self._audio is not None
        pieces = [] if sound is None else [sound]
        for piece in self._limiter.run(sound) if self._limiter else pieces:
            block = stereo_frame(np.clip(piece, -1, 1), self._samples)
            self._samples += block.samples
            with _writing(self._path):
                self._container.mux(self._audio.encode(block))

    def _finish(self) -> None:
        if not self.frames:
            raise OutputError(f"Cannot write {self._path}: the video has no frames.")
        if self._held is not None:
            self._write_sound(fade_out(self._held))
            self._write_sound(None)
        with _writing(self._path):
            self._container.mux(self._video.encode(None))
            if self._audio:
                self._container.mux(self._audio.encode(None))
            self._container.close()


@contextlib.contextmanager
def write_video(
    path: PathLike,
    size: Size,
    rate: float | Fraction,
    *,
    spherical: bool = False,
    sound: Source | bool | None = None,
    start: float = 0.0,
    quick: bool = False,
    limit_peaks: bool = False,
    mark: Mark | None = None,
) -> Iterator[VideoWriter]:
    """Write H.264 in MP4. The file appears when the block ends without an error.

    Args:
        size: Width and height, both even.
        rate: Frames a second.
        spherical: Tag the video as an equirectangular sphere.
        sound: A source whose sound, if it has any, runs along from `start` seconds, as stereo. Or True, to give each
            frame's sound to `write_frame`.
        quick: Encode with `QUICK_OPTIONS`.
        limit_peaks: Turn down the peaks of sound that would clip.
        mark: What the video is and was made from, by which a command knows it as its own.

    Example:
        with write_video("out.mp4", (1024, 512), source.rate, spherical=True, sound=source) as video:
            for sample in sample_frames(source, (1024, 512), source.rate):
                video.write(sample.image)
    """
    path, rate = Path(path), Fraction(rate).limit_denominator(1001)
    check_suffix(path, VIDEO_OUTPUTS)
    check_video_size(size)
    with contextlib.ExitStack() as stack:
        soundtrack: Soundtrack | bool = sound is True
        if isinstance(sound, Source) and sound.track.has_sound:
            soundtrack = stack.enter_context(contextlib.closing(Soundtrack(rate, SoundReader(sound))))
        partial = stack.enter_context(marked_file(path, mark))
        with _writing(path):
            options = {} if spherical else {"movflags": "+faststart"}
            container = av.open(f"file:{partial}", "w", container_options=options)
        try:
            x264_options = QUICK_OPTIONS if quick else X264_OPTIONS
            writer = VideoWriter(path, container, size, rate, x264_options, soundtrack, start, limit_peaks)
            yield writer
            writer._finish()
        finally:
            with contextlib.suppress(av.FFmpegError, OSError):
                container.close()
        if spherical:
            with _writing(path):
                boxes.add_to_video_track(partial, boxes.EQUIRECTANGULAR)


def write_picture(path: PathLike, image: np.ndarray, *, spherical: bool = False, mark: Mark | None = None) -> None:
    """Write RGB (h, w, 3) or grey (h, w) pixels as JPEG or PNG, by the suffix. PNG also takes uint16.

    With `spherical`, a JPEG is tagged as a Photo Sphere. `mark` is as for `write_video`.
    """
    path = Path(path)
    check_suffix(path, PICTURE_OUTPUTS)
    data = encode_picture(image, path.suffix)
    if spherical and path.suffix.lower() != ".png":
        data = add_photo_sphere(data, (image.shape[1], image.shape[0]))
    with marked_file(path, mark) as partial, _writing(path):
        partial.write_bytes(data)


def encode_picture(image: np.ndarray, suffix: str = ".jpg", quality: int = 95) -> bytes:
    """The bytes of a JPEG or PNG file of RGB or grey pixels."""
    if image.dtype != np.uint8 and (image.dtype, suffix.lower()) != (np.uint16, ".png"):
        raise InputError(f"A {suffix} picture cannot hold {image.dtype} pixels. Convert them to uint8.")
    stored = cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.shape[2:] == (3,) else image
    settings = [] if suffix.lower() == ".png" else [cv2.IMWRITE_JPEG_QUALITY, quality]
    return cv2.imencode(suffix, stored, settings)[1].tobytes()


def check_suffix(path: Path, suffixes: tuple[str, ...]) -> None:
    """Refuse a name that does not end in one of `suffixes`."""
    if path.suffix.lower() not in suffixes:
        raise OutputError(f"Cannot write {path}: its name must end in {' or '.join(suffixes)}.")


def check_video_size(size: Size) -> None:
    """Refuse a size that 4:2:0 H.264 cannot have."""
    if any(side % 2 for side in check_size(size)):
        raise InputError(f"A video's width and height must be even, and {size[0]}x{size[1]} is not.")


def _writing(path: Path) -> contextlib.AbstractContextManager[None]:
    return naming_failure(path, av.FFmpegError)
