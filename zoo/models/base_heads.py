"""The decoders that read DINOv2's features in both base models: one for gaze, and one for subjects."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pano360.errors import InputError
from pano360.glimpses import PANORAMA_SIZE
from zoo.models.deferred import keras, layers, ops

AROUND = 72
"""Patches around the equator."""
DEMO = {"around": 24, "taps": (0,)}
"""A coarse sphere and only the backbone's first block, for the generated samples."""
CROWN = (2, 4)
NEAR, FAR = 2.3, 4.5
"""The radii of the crowns, in cells of their grid."""
GAZE_MEMBERS, GAZE_WIDTH, FINE_WIDTH = 3, 32, 4
"""Decoders that agree on photos differ on empty scenes, so the gaze is the mean of an ensemble."""
FINE = 2
"""The grid of gaze is this many times finer than that of the features."""
LARGEST_LOGIT = 10.0
SUBJECT_WIDTH = 48
SUBJECT_CHANNELS = {"person": 1, "other": 1, "head": 1, "offset": 2, "head_radius": 1, "body_size": 2}
"""What the subject decoder gives: three logits, the asinh of the offset in cells, and the logs of sizes in cells."""
APPEARANCE_WIDTH = 16


@dataclass(frozen=True)
class Head:
    """A projection of each cell's features, and a decoder of crown convolutions on the whole sphere."""

    projection: keras.layers.Layer
    decoder: keras.Model

    def is_sphere(self, features: keras.KerasTensor) -> bool:
        return features.shape[1:3] == self.decoder.input_shape[1:3]

    def __call__(self, features: keras.KerasTensor) -> keras.KerasTensor:
        """Decode the features of a sphere, or those of a flat picture, which is laid on the equator for it."""
        projected, sphere = self.projection(features), self.decoder.input_shape[1:3]
        picture = projected.shape[1:3]
        if self.is_sphere(features):
            return self.decoder(projected)
        top, left = ((whole - part) // 2 for whole, part in zip(sphere, picture, strict=True))
        # Repeating the picture's edge, where zeros would show it, keeps the decoder from learning where it lies.
        for axis, margin in ((1, top), (2, left)):
            nearest = np.clip(np.arange(sphere[axis - 1]) - margin, 0, picture[axis - 1] - 1)
            projected = ops.take(projected, nearest.tolist(), axis=axis)
        decoded = self.decoder(projected)
        scale = decoded.shape[1] // sphere[0]
        margins = (top, sphere[0] - picture[0] - top), (left, sphere[1] - picture[1] - left)
        return keras.layers.Cropping2D((scale * np.array(margins)).tolist())(decoded)


@dataclass(frozen=True)
class Heads:
    """Everything that the base models read from a grid of features."""

    gaze: Head
    subjects: Head
    appearance: keras.layers.Layer
    yaw_gains: layers.YawGains

    @classmethod
    def create(cls, around: int) -> Heads:
        """Untrained heads for a sphere with `around` cells along its equator."""
        grid = (around // 2, around)
        appearance, yaw_gains = (
            keras.layers.Dense(APPEARANCE_WIDTH, name="appearance"),
            layers.YawGains(name="yaw_gains"),
        )
        yaw_gains.build((None, *grid, 1))
        return cls(_gaze_head(grid), _subject_head(grid), appearance, yaw_gains)

    @property
    def parts(self) -> list[keras.layers.Layer]:
        heads = (self.gaze, self.subjects)
        return [
            *(head.projection for head in heads),
            *(head.decoder for head in heads),
            self.appearance,
            self.yaw_gains,
        ]

    def take_weights(self, model: keras.Model) -> None:
        """Copy the heads of a trained base model."""
        try:
            trained = layers.saved_signatures(model)["subjects"]
            for layer in self.parts:
                layer.set_weights(trained.get_layer(layer.name).get_weights())
        except KeyError, ValueError:
            raise InputError(
                f"saliency_weights must be a spherical_unet_base with the same taps, and this {model.name} is not."
            ) from None

    def give_weights(self, model: keras.Model) -> None:
        """Copy these heads into a base model."""
        for layer in self.parts:
            layers.saved_signatures(model)["subjects"].get_layer(layer.name).set_weights(layer.get_weights())

    def density(self, features: keras.KerasTensor) -> keras.KerasTensor:
        """The gaze (batch, 2 * rows, 2 * columns, 1) that the content draws. Its mean over ordinary photos is 1."""
        logits = ops.mean(self.gaze(features), axis=-1, keepdims=True)
        density = ops.exp(ops.minimum(logits, LARGEST_LOGIT))
        return self.yaw_gains(density) if self.gaze.is_sphere(features) else density

    def subject_grids(self, features: keras.KerasTensor, cell: float) -> dict[str, keras.KerasTensor]:
        """Chances, and offsets and sizes in degrees, if a cell of the features spans `cell` degrees."""
        raw = split_subjects(self.subjects(features))
        return {
            **{name: ops.sigmoid(raw[name]) for name in ("person", "other", "head")},
            "offset": ops.sinh(ops.clip(raw["offset"], -4, 4)) * cell,
            **{name: ops.exp(ops.minimum(raw[name], 4)) * cell for name in ("head_radius", "body_size")},
        }

    def subjects_signature(self, panorama: keras.KerasTensor, features: keras.KerasTensor) -> keras.Model:
        """The `subjects` signature: what lies where in one uint8 `panorama` (batch, H, W, 3).

        Every output is an equirectangular grid (batch, 36, 72, channels) over the whole sphere, in the `paper`
        preset. Angles are degrees of arc.

        | Output | Channels | For each cell |
        |---|---|---|
        | `gaze` | 1 | The density of gaze, with no prior. It compares between frames: 1 is a photo's mean |
        | `person` | 1 | The chance that it belongs to a person |
        | `other` | 1 | The chance that it belongs to a vehicle or an animal |
        | `head` | 1 | The chance that it belongs to a person's head |
        | `offset` | 2 | How far to the right, and how far up, that person's head lies, or the other subject's centre |
        | `head_radius` | 1 | Of the disc that holds the head, or most of the other subject |
        | `body_size` | 2 | The width and height of the box around the subject |
        | `appearance` | 16 | A unit vector. The dot product of two is high if they show the same subject |

        The last four mean something only where `person` or `other` is high. The offset is most exact near the head.
        """
        outputs = self.subject_grids(features, 360 / features.shape[2])
        outputs["gaze"] = keras.layers.AveragePooling2D(FINE)(self.density(features))
        outputs["appearance"] = keras.layers.UnitNormalization()(self.appearance(features))
        return keras.Model({"panorama": panorama}, outputs, name="subjects")


def yaw_gains_of(model: keras.Model) -> layers.YawGains:
    """The layer that takes the backbone's bias to some yaws out of a base model's gaze."""
    return layers.saved_signatures(model)["subjects"].get_layer("yaw_gains")


def panorama_size(around: int) -> tuple[int, int]:
    """The height and width of the panoramas for so many patches around."""
    if around < 24 or around % 8:
        raise InputError(f"around must be a multiple of 8, and at least 24, not {around}.")
    height = round(PANORAMA_SIZE[1] * around / AROUND)
    return height, 2 * height


def prior_inputs(grids: dict[str, keras.KerasTensor]) -> keras.KerasTensor:
    """The `subjects` that `layers.SubjectPrior` takes, from `Heads.subject_grids`."""
    return ops.concatenate([ops.maximum(grids["person"], grids["other"]), grids["offset"][..., 1:]], axis=-1)


def grey_frame(panorama: keras.KerasTensor, rows: int) -> keras.KerasTensor:
    """A small grey copy (batch, rows, 2 * rows, 1), in which motion is found. It is above zero everywhere."""
    grey = ops.matmul(ops.cast(panorama, "float32"), np.full((3, 1), 1 / 3, np.float32))
    # Bilinear sampling at a whole multiple of the size, and then means, shrink it without aliasing.
    factor = -(-panorama.shape[1] // rows)
    fine = keras.layers.Resizing(factor * rows, 2 * factor * rows, dtype="float32")(grey)
    return keras.layers.AveragePooling2D(factor, dtype="float32")(fine) + 1


def split_subjects(channels: keras.KerasTensor) -> dict[str, keras.KerasTensor]:
    """The subject decoder's channels, by the names in `SUBJECT_CHANNELS`."""
    ends = np.cumsum(list(SUBJECT_CHANNELS.values())).tolist()
    return dict(zip(SUBJECT_CHANNELS, ops.split(channels, ends[:-1], axis=-1), strict=True))


def _crown(x: keras.KerasTensor, filters: int, reach: float, name: str) -> keras.KerasTensor:
    return layers.SphericalCrownConv(filters, reach * 180 / x.shape[1], CROWN, name=name)(x)


def _gaze_head(grid: tuple[int, int]) -> Head:
    """Features -> the log of the density of gaze, by each member of the ensemble."""
    projected, logits = keras.Input((*grid, GAZE_MEMBERS * GAZE_WIDTH)), []
    for member, skip in enumerate(ops.split(projected, GAZE_MEMBERS, axis=-1)):
        context = ops.gelu(_crown(skip, GAZE_WIDTH // 2, NEAR, f"context{member}"))
        joined = keras.layers.Concatenate()([context, skip])
        # A token knows where in its patch things lie, so each quarter of a cell gets channels of its own.
        quarters = keras.layers.Dense(FINE * FINE * FINE_WIDTH, "gelu", name=f"quarters{member}")(joined)
        quarters = keras.layers.Reshape((*grid, FINE, FINE * FINE_WIDTH))(quarters)
        fine = keras.layers.Reshape((FINE * grid[0], FINE * grid[1], FINE_WIDTH))(
            keras.layers.Permute((1, 3, 2, 4))(quarters)
        )
        logits.append(_crown(fine, 1, NEAR, f"logit{member}"))
    decoder = keras.Model(projected, keras.layers.Concatenate()(logits), name="gaze_decoder")
    return Head(keras.layers.Dense(projected.shape[-1], "gelu", name="gaze_projection"), decoder)


def _subject_head(grid: tuple[int, int]) -> Head:
    projected = keras.Input((*grid, 2 * SUBJECT_WIDTH))
    narrow = keras.layers.Dense(SUBJECT_WIDTH // 2, name="narrow")(projected)
    near = ops.gelu(_crown(narrow, SUBJECT_WIDTH // 2, NEAR, "near"))
    far = ops.gelu(_crown(near, SUBJECT_WIDTH // 2, FAR, "far"))
    mixed = keras.layers.Dense(SUBJECT_WIDTH, "gelu", name="mix")(keras.layers.Concatenate()([projected, near, far]))
    channels = keras.layers.Dense(sum(SUBJECT_CHANNELS.values()), name="channels")(mixed)
    decoder = keras.Model(projected, channels, name="subject_decoder")
    return Head(keras.layers.Dense(projected.shape[-1], "gelu", name="subject_projection"), decoder)
