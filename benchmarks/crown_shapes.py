"""The layers that the crown benchmarks time, and their clock. The standard library only, for the peer's Python."""

import time
from collections.abc import Callable
from typing import NamedTuple


class Shape(NamedTuple):
    height: int
    width: int
    channels: int
    filters: int
    radius: float
    rings: int
    bearings: int

    def __str__(self) -> str:
        return "{}x{}, {} to {}, {:g}, ({}, {})".format(*self)


SUITES = {
    "paper": [
        Shape(150, 300, 4, 64, 5.625, 8, 16),
        Shape(75, 150, 64, 128, 11.25, 4, 8),
        Shape(38, 75, 128, 256, 45, 4, 8),
        Shape(19, 38, 256, 256, 180, 4, 8),
        Shape(38, 75, 512, 128, 45, 4, 8),
        Shape(75, 150, 256, 64, 11.25, 4, 8),
        Shape(150, 300, 128, 1, 5.625, 4, 8),
    ],
    # Shapes that played no part in fitting the layer's cost model.
    "other": [
        Shape(16, 32, 48, 48, 30, 2, 6),
        Shape(32, 64, 24, 24, 12, 2, 4),
        Shape(45, 91, 40, 72, 20, 3, 5),
        Shape(128, 256, 32, 32, 4, 3, 6),
        Shape(96, 96, 96, 12, 60, 4, 8),
    ],
    # Few channels and small crowns, which suit a sparse convolution best.
    # The cost model was fitted on the first two.
    "narrow": [
        Shape(256, 512, 3, 16, 2, 2, 4),
        Shape(64, 128, 8, 8, 6, 2, 4),
        Shape(180, 360, 3, 8, 4, 3, 6),
        Shape(224, 448, 3, 32, 2.5, 4, 8),
        Shape(100, 200, 6, 12, 5, 2, 6),
        Shape(192, 384, 10, 2, 3, 2, 4),
        Shape(360, 720, 4, 4, 1.5, 2, 4),
        Shape(127, 254, 3, 16, 4, 2, 4),
    ],
}


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The least time of some runs, after one to warm up. Quick work is repeated for a tenth of a second."""
    work()
    times: list[float] = []
    while len(times) < repeats or sum(times) < 0.1:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)
