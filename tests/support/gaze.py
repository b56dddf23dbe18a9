"""Tiny footage for the gaze importers and the saliency job."""

import keras
import numpy as np

import layers
from pano360.coordinates import angle_between, grid_angles, to_angles, to_vectors
from pano360.writing import write_picture, write_video

GRID = (32, 64)


def spot(yaw=0.0, pitch=0.0, ground=(20, 40, 60)):
    """A panorama with a white spot."""
    distance = angle_between(to_vectors(*grid_angles(*GRID)), to_vectors(yaw, pitch))
    return np.where(distance[..., None] < 15, 255, ground).astype(np.uint8)


def centre(weights):
    """Yaw and pitch of the middle of a map's brightest part."""
    return to_angles(to_vectors(*grid_angles(*weights.shape))[weights > 0.6 * weights.max()].mean(axis=0))


def save_spot(path, *arguments):
    write_picture(path, spot(*arguments))
    return path


def save_moving_spot(path, frames=20, cut=None, rate=10):
    """The spot is at yaw `5 * frame`. The ground changes colour at frame `cut`."""
    with write_video(path, GRID[::-1], rate, spherical=True) as video:
        for frame in range(frames):
            video.write(spot(5 * frame, 0, (20, 40, 60) if cut is None or frame < cut else (150, 60, 10)))
    return path


def halver(step=0.2):
    """A model whose map is half of the previous one."""
    inputs = {
        "panorama": keras.Input((*GRID, 3), name="panorama"),
        "previous": keras.Input((*GRID, 1), name="previous"),
    }
    saliency = 0.5 * layers.PreviousMap(step)(inputs["previous"]) + 0 * inputs["panorama"][..., :1]
    return keras.Model(inputs, {"saliency": saliency})
