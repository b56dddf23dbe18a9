"""How a view-scoring model is called: on one view's clip, and on panorama frames."""

import functools

import keras

import layers
from pano360.glimpses import CLIP_SIZE, GLIMPSES, PANORAMA_SIZE
from zoo.models.streams import StreamModel


def signatures(model: keras.Model) -> dict[str, keras.Model]:
    """`serving_default` scores a clip. `search`, for a model with a score map, scores the whole sphere.

    A model with a `ViewPrior` applies it in `search`, and in `aimed`, which scores a clip cut at a given `view`.
    """
    parts = StreamModel.of(model)
    clip = keras.Input((parts.frames, *CLIP_SIZE[::-1], 3), dtype="uint8", name="clip")
    outputs = parts.outputs([stream.network(stream.resampler(clip)) for stream in parts.streams])
    twins = {"serving_default": keras.Model({"clip": clip}, outputs)}
    if parts.pooling is not None:
        prior = next((layer for layer in parts.decoder.layers if isinstance(layer, layers.ViewPrior)), None)
        window = layers.SlidingWindow(parts.pooling.bandwidth, prior and (prior.spread, prior.fov_spread))
        twins["search"] = _search(parts, window)
        if prior:
            view = keras.Input((3,), name="view")
            score = parts.pooling(prior(outputs["score_map"], views=view))
            twins["aimed"] = keras.Model({"clip": clip, "view": view}, {"score": score})
    return twins


def _search(parts: StreamModel, window: layers.SlidingWindow) -> keras.Model:
    """The paper's inference: 12 enlarged glimpses, their stitched maps, and the sliding window."""
    panorama = keras.Input((parts.frames, *PANORAMA_SIZE[::-1], 3), dtype="uint8", name="panorama")
    features = []
    for stream in parts.streams:
        resampler = stream.resampler
        glimpses = layers.Glimpses(resampler.frames, resampler.enlarged_size or resampler.size, resampler.enlarged_zoom)
        network, last = stream.network, stream.network.layers[-1]
        if isinstance(last, layers.Liveliness):
            # Whether the camera moves is far clearer from the whole sphere than from one crowded view.
            network = functools.partial(last.__call__, together=len(GLIMPSES))
        features.append(network(glimpses(panorama)))
    return keras.Model({"panorama": panorama}, window(parts.decode(features)))
