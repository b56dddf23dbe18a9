"""The video step of a saliency model that blends its still map with motion and with its previous map."""

from __future__ import annotations

from collections.abc import Mapping

from zoo.models.deferred import keras, layers, ops
from zoo.models.spec import Spec, with_spec


def with_motion_blend(model: keras.Model, spec: Spec, blend: layers.MapBlend, parts: Mapping[str, str]) -> keras.Model:
    """The model with its spec, and with a `video` signature in which what moves counts more.

    Beside `previous`, that signature takes `glance`: the previous frame, small and grey, as it returned it.
    """
    grid = model.input["previous"].shape[1:3]
    panorama = keras.Input((*spec.size, 3), dtype="uint8", name="panorama")
    previous = keras.Input((*grid, 1), name="previous")
    pixels = ops.cast(panorama, "float32")
    ones = ops.ones_like(previous)
    still_model = keras.Model(model.input, model.output, name="still")
    still = layers.PeakNormalization()(still_model({"panorama": pixels, "previous": ones})["saliency"])

    # Motion is found on a grid twice as fine as the map.
    cell = spec.size[0] // (2 * grid[0])
    frame = ops.mean(ops.average_pool(pixels, cell, cell, data_format="channels_last"), axis=-1, keepdims=True)
    previous_frame = keras.Input(frame.shape[1:], name="glance")
    change = layers.FrameChange()(ops.stack([previous_frame, frame], axis=1))
    # Shrinking and growing again spreads the change from a moving thing's outline to its body.
    coarse_change = layers.SphericalResize((grid[0] // 2, grid[1] // 2))(change)
    saliency = blend(still, previous, layers.SphericalResize(grid)(coarse_change))

    inputs = {"panorama": panorama, "previous": previous, "glance": previous_frame}
    outputs = {"saliency": layers.PeakNormalization()(saliency), "glance": frame, "step": ones[:, 0, 0] * spec.step}
    return with_spec(model, spec, {"video": keras.Model(inputs, outputs, name="video")}, parts)
