"""Keeps an export off the GPU, whose memory a server on the same machine may need."""

import contextlib
from collections.abc import Iterator

import tensorflow as tf

from zoo.training.devices import allow_memory_growth


@contextlib.contextmanager
def on_cpu() -> Iterator[None]:
    """Make variables and run ops on the CPU. The program's GPUs stay visible, for its own later use."""
    allow_memory_growth()  # TensorFlow would otherwise reserve all of each GPU's memory when it starts.
    with tf.device("CPU"):
        yield
