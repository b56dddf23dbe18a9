"""Level panoramas, turned at random: examples that need no labels, from which a head learns which way is up."""

from collections.abc import Iterator, Sequence

import cv2
import keras
import numpy as np

from pano360.coordinates import rotation
from pano360.projection import rotate, unproject
from pano360.source import Source
from pano360.support.progress import progress
from tfrecords.photos.photo import Photo
from zoo.models.backbones.dinov2 import dinov2, sphere_features
from zoo.models.up_head import AROUND, SIZE

TURNS = 28
"""Examples of each panorama."""
USUAL_TILT = 22.0
SHARES = {"upright": 0.6, "upside down": 0.12, "any": 0.28}
MOST_PHOTOS = 3
FINE = (2 * SIZE[1], 2 * SIZE[0])
"""The width and height at which a panorama is turned, so that no blur tells by how much."""


def cameras(count: int) -> np.ndarray:
    """Yaw, pitch and roll (count, 3) of the camera in each example."""
    random = np.random.default_rng(0)
    kinds = random.choice(list(SHARES), count, p=list(SHARES.values()))
    pitches, rolls = random.normal(0, USUAL_TILT / 2**0.5, (2, count))
    pitches = np.where(kinds == "any", np.degrees(np.arcsin(random.uniform(-1, 1, count))), pitches)
    rolls = np.where(kinds == "any", random.uniform(-180, 180, count), rolls + 180 * (kinds == "upside down"))
    return np.column_stack([random.uniform(-180, 180, count), pitches, rolls])


def true_ups(count: int) -> np.ndarray:
    """The world's up direction (count, 3) in each example."""
    return rotation(*cameras(count).T)[:, 1]


def turned_features(panoramas: Sequence[Source], photos: Sequence[Photo]) -> Iterator[np.ndarray]:
    """The features of `TURNS` examples of each panorama in turn."""
    pictures = keras.Input((*SIZE, 3), dtype="uint8")
    encoder = keras.Model(pictures, sphere_features(dinov2(), pictures, AROUND))
    random, poses = np.random.default_rng(1), cameras(TURNS * len(panoramas)).reshape(-1, TURNS, 3)
    for source, own in zip(progress("Turns", len(panoramas), panoramas, unit="panorama"), poses, strict=True):
        level = source.picture(size=FINE)
        for pose in own:
            turned = rotate(_recoloured(_with_photos(level, photos, random), random), *pose)
            yield encoder.predict_on_batch(cv2.resize(turned, SIZE[::-1], interpolation=cv2.INTER_AREA)[None])[0]


def _with_photos(panorama: np.ndarray, photos: Sequence[Photo], random: np.random.Generator) -> np.ndarray:
    """Upright photos faded in near the horizon, since the panoramas have no people. Half are then mirrored."""
    result = panorama.astype(np.float32)
    for _ in range(int(random.integers(-1, MOST_PHOTOS + 1))):
        chosen = photos[int(random.integers(len(photos)))]
        photo = cv2.resize(chosen.picture(), (256, 192), interpolation=cv2.INTER_AREA)
        # An oval has no upright edge to give the answer away.
        radius = np.hypot(*np.meshgrid(np.linspace(-1, 1, 256), np.linspace(-1, 1, 192)))
        layer = np.dstack([photo, np.clip(5 * (1 - radius), 0, 1)]).astype(np.float32)
        pasted, _ = unproject(layer, random.uniform(-180, 180), random.normal(-5, 8), random.uniform(60, 110), FINE)
        result += pasted[..., 3:] * (pasted[..., :3] - result)
    return np.ascontiguousarray(result[:, :: random.choice([-1, 1])])


def _recoloured(panorama: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """With another saturation, colour cast, exposure and sharpness."""
    grey = panorama.mean(axis=2, keepdims=True)
    levels = np.clip(grey + random.uniform(0.3, 1.4) * (panorama - grey), 0, 255) / 255
    gammas, gains = np.exp(random.normal(0.1, 0.35) + random.normal(0, 0.1, 3)), np.exp(random.normal(0, 0.12, 3))
    levels = cv2.GaussianBlur((levels**gammas * gains).astype(np.float32), (0, 0), 0.3 + random.exponential(0.5))
    return np.clip(255 * levels, 0, 255).astype(np.uint8)
