"""`keras` and `layers`, imported at first use, so that a builder can share a file with its registration."""

from typing import TYPE_CHECKING

from pano360.support.lazy import LazyModule

if TYPE_CHECKING:
    import keras
    from keras import ops

    import layers
else:
    keras, ops, layers = LazyModule("keras"), LazyModule("keras.ops"), LazyModule("layers")

__all__ = ["keras", "layers", "ops"]
