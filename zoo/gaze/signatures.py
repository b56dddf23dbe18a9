"""How a saliency model is called: on a still, and on a frame of video."""

import keras
from keras import ops

import layers
from zoo.gaze.parts import Parts


def signatures(model: keras.Model) -> dict[str, keras.Model]:
    """`serving_default` maps a still. `video`, for a model with a previous map, takes that too.

    Maps peak at 1. `video` also returns `step`: how many seconds old the previous map should be.
    """
    parts = Parts.of(model)
    panorama = keras.Input((*parts.size, 3), dtype="uint8", name="panorama")
    ones = ops.ones_like(panorama[:, :1, :1, :1], dtype="float32")
    still = layers.PeakNormalization()(parts(panorama, ops.tile(ones, (1, *parts.grid, 1))))
    twins = {"serving_default": keras.Model({"panorama": panorama}, {"saliency": still})}
    if parts.step is not None:
        previous = keras.Input((*parts.grid, 1), name="previous")
        saliency = layers.PeakNormalization()(parts(panorama, previous))
        outputs = {"saliency": saliency, "step": ones[:, 0, 0] * parts.step}
        twins["video"] = keras.Model({"panorama": panorama, "previous": previous}, outputs)
    return twins
