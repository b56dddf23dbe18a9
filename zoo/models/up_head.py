"""The head of both base models that tells which way is up, from a coarse pass of the backbone."""

from __future__ import annotations

from pano360.errors import InputError
from zoo.models.backbones.dinov2 import PATCH, sphere_features
from zoo.models.deferred import keras, layers, ops

AROUND = 32
"""Patches around the equator. A pass costs a sixth of one at 72."""
SIZE = (PATCH * AROUND // 2, PATCH * AROUND)
"""The height and width of its panoramas."""
WIDTH = 96
LARGEST_LOG_WEIGHT = 8.0


def up_head(channels: int) -> keras.Model:
    """Each cell's features -> its vote for the up direction, and the log of each component's precision.

    Untrained, it votes for no direction.
    """
    features = keras.Input((None, None, channels))
    hidden = keras.layers.Dense(WIDTH, "gelu", name="hidden")(features)
    return keras.Model(
        features, keras.layers.Dense(6, kernel_initializer="zeros", name="votes")(hidden), name="up_head"
    )


def split_votes(channels: keras.KerasTensor) -> tuple[keras.KerasTensor, keras.KerasTensor]:
    """The votes and the logs of their precisions."""
    votes, log_weights = ops.split(channels, 2, axis=-1)
    return votes, ops.minimum(log_weights, LARGEST_LOG_WEIGHT)


def up_signature(backbone: keras.Model, trained: keras.Model | None = None) -> keras.Model:
    """The `up` signature: where each part of one uint8 `panorama` (batch, 224, 448, 3) takes up to be.

    Both outputs are equirectangular grids (batch, 16, 32, 3). `votes` is the world's up direction as a viewer who faces
    the cell sees it: its parts to the right, upward and forward. `weights` is the inverse variance of each part.

    Args:
        trained: An `up_head` whose weights are copied.
    """
    panorama = keras.Input((*SIZE, 3), dtype="uint8", name="panorama")
    features = sphere_features(backbone, panorama, AROUND)
    head = up_head(features.shape[-1])
    if trained is not None:
        head.set_weights(trained.get_weights())
    head.trainable = False
    votes, log_weights = split_votes(head(features))
    return keras.Model({"panorama": panorama}, {"votes": votes, "weights": ops.exp(log_weights)}, name="up")


def up_head_of(model: keras.Model) -> keras.Model:
    """The `up_head` of a base model."""
    try:
        return layers.saved_signatures(model)["up"].get_layer("up_head")
    except KeyError, ValueError:
        raise InputError(f"{model.name} has no head for the up direction, as a spherical_unet_base has.") from None
