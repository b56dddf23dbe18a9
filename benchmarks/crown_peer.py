"""Times torch-harmonics for `benchmarks.crown_conv`, which runs this in the peer's own Python."""

import functools
import json
import math
import sys
from collections.abc import Callable

import torch
import torch_harmonics

from benchmarks.crown_shapes import SUITES, Shape, seconds


def best_per_frame(work: Callable[[torch.Tensor], object], shape: Shape) -> tuple[float, int]:
    """Seconds a frame at the best batch size, and that size. The batch doubles for as long as that helps."""
    best = math.inf, 0
    for batch in (1, 2, 4, 8, 16):
        inputs = torch.randn(batch, shape.channels, shape.height, shape.width, requires_grad=True)
        taken = seconds(functools.partial(work, inputs)) / batch
        if taken > best[0]:
            break
        best = taken, batch
    return best


def measure(shape: Shape) -> list[tuple[float, int]]:
    grid = shape.height, shape.width
    layer = torch_harmonics.DiscreteContinuousConvS2(
        shape.channels,
        shape.filters,
        grid,
        grid,
        kernel_shape=(2 * shape.rings, shape.bearings),
        theta_cutoff=math.radians(shape.radius),
    )

    def with_gradients(inputs: torch.Tensor) -> object:
        return torch.autograd.grad(layer(inputs).square().sum(), [inputs, *layer.parameters()])

    return [best_per_frame(torch.no_grad()(layer), shape), best_per_frame(with_gradients, shape)]


if __name__ == "__main__":
    print(json.dumps([measure(shape) for shape in SUITES[sys.argv[1]]]))
