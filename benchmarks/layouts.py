"""How well 360 files and flat files are told apart.

    python -m benchmarks.layouts --spheres DIR... --flat DIR... [--list DIR...] [--sheet FILE.png]

Each picture is also squeezed or cropped into the shapes that make the task hard, put between bars, and packed
as stereo pairs and cube maps. `--list` prints the verdict on each file of a folder, and `--sheet` draws their views.
"""

import argparse
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from pano360.errors import InputError
from pano360.projection import rotate
from pano360.rectilinear import View
from pano360.rendering.camera import Camera
from pano360.source import Source, media_files, open_flat, open_source
from pano360.source.decoding import Decoder
from pano360.writing import write_picture

DUAL_FISHEYE = "e:dfisheye:w=768:h=384:h_fov=195:v_fov=195"


def v360(image: np.ndarray, options: str) -> np.ndarray:
    """An RGB picture through FFmpeg's `v360` filter."""
    graph = av.filter.Graph()
    source = graph.add_buffer(width=image.shape[1], height=image.shape[0], format="rgb24", time_base=Fraction(1))
    graph.link_nodes(source, graph.add("v360", options), graph.add("buffersink")).configure()
    graph.vpush(av.VideoFrame.from_ndarray(image, format="rgb24"))
    return graph.vpull().to_ndarray(format="rgb24")


def crop(image: np.ndarray, aspect: float) -> np.ndarray:
    height = min(len(image), round(image.shape[1] / aspect))
    return image[(len(image) - height) // 2 :][:height]


def framed(image: np.ndarray, aspect: float, level: int = 0) -> np.ndarray:
    """A picture between grey bars of this level, in a frame of `aspect`."""
    height, width = image.shape[:2]
    across, down = max(0, round(height * aspect - width) // 2), max(0, round(width / aspect - height) // 2)
    return np.pad(image, ((down, down), (across, across), (0, 0)), constant_values=level)


def painted(image: np.ndarray, top: float, bottom: float) -> np.ndarray:
    """A sphere that is black within these many degrees of its poles."""
    image = image.copy()
    image[: round(len(image) * top / 180)] = 0
    image[len(image) - round(len(image) * bottom / 180) :] = 0
    return image


def dual_fisheye(image: np.ndarray) -> np.ndarray:
    """A sphere as two lenses see it, with dark corners."""
    rows, columns = np.mgrid[:384, :768]
    is_lit = np.hypot(rows - 191.5, columns % 384 - 191.5) < 192
    return v360(image, DUAL_FISHEYE) * is_lit[..., None]


def mismatched_fisheyes(image: np.ndarray) -> np.ndarray:
    """Two circles from one place, taken by lenses that were far from back to back."""
    return np.hstack([dual_fisheye(rotate(image, 60, 40))[:, :384], dual_fisheye(image)[:, 384:]])


def stereo_fisheyes(image: np.ndarray) -> np.ndarray:
    return np.hstack([dual_fisheye(eye)[:, 384:] for eye in (image, rotate(image, 2))])


def youtube_stereo_eac(image: np.ndarray) -> np.ndarray:
    eyes = (v360(eye, "e:eac:w=576:h=512") for eye in (image, rotate(image, 2)))
    return np.hstack([np.rot90(eye, -1) for eye in eyes])


def squeezed(image: np.ndarray, aspect: float) -> np.ndarray:
    return cv2.resize(image, (round(576 * aspect), 576), interpolation=cv2.INTER_AREA)


def verdict(image: np.ndarray) -> str:
    """What `open_source` makes of a picture saved as a JPEG, with "in bars" if it cuts any off."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "picture.jpg"
        cv2.imwrite(str(path), image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])
        return outcome(open_source, path)


def outcome(opener: Callable[[Path], Source], path: Path) -> str:
    try:
        source = opener(path)
    except InputError:
        return "refused"
    if source.sphere and source.sphere.lenses:
        return source.sphere.projection
    return f"{source.layout} in bars" if source.track.bars else source.layout


def row(name: str, expected: str, results: list[str]) -> None:
    others = ", ".join(f"{count} {result}" for result, count in Counter(results).items() if result != expected)
    print(f"{name:34} {expected:24} {results.count(expected):5} of {len(results):<5} {others}", flush=True)


def spheres(paths: list[Path]) -> None:
    row("360 files, open_source", "equirectangular", [outcome(open_source, path) for path in paths])
    row("360 files, open_flat", "refused", [outcome(open_flat, path) for path in paths])
    sources = [open_source(path, "equirectangular") for path in paths]
    images = [source.picture(source.duration / 2, (1024, 512)) for source in sources]
    in_bars = "equirectangular in bars"
    cases = [
        ("turned, 2:1", "equirectangular", 2, lambda image: rotate(image, 100)),
        ("turned, 16:9", "equirectangular", 16 / 9, lambda image: rotate(image, 100)),
        ("top-bottom, 1:1", "top-bottom", 1, lambda image: np.vstack([image, rotate(image, 2)])),
        ("top-bottom, 16:9", "top-bottom", 16 / 9, lambda image: np.vstack([image, rotate(image, 2)])),
        ("side-by-side, 4:1", "side-by-side", 4, lambda image: np.hstack([image, rotate(image, 2)])),
        ("side-by-side, 2:1", "side-by-side", 2, lambda image: np.hstack([image, rotate(image, 2)])),
        ("cube map", "cubemap", 1.5, lambda image: v360(image, "e:c3x2:w=768:h=512")),
        ("cube map, other order", "refused", 1.5, lambda image: v360(image, "e:c3x2:out_forder=rludbf:w=768:h=512")),
        ("EAC", "eac", 16 / 9, lambda image: v360(image, "e:eac:w=1024:h=576")),
        ("YouTube's stereo EAC", "eac-side-by-side", 16 / 9, youtube_stereo_eac),
        ("letterboxed, 16:9", in_bars, 16 / 9, lambda image: framed(image, 16 / 9)),
        ("with a black line at the seam", in_bars, 2, lambda image: np.pad(image, ((0, 0), (3, 3), (0, 0)))),
        ("top-bottom, pillarboxed", "top-bottom in bars", 16 / 9, lambda image: framed(np.vstack([image] * 2), 16 / 9)),
        ("with a nadir patch, 16:9", "equirectangular", 16 / 9, lambda image: painted(image, 0, 20)),
        ("with two black poles, 2:1", "equirectangular", 2, lambda image: painted(image, 15, 15)),
        ("with a black sky and a patch, 16:9", "equirectangular", 16 / 9, lambda image: painted(image, 50, 10)),
        ("dual fisheye, 2:1", "dual-fisheye", 2, dual_fisheye),
        ("dual fisheye, stretched to 16:9", "dual-fisheye", 16 / 9, dual_fisheye),
        ("VR180 side-by-side", "refused", 2, lambda image: np.hstack([image[:, 256:768], image[:, 260:772]])),
        ("dual fisheye, no dark corners", "dual-fisheye", 2, lambda image: v360(image, DUAL_FISHEYE)),
        ("dual fisheye, no overlap", "dual-fisheye", 2, lambda image: v360(image, "e:dfisheye:w=768:h=384")),
        ("two fisheyes that do not meet", "refused", 2, mismatched_fisheyes),
        ("stereo fisheyes", "refused", 2, stereo_fisheyes),
    ]
    for name, expected, aspect, make in cases:
        row(f"  as {name}", expected, [verdict(squeezed(make(image), aspect)) for image in images])


def flat(paths: list[Path]) -> None:
    row("flat files, open_source", "refused", [outcome(open_source, path) for path in paths])
    results = [outcome(open_flat, path) for path in paths]
    row("flat files, open_flat", "flat", results)
    images = [open_flat(path).picture() for path, result in zip(paths, results, strict=True) if result == "flat"]
    for name, aspect in ("16:9", 16 / 9), ("2:1", 2):
        row(f"  cropped to {name}", "refused", [verdict(crop(image, aspect)) for image in images])
    for name, level in ("black", 0), ("white", 255):
        row(f"  with {name} side bars, 2:1", "refused", [verdict(framed(image, 2, level)) for image in images])
    row("  2.39:1, letterboxed to 2:1", "refused", [verdict(framed(crop(image, 2.39), 2)) for image in images])


def listing(paths: list[Path], sheet: Path | None) -> None:
    strips = []
    for path in paths:
        started = time.perf_counter()
        try:
            source = open_source(path)
        except InputError as error:
            print(f"{path.name:34} refused: {str(error).removeprefix(f'{path} ')}")
            continue
        print(f"{path.name:34} {source.layout} ({time.perf_counter() - started:.2f} s)")
        with Decoder(source.track) as decoder:
            frame, camera = decoder.at(source.duration / 2).picture, Camera(source, (320, 180))
        views = [camera.picture(frame, View(*direction, 100)) for direction in ((0, 0), (180, 0), (45, 60), (0, -80))]
        strips.append(np.hstack([source.present(frame, (360, 180)), *views]))
    if sheet and strips:
        write_picture(sheet, np.vstack(strips))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in "--spheres", "--flat", "--list":
        parser.add_argument(name, nargs="+", type=Path, default=[], metavar="DIR")
    parser.add_argument("--sheet", type=Path, metavar="FILE.png")
    arguments = parser.parse_args()
    if not (arguments.spheres or arguments.flat or arguments.list):
        parser.error("give at least one folder")
    for folders, measure in (arguments.spheres, spheres), (arguments.flat, flat):
        if folders:
            measure([path for folder in folders for path in media_files(folder)])
    listing([path for folder in arguments.list for path in media_files(folder)], arguments.sheet)


if __name__ == "__main__":
    main()
