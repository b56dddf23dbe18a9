"""`pano360.project` against py360convert and FFmpeg's `v360`, with a new direction on each call.

python -m benchmarks.project
"""

import statistics
import time
from collections.abc import Callable

import numpy as np
import py360convert

import pano360
from benchmarks.footage import scene
from benchmarks.layouts import v360

CASES = [((3840, 1920), (1280, 720)), ((5760, 2880), (1920, 1080)), ((1024, 512), (292, 219))]
FOV = 90.0
CALLS = 15


def mean_time(call: Callable[[float, float], np.ndarray]) -> float:
    """The mean over directions spread evenly on the sphere, the seam and the poles among them."""
    rng, times = np.random.default_rng(0), []
    call(1.0, 1.0)
    for height in np.linspace(-0.95, 0.95, CALLS):
        yaw, pitch = rng.uniform(-180, 180), float(np.degrees(np.arcsin(height)))
        started = time.perf_counter()
        call(yaw, pitch)
        times.append(time.perf_counter() - started)
    return statistics.mean(times)


def measure(image: np.ndarray, width: int, height: int) -> tuple[float, float, float]:
    tall = float(np.degrees(2 * np.arctan(np.tan(np.radians(FOV / 2)) * height / width)))
    shape = f"h_fov={FOV}:v_fov={tall}:w={width}:h={height}"
    return (
        mean_time(lambda yaw, pitch: pano360.project(image, yaw, pitch, FOV, (width, height))),
        mean_time(lambda yaw, pitch: py360convert.e2p(image, (FOV, tall), yaw, pitch, (height, width))),
        mean_time(lambda yaw, pitch: v360(image, f"e:flat:yaw={yaw}:pitch={pitch}:{shape}")),
    )


def main() -> None:
    print(f"{'panorama':>10} {'view':>10} {'pano360':>10} {'py360convert':>20} {'v360':>20}")
    for source, size in CASES:
        ours, *peers = measure(scene(*source), *size)
        cells = [f"{1000 * peer:.1f} ms, {peer / ours:.1f}x" for peer in peers]
        names = ["x".join(map(str, shape)) for shape in (source, size)]
        print(f"{names[0]:>10} {names[1]:>10} {1000 * ours:7.2f} ms {cells[0]:>20} {cells[1]:>20}", flush=True)


if __name__ == "__main__":
    main()
