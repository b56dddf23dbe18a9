"""Rendering from two fisheye lenses against FFmpeg's `v360`, and how faithfully a sphere comes back from them.

    python -m benchmarks.lenses [--width 3840] [--seconds 4] [--size 1280x720] [--spheres DIR...]

Both renderers decode the same dual-fisheye video, follow a camera that crosses the seam, and encode with the same
settings. They run in this process and are compared by CPU time over all threads. Ours also blends the seam and matches
exposure, which `v360` does not. The lenses' fit is timed apart, since a plan keeps it.

With `--spheres`, each panorama is instead stored as two circles by `v360`, at fields of view from 185 to 205 degrees,
and read with no options. `v360`'s own way back, given the true field of view, is the reference.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.footage import RATE, scene
from benchmarks.layouts import v360
from pano360 import Keyframe, Plan, Shot, open_source, render
from pano360.errors import InputError
from pano360.shapes import Size, parse_size
from pano360.source import media_files
from pano360.writing import X264_OPTIONS, write_picture, write_video

LENS_FOV, PITCH, FOV = 195, 10.0, 90.0


def as_circles(sphere: np.ndarray, fov: float) -> np.ndarray:
    height, width = sphere.shape[:2]
    return v360(sphere, f"e:dfisheye:w={width}:h={height}:h_fov={fov}:v_fov={fov}")


def make_footage(path: Path, width: int, seconds: float) -> None:
    """A still scene under sensor noise, through two lenses of which one is a tenth darker."""
    circles = as_circles(scene(width, width // 2), LENS_FOV)
    circles[:, : width // 2] = circles[:, : width // 2] * 0.9
    noise = np.random.default_rng(0).integers(0, 8, (width // 2, width, 1), np.uint8).repeat(3, axis=2)
    with write_video(path, (width, width // 2), RATE) as video:
        for index in range(round(seconds * RATE)):
            video.write(cv2.add(circles, np.roll(noise, 17 * index, axis=0)))


def render_with_v360(video: Path, shot: Shot, size: Size, out: Path) -> None:
    """The camera keeps its pitch, because `v360` builds its map again for each angle that changes."""
    tall = np.degrees(2 * np.arctan(np.tan(np.radians(FOV / 2)) * size[1] / size[0]))
    view = f"pitch={PITCH}:h_fov={FOV}:v_fov={tall}:w={size[0]}:h={size[1]}:reset_rot=1"
    with av.open(video) as source, av.open(out, "w") as target:
        stream = source.streams.video[0]
        stream.codec_context.thread_type = "AUTO"
        graph = av.filter.Graph()
        camera = graph.add("v360", f"dfisheye:flat:ih_fov={LENS_FOV}:iv_fov={LENS_FOV}:{view}")
        graph.link_nodes(graph.add_buffer(template=stream), camera, graph.add("buffersink")).configure()
        encoder = target.add_stream("libx264", RATE, options=X264_OPTIONS, width=size[0], height=size[1])
        for frame in source.decode(stream):
            camera.process_command("yaw", str(shot.view_at(frame.time).yaw))
            graph.vpush(frame)
            picture = graph.vpull()
            picture.pict_type = av.video.frame.PictureType.NONE
            target.mux(encoder.encode(picture))
        target.mux(encoder.encode(None))


def cpu_seconds(job: Callable[[], object]) -> float:
    started = time.process_time()
    job()
    return time.process_time() - started


def speed(width: int, seconds: float, size: Size, folder: Path) -> None:
    video = folder / "lenses.mp4"
    make_footage(video, width, seconds)
    fit = cpu_seconds(lambda: open_source(video))
    shot = Shot(0, seconds, (Keyframe(0, 20, PITCH, FOV), Keyframe(seconds, 160, PITCH, FOV)), steady=False)
    plan = Plan(video, (shot,), f"{size[0]}:{size[1]}", open_source(video).layout)
    ours = cpu_seconds(lambda: render(plan, folder / "ours.mp4", size=size))
    theirs = cpu_seconds(lambda: render_with_v360(video, shot, size, folder / "v360.mp4"))
    print(f"CPU seconds for {seconds:g} s of {width}x{width // 2} to {size[0]}x{size[1]}")
    print(f"pano360 {ours:.2f}   v360 {theirs:.2f}   ratio {theirs / ours:.1f}x   fit {fit:.2f}")


def fidelity(paths: list[Path], folder: Path) -> None:
    ours, theirs = [], []
    for index, path in enumerate(paths):
        sphere, fov = open_source(path).picture(), 185 + 5 * (index % 5)
        size = sphere.shape[1], sphere.shape[0]
        circles = as_circles(sphere, fov)
        write_picture(folder / "circles.png", circles)
        try:
            ours.append(cv2.PSNR(open_source(folder / "circles.png").picture(0, size), sphere))
        except InputError:
            ours.append(0.0)
        theirs.append(cv2.PSNR(v360(circles, f"dfisheye:e:ih_fov={fov}:iv_fov={fov}:w={size[0]}:h={size[1]}"), sphere))
        print(f"{path.name:40} {fov} degrees   pano360 {ours[-1]:.1f} dB   v360 {theirs[-1]:.1f} dB", flush=True)
    for name, scores in ("pano360", ours), ("v360", theirs):
        passed = sum(score >= 30 for score in scores)
        print(f"{name}: median {np.median(scores):.1f} dB, least {min(scores):.1f}, {passed} of {len(scores)} reach 30")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--width", type=int, default=3840)
    parser.add_argument("--seconds", type=float, default=4)
    parser.add_argument("--size", type=parse_size, default=(1280, 720))
    parser.add_argument("--spheres", nargs="+", type=Path, default=[], metavar="DIR")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.spheres:
            fidelity([path for spheres in arguments.spheres for path in media_files(spheres)], Path(folder))
        else:
            speed(arguments.width, arguments.seconds, arguments.size, Path(folder))


if __name__ == "__main__":
    main()
