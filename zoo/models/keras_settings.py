"""Keeps a host program's Keras settings out of our results, and our work out of its random numbers."""

import contextlib
import random
from collections.abc import Iterator

from pano360.errors import InputError
from zoo.models.deferred import keras


@contextlib.contextmanager
def standard_keras(needs_tensorflow: bool = False) -> Iterator[None]:
    """Build and trace in float32 whatever the host's precision policy, and refuse settings that cannot be used."""
    try:
        backend = keras.backend.backend()
    except ImportError as error:
        raise InputError(
            f"Keras is set to a backend that cannot be imported ({error}). Set KERAS_BACKEND=tensorflow."
        ) from error
    if needs_tensorflow and backend != "tensorflow":
        raise InputError(
            f"Keras is set to the {backend} backend, and this needs TensorFlow's. "
            "Set KERAS_BACKEND=tensorflow before Keras is imported."
        )
    if keras.config.image_data_format() != "channels_last":
        raise InputError(
            "Keras is set to the data format channels_first, which these models cannot use. "
            'Call keras.config.set_image_data_format("channels_last") first.'
        )
    policy, floatx = keras.config.dtype_policy(), keras.config.floatx()
    keras.config.set_floatx("float32")
    keras.config.set_dtype_policy("float32")
    try:
        yield
    finally:
        keras.config.set_floatx(floatx)
        keras.config.set_dtype_policy(policy)


@contextlib.contextmanager
def seeded_initializers(seed: int) -> Iterator[None]:
    """Seed the layers made inside, which draw their seeds from Python's generator, and then give its state back."""
    state = random.getstate()
    random.seed(seed)
    try:
        yield
    finally:
        random.setstate(state)
