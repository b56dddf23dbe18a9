"""Makes the 360 videos that the speed benchmarks read, and keeps them in a folder.

    python -m benchmarks.footage [NAME...] [--seconds 60] [--folder DIR]

Each is a textured sphere that turns slowly, with moving figures, sensor noise and four-channel sound. Ten
seconds are encoded and then repeated without encoding again, so there is a cut every ten seconds.
"""

import argparse
import itertools
import math
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from pano360.coordinates import grid_angles, to_vectors
from pano360.segments import sample_frames
from pano360.source import open_source
from pano360.support.outputs import atomic_file

FOLDER = Path(tempfile.gettempdir()) / "zoo360-footage"
RATE = 30
LOOP_SECONDS = 10


@dataclass(frozen=True)
class Format:
    """H.264 with B-frames, at a size, a bit rate in Mbit/s and a keyframe gap in frames."""

    width: int
    height: int
    megabits: int
    keyframe_gap: int


FORMATS = {
    "4k": Format(3840, 1920, 40, RATE),
    "5.7k": Format(5760, 2880, 90, RATE),
    "1080p": Format(1920, 1080, 10, RATE),
    "4k-long-gop": Format(3840, 1920, 40, LOOP_SECONDS * RATE),
}


def footage(name: str, seconds: int = 60, folder: Path = FOLDER, clip: Path | None = None) -> Path:
    """A video in one of `FORMATS`, made if the folder lacks it. `seconds` is rounded up to whole loops.

    With a real equirectangular `clip`, its pictures are enlarged and repeated in place of the generated scene.
    """
    loops = math.ceil(seconds / LOOP_SECONDS)
    path = folder / f"{clip.stem if clip else 'scene'}-{name}-{loops * LOOP_SECONDS}s.mp4"
    if not path.exists():
        with atomic_file(path) as partial:
            if loops == 1:
                _encode(FORMATS[name], partial, clip)
            else:
                repeat = ["-stream_loop", str(loops - 1), "-i", str(footage(name, LOOP_SECONDS, folder, clip))]
                command = [*repeat, *_sound(loops * LOOP_SECONDS), "-c:v", "copy", str(partial)]
                subprocess.run(["ffmpeg", "-v", "error", "-nostdin", *command], check=True)
    return path


def scene(width: int, height: int) -> np.ndarray:
    """An RGB panorama with detail at every scale: waves in space, sampled on the sphere."""
    rng = np.random.default_rng(0)
    vectors = to_vectors(*grid_angles(480, 960)).astype(np.float32)
    colour = np.full(vectors.shape, 120, np.float32)
    for frequency in np.geomspace(2, 120, 60):
        wave = np.sign(np.sin(vectors @ (frequency * rng.normal(size=3)).astype(np.float32)))
        colour += wave[..., None] * (rng.normal(size=3) * 5 + rng.normal() * 9) * frequency**-0.3
    image = cv2.resize(colour, (width, height), interpolation=cv2.INTER_CUBIC)
    grain = cv2.resize(rng.normal(0, 7, (height // 3, width // 3)).astype(np.float32), (width, height))
    grain *= np.cos(np.radians(grid_angles(height, width)[1])).astype(np.float32)
    return np.clip(image + grain[..., None], 0, 255).astype(np.uint8)


def _frames(width: int, height: int) -> Iterator[np.ndarray]:
    background = scene(width, height)
    for index in range(LOOP_SECONDS * RATE):
        image = np.roll(background, round(index / RATE * 3 * width / 360), axis=1)
        for figure in range(6):
            x = 0.15 * figure + 0.1 + 0.05 * math.sin(index / RATE * (0.5 + 0.2 * figure))
            axes = (width // 90, height // 12)
            cv2.ellipse(image, (round(x * width), height // 2), axes, 0, 0, 360, (230, 40 * figure, 60), -1)
        yield cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420)


def _enlarged(clip: Path, width: int, height: int) -> Iterator[np.ndarray]:
    source = open_source(clip)
    plays = (sample_frames(source, source.size, RATE) for _ in itertools.count())
    for sample in itertools.islice(itertools.chain.from_iterable(plays), LOOP_SECONDS * RATE):
        image = cv2.resize(sample.image, (width, height), interpolation=cv2.INTER_CUBIC)
        yield cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420)


def _sound(seconds: int) -> list[str]:
    tones = "|".join(f"0.2*sin({2 * math.pi * hertz:.1f}*t)" for hertz in (220, 330, 440, 550))
    return ["-f", "lavfi", "-i", f"aevalsrc={tones}:s=48000:d={seconds}", "-map", "0:v", "-map", "1:a", "-c:a", "aac"]


def _encode(form: Format, path: Path, clip: Path | None) -> None:
    rate = f"{form.megabits}M"
    command = ["ffmpeg", "-v", "error", "-f", "rawvideo", "-s", f"{form.width}x{form.height}", "-r", str(RATE)]
    command += ["-i", "-", *_sound(LOOP_SECONDS), "-vf", "noise=c0s=5:c0f=t", "-c:v", "libx264", "-preset", "veryfast"]
    command += ["-b:v", rate, "-maxrate", rate, "-bufsize", rate, "-g", str(form.keyframe_gap), "-sc_threshold", "0"]
    command += ["-colorspace", "bt709", str(path)]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as encoder:
        assert encoder.stdin is not None
        for frame in _enlarged(clip, form.width, form.height) if clip else _frames(form.width, form.height):
            encoder.stdin.write(frame.data)
    if encoder.returncode:
        raise subprocess.CalledProcessError(encoder.returncode, command)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(FORMATS)} (default: all)")
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--folder", type=Path, default=FOLDER)
    arguments = parser.parse_args()
    for name in arguments.names or FORMATS:
        path = footage(name, arguments.seconds, arguments.folder)
        print(f"{path}  {path.stat().st_size / 1e6:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
