"""Crown convolution beside torch-harmonics, the paper's per-row method and the matrix-product limit.

python -m venv /tmp/peer && /tmp/peer/bin/pip install torch torch-harmonics==0.9.4
python -m benchmarks.crown_conv /tmp/peer/bin/python [--suite other|narrow]
"""

import argparse
import json
import subprocess
import time

import numpy as np
import tensorflow as tf

from benchmarks.crown_shapes import SUITES, Shape, seconds
from layers.crown_conv import SphericalCrownConv
from layers.crown_geometry import Crown, row_weights

COLUMNS = ["batch 1", "batch 8", "peer", "gradients 1", "gradients 8", "peer", "per row", "limit"]


def per_row(shape: Shape, inputs: tf.Tensor, kernel: tf.Tensor) -> tuple[float, np.ndarray]:
    """Seconds and output of the paper's method: resample the kernel for each row, and convolve that row."""
    crown = Crown(shape.height, shape.width, shape.radius, shape.rings, shape.bearings)
    if crown.spokes != crown.bearings:
        kernel = tf.reshape(
            tf.stack([kernel, (kernel + tf.roll(kernel, -1, 1)) / 2], 2), (shape.rings, crown.spokes, -1)
        )
    kernel = tf.reshape(kernel, (shape.rings * crown.spokes, -1))
    rows, taken = [], 0.0
    for row in range(shape.height):
        offsets, rings, spokes = row_weights(crown, row)
        weights = np.einsum("xya,xyb->yxab", rings, spokes).reshape(-1, len(kernel)).astype(np.float32)
        sources, columns = crown.sources(row), np.arange(offsets[0], shape.width + offsets[-1]) % shape.width
        start = time.perf_counter()
        resampled = tf.reshape(tf.matmul(weights, kernel), (len(sources), len(offsets), shape.channels, -1))
        band = tf.gather(inputs[:, sources[0] : sources[-1] + 1], columns, axis=2)
        rows.append(tf.nn.conv2d(band, resampled, 1, "VALID").numpy())
        taken += time.perf_counter() - start
    return taken, np.concatenate(rows, axis=1)


def measure(shape: Shape, peer: list[list[float]], rate: float) -> tuple[list[float], float]:
    """Seconds a frame for each of `COLUMNS`, and how far the layer is from the per-row method."""
    layer = SphericalCrownConv(shape.filters, shape.radius, (shape.rings, shape.bearings))
    layer.build((None, *shape[:3]))

    def with_gradients(inputs: tf.Tensor) -> list[tf.Tensor]:
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            loss = tf.reduce_sum(tf.square(layer(inputs)))
        return tape.gradient(loss, [inputs, *layer.trainable_variables])

    def per_frame(function: tf.types.experimental.PolymorphicFunction, batch: int) -> float:
        inputs = tf.random.normal((batch, *shape[:3]))
        return seconds(lambda: function(inputs)) / batch

    times = []
    for work, (peer_time, _) in zip((layer, with_gradients), peer, strict=True):
        function = tf.function(work, input_signature=[tf.TensorSpec((None, *shape[:3]))])
        times += [per_frame(function, 1), per_frame(function, 8), peer_time]
    inputs = tf.random.normal((1, *shape[:3]))
    taken, expected = per_row(shape, inputs, layer.kernel.value)
    mixing = 2 * np.prod(shape[:4]) * shape.rings * shape.bearings
    return [*times, taken, mixing / rate], np.abs(layer(inputs) - expected).max() / np.abs(expected).max()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("peer", help="a Python that has torch-harmonics")
    parser.add_argument("--suite", choices=SUITES, default="paper")
    args = parser.parse_args()
    # The peer runs on the CPU. There a call returns only when its work is done.
    tf.config.set_visible_devices([], "GPU")
    command = [args.peer, "-m", "benchmarks.crown_peer", args.suite]
    peers = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])
    square = tf.random.normal((2048, 2048))
    rate = 2 * 2048**3 / seconds(lambda: tf.matmul(square, square), repeats=10)

    print(f"Milliseconds a frame. The limit is the channel mixing alone, at {rate / 1e9:.0f} GFLOP/s.\n")
    print(
        "| Grid, channels, radius, kernel |",
        " | ".join(COLUMNS),
        "| times as fast at batch 1 | peer's batches | error |",
    )
    print("|---" * (len(COLUMNS) + 4) + "|")
    total = np.zeros(len(COLUMNS))
    for shape, peer in zip(SUITES[args.suite], peers, strict=True):
        times, error = measure(shape, peer, rate)
        total += times
        cells = " | ".join(f"{1e3 * value:.1f}" for value in times)
        ratios = f"{times[2] / times[0]:.1f}, {times[5] / times[3]:.1f}"
        print(f"| {shape} | {cells} | {ratios} | {peer[0][1]}, {peer[1][1]} | {error:.0e} |", flush=True)
    print("| All |", " | ".join(f"{1e3 * value:.0f}" for value in total), "| | | |\n")
    for name, (one, eight, theirs) in ("Forward", total[:3]), ("With gradients", total[3:6]):
        print(f"{name}: {theirs / one:.1f} times the peer's speed at batch 1, {theirs / eight:.1f} at batch 8.")


if __name__ == "__main__":
    main()
