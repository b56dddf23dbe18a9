"""Where training runs: one device, every GPU of a machine, or the machines named in `TF_CONFIG`."""

import contextlib
import os
from collections.abc import Iterator

import keras
import tensorflow as tf

from pano360.errors import Error, InputError
from pano360.support.command import log
from pano360.support.frameworks import GPU_GROWTH_VARIABLE


def open_strategy() -> tf.distribute.Strategy:
    """The strategy for the visible devices, which are named in the log. Call it before any TensorFlow op."""
    allow_memory_growth()
    try:
        cluster = tf.distribute.cluster_resolver.TFConfigClusterResolver().cluster_spec()
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"TF_CONFIG cannot be read: {error}") from error
    strategy = tf.distribute.MultiWorkerMirroredStrategy() if cluster.jobs else None
    devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    if strategy is None:
        strategy = tf.distribute.MirroredStrategy(devices) if len(devices) > 1 else tf.distribute.get_strategy()
    cards = [tf.config.experimental.get_device_details(gpu) for gpu in tf.config.get_visible_devices("GPU")]
    names = ", ".join(card.get("device_name", "GPU") for card in cards) or "the CPU (no GPU is visible)"
    replicas = strategy.num_replicas_in_sync
    log.info("Training on %s%s", names, f", with {replicas} replicas in all" if replicas > 1 else "")
    return strategy


def allow_memory_growth() -> None:
    """Take GPU memory as it is needed and not all at once, unless the user or the calling program has chosen."""
    gpus = tf.config.get_visible_devices("GPU")
    chosen = GPU_GROWTH_VARIABLE in os.environ or any(
        tf.config.experimental.get_memory_growth(gpu) is not None or tf.config.get_logical_device_configuration(gpu)
        for gpu in gpus
    )
    if chosen:
        return
    with contextlib.suppress(RuntimeError):  # The program already uses the GPUs, so their memory is settled.
        for gpu in gpus:
            tf.config.experimental.set_memory_growth(gpu, True)


def is_chief(strategy: tf.distribute.Strategy) -> bool:
    """Whether this process is the one that writes the run folder."""
    return strategy.cluster_resolver is None or strategy.extended.should_checkpoint


@contextlib.contextmanager
def naming_faults(strategy: tf.distribute.Strategy) -> Iterator[None]:
    """Say in a line what TensorFlow says in a page, when memory runs out or another machine goes away."""
    try:
        yield
    except tf.errors.ResourceExhaustedError as error:
        raise Error("A batch does not fit in memory. Split it with --set micro_batch=N.") from error
    except (tf.errors.AbortedError, tf.errors.CancelledError, tf.errors.UnavailableError) as error:
        if strategy.cluster_resolver is None:
            raise
        raise Error("Another worker has stopped. Start all of them again with --resume.") from error


@contextlib.contextmanager
def training_modes(network: keras.Model, mixed_precision: bool, synchronized: bool) -> Iterator[None]:
    """Switch on what belongs to this run and not to the model, so that the saved model has neither."""
    layers = list(network._flatten_layers())
    policies = [layer.dtype_policy for layer in layers]
    norms = [layer for layer in layers if isinstance(layer, keras.layers.BatchNormalization)]
    if mixed_precision:
        policy = "mixed_float16" if tf.config.list_logical_devices("GPU") else "mixed_bfloat16"
        for layer in layers:
            if not isinstance(layer, keras.Model | keras.layers.InputLayer):
                layer.dtype_policy = policy
    for norm in norms:
        norm.synchronized = synchronized
    try:
        yield
    finally:
        for layer, before in zip(layers, policies, strict=True):
            layer.dtype_policy = before
        for norm in norms:
            norm.synchronized = False
