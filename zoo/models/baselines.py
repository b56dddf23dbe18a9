"""The CVS paper's learned baselines. Each pools its features over the view, so it has no score map."""

from collections.abc import Sequence

import keras

from pano360.errors import InputError
from pano360.support.outputs import PathLike
from zoo.models.cvs import appearance_stream, motion_stream
from zoo.models.streams import assemble

CELLS = 14


def pooled(
    name: str, widths: Sequence[int] = (), backbone_weights: PathLike | None = None, c3d_weights: PathLike | None = None
) -> keras.Model:
    """One head on frozen features: C3D's if its weights are given, and Inception's if not.

    With no hidden `widths` it is AutoCam's logistic regression (Su et al., ACCV 2016), and with two it is RankNet
    (Gygli et al., CVPR 2016).
    """
    stream = appearance_stream(CELLS, backbone_weights) if c3d_weights is None else motion_stream(CELLS, c3d_weights)
    features = stream.decoder_input()
    return assemble(name, [stream], keras.Model(features, _head(features, widths), name="decoder"), None)


def two_stream(
    name: str,
    widths: Sequence[int],
    motion_share: float,
    backbone_weights: PathLike | None,
    c3d_weights: PathLike | None,
    c3d_width: int,
) -> keras.Model:
    """TS-DCNN (Yao et al., CVPR 2016): a head on each stream, and a weighted sum of their scores."""
    if not 0 <= motion_share <= 1:
        raise InputError(f"motion_share must be from 0 to 1, not {motion_share}.")
    streams = [motion_stream(CELLS, c3d_weights, c3d_width), appearance_stream(CELLS, backbone_weights)]
    features = [stream.decoder_input() for stream in streams]
    shares = zip(features, (motion_share, 1 - motion_share), strict=True)
    score = keras.layers.Add()([keras.layers.Rescaling(share)(_head(x, widths)) for x, share in shares])
    return assemble(name, streams, keras.Model(features, score, name="decoder"), None)


def _head(features: keras.KerasTensor, widths: Sequence[int]) -> keras.KerasTensor:
    x = keras.layers.BatchNormalization(momentum=0.9)(keras.layers.GlobalAveragePooling2D()(features))
    for width in widths:
        x = keras.layers.Dense(width, activation="relu")(x)
    return keras.layers.Dense(1)(x)
