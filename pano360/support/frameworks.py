"""How a command sets up TensorFlow and Keras, before either is imported. A library call changes none of this."""

import contextlib
import os
import sys
from collections.abc import Iterator
from types import ModuleType

from pano360.support.import_hooks import AroundImport, without_stderr

GPU_GROWTH_VARIABLE = "TF_FORCE_GPU_ALLOW_GROWTH"

# Keras reads these after keras.json, so they prevail over it. The values are its defaults.
_KERAS_VARIABLES = {
    "KERAS_BACKEND": "tensorflow",
    "KERAS_NNX_ENABLED": "false",
    "KERAS_X64_MODE": "explicit_x64",
    "TF_USE_LEGACY_KERAS": "0",
}


def configure_frameworks() -> None:
    """Have TensorFlow load quietly and take GPU memory as needed, and Keras use its defaults whatever it is set to."""
    if os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") == "3":
        # TensorFlow logs before it reads its own log level, which would bury a one-line error.
        sys.meta_path.insert(0, AroundImport("tensorflow", without_stderr))
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    os.environ.setdefault(GPU_GROWTH_VARIABLE, "true")
    os.environ.update(_KERAS_VARIABLES)
    if "keras" in sys.modules:
        _reset_keras(sys.modules["keras"])
    else:
        sys.meta_path.insert(0, AroundImport("keras", _resetting_keras))


@contextlib.contextmanager
def _resetting_keras(keras: ModuleType) -> Iterator[None]:
    yield
    _reset_keras(keras)


def _reset_keras(keras: ModuleType) -> None:
    """Put back the defaults for which Keras has no environment variable. The user's keras.json is not changed."""
    keras.config.set_floatx("float32")
    keras.config.set_dtype_policy("float32")
    keras.config.set_epsilon(1e-7)
    keras.config.set_image_data_format("channels_last")
