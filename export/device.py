"""Keeps an export off the GPU, whose memory a server on the same machine may need."""

import contextlib
from collections.abc import Iterator

import tensorflow as tf


@contextlib.contextmanager
def on_cpu() -> Iterator[None]:
    """Make variables and run ops on the CPU. The program's GPUs stay visible, for its own later use."""
    # TensorFlow would otherwise reserve all of each GPU's memory when it starts. Once started, it cannot be changed.
    with contextlib.suppress(RuntimeError, ValueError):
        for gpu in tf.config.get_visible_devices("GPU"):
            if tf.config.experimental.get_memory_growth(gpu) is None:  # The program has not chosen.
                tf.config.experimental.set_memory_growth(gpu, True)
    with tf.device("CPU"):
        yield
