"""What `steady` leaves of a camera's shake, and what it costs, on a folder of real 360 clips.

    python -m benchmarks.steady FOLDER [NAME...] [--seconds 3] [--rider]

Each clip is shaken by 2 degrees about each axis, at three frequencies from 2 to 5 Hz, and rendered with and without
`steady`. Jitter is measured in the rendered videos, by dense optical flow, which the stabiliser does not use: it is
the root mean square of the change in the picture's motion from one frame to the next.

    held, panning   Jitter with `steady` over jitter without, for a held view and for a pan of 15 degrees a second
    floor           What `held` would be with no shake added: the flow's own noise, and what moves in the scene
    own             The same as `held` for the clip as it is. "same" means that every frame is identical
    CPU             The CPU time that `steady` adds to the three renders together, and to each, at the default size
"""

import argparse
import itertools
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

import av
import cv2
import numpy as np

from pano360 import Keyframe, Plan, Shot, open_source, render
from pano360.coordinates import rotation
from pano360.layouts import Layout
from pano360.rectilinear import cell_centres
from pano360.sampling import panorama_map
from pano360.source.colour import rgb_to_video
from pano360.source.decoding import Decoder
from pano360.source.opening import Source, media_files
from pano360.writing import write_video

DEGREES, FOV, PAN = 2.0, 70.0, 15.0
FLOW_SIZE = (256, 144)


def shaken_copy(source: Source, seconds: float, has_rider: bool, out: Path) -> Path:
    """The clip's start with shake added. A rider is a picture that covers the half behind and does not shake."""
    rng = np.random.default_rng(list(source.path.name.encode()))
    hertz, phases = rng.permutation([2.0, rng.uniform(2, 5), 5.0]), rng.uniform(0, 2 * np.pi, 3)
    size, rider = source.size, None
    behind = np.abs(cell_centres(size[0])) > 0.5
    with Decoder(source.track) as decoder, write_video(out, size, source.rate) as video:
        for frame in itertools.islice(decoder.frames(0), round(seconds * source.rate)):
            camera = rotation(*DEGREES * np.sin(2 * np.pi * hertz * frame.time + phases))
            panorama = source.present(frame.picture, size)
            shaken = panorama_map(Layout(), size, size, camera).apply(panorama)
            if has_rider:
                rider = panorama[:, behind] if rider is None else rider
                shaken[:, behind] = rider
            video.write_frame(rgb_to_video(shaken), None)
    return out


def grey_frames(path: Path) -> np.ndarray:
    with av.open(path) as container:
        return np.array([frame.reformat(*FLOW_SIZE, "gray").to_ndarray() for frame in container.decode(video=0)])


def jitter(frames: np.ndarray) -> float:
    """In pixels. The motion is the median flow in each quarter of the picture, so that roll counts too."""
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    width, height = FLOW_SIZE
    motions = []
    for first, second in itertools.pairwise(frames):
        flow = search.calc(first, second, np.zeros((height, width, 2), np.float32))
        quarters = flow.reshape(2, height // 2, 2, width // 2, 2)
        motions.append(np.median(quarters[:, ::4, :, ::4], axis=(1, 3)))
    return float(np.sqrt(np.mean(np.diff(motions, axis=0) ** 2)))


@dataclass(frozen=True)
class Comparison:
    """Two renders of a shot. Each pair is without `steady`, then with it."""

    jitters: tuple[float, ...]
    cpu_seconds: tuple[float, ...]
    is_same: bool

    @property
    def share_left(self) -> str:
        return "same" if self.is_same else f"{self.jitters[1] / self.jitters[0]:.2f}"


def compare(video: Path, layout: str, shot: Shot, folder: Path) -> Comparison:
    frames, seconds = [], []
    for steady in False, True:
        started = time.process_time()
        out = render(Plan(video, (replace(shot, steady=steady),), layout=layout), folder / "reel.mp4")
        seconds.append(time.process_time() - started)
        frames.append(grey_frames(out))
    return Comparison(tuple(map(jitter, frames)), tuple(seconds), np.array_equal(frames[0], frames[1]))


def measure(source: Source, seconds: float, has_rider: bool) -> str:
    """A clip's row of the table."""
    still = Shot(0, seconds, (Keyframe(0, 0, 0, FOV),))
    pan = Shot(0, seconds, (Keyframe(0, -PAN * seconds / 2, 0, FOV), Keyframe(seconds, PAN * seconds / 2, 0, FOV)))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shaken = shaken_copy(source, seconds, has_rider, folder / "shaken.mp4")
        held, panning = (compare(shaken, "equirectangular", shot, folder) for shot in (still, pan))
        own = compare(source.path, source.layout, still, folder)
    floor = own.jitters[1] / held.jitters[0]
    plain, steady = np.transpose([held.cpu_seconds, panning.cpu_seconds, own.cpu_seconds])
    each = " ".join(f"{added:+5.0%}" for added in steady / plain - 1)
    shares = f"{held.share_left:>6} {panning.share_left:>8} {floor:6.2f} {own.share_left:>6}"
    return f"{source.path.stem:16} {shares} {steady.sum() / plain.sum() - 1:+6.0%}   {each}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help="of clips, without their suffix (default: all)")
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--rider", action="store_true", help="cover the half behind with what does not shake")
    arguments = parser.parse_args()
    print(f"{'clip':16} {'held':>6} {'panning':>8} {'floor':>6} {'own':>6} {'CPU':>6}   CPU, each")
    for path in media_files(arguments.folder):
        if arguments.names and path.stem not in arguments.names:
            continue
        source = open_source(path)
        if not source.is_still:
            print(measure(source, min(arguments.seconds, source.duration), arguments.rider), flush=True)


if __name__ == "__main__":
    main()
