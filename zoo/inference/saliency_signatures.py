"""How a saliency model is called: on a still, and on a frame of video."""

import keras
from keras import ops

import layers
from zoo.models.saliency_network import SaliencyNetwork


def signatures(model: keras.Model) -> dict[str, keras.Model]:
    """`serving_default` maps a still. `video`, for a model with a previous map, takes that too.

    Maps peak at 1. `video` also returns `step`: how many seconds old the previous map should be. For a model
    with a `MapBlend` it sees motion too: it returns a `glance` at the frame, and takes the last one, or zeros.
    """
    parts = SaliencyNetwork.of(model)
    panorama = keras.Input((*parts.size, 3), dtype="uint8", name="panorama")
    ones = ops.ones_like(panorama[:, :1, :1, :1], dtype="float32")
    still = layers.PeakNormalization()(parts(panorama, ops.tile(ones, (1, *parts.grid, 1))))
    twins = {"serving_default": keras.Model({"panorama": panorama}, {"saliency": still})}
    if parts.step is not None:
        previous = keras.Input((*parts.grid, 1), name="previous")
        inputs, outputs = {"panorama": panorama, "previous": previous}, {"step": ones[:, 0, 0] * parts.step}
        blend = next((layer for layer in model.layers if isinstance(layer, layers.MapBlend)), None)
        if blend is None:
            saliency = parts(panorama, previous)
        else:
            outputs["glance"] = _glance(panorama, parts.grid)
            inputs["glance"] = keras.Input(outputs["glance"].shape[1:], name="glance")
            change = layers.FrameChange()(ops.stack([inputs["glance"], outputs["glance"]], axis=1))
            # Shrinking and growing again spreads the change from a moving thing's outline to its body.
            coarse = layers.SphericalResize((parts.grid[0] // 2, parts.grid[1] // 2))(change)
            saliency = blend(still, previous, layers.SphericalResize(parts.grid)(coarse))
        twins["video"] = keras.Model(inputs, outputs | {"saliency": layers.PeakNormalization()(saliency)})
    return twins


def _glance(panorama: keras.KerasTensor, grid: tuple[int, int]) -> keras.KerasTensor:
    """A grey copy of the frame, twice as fine as the map."""
    step = panorama.shape[1] // (2 * grid[0])
    small = ops.average_pool(ops.cast(panorama, "float32"), step, step, data_format="channels_last")
    return ops.mean(small, axis=-1, keepdims=True)
