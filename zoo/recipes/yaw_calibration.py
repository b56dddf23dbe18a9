"""Measures how a base model's gaze depends on yaw, by turning unlabelled panoramas."""

from collections.abc import Sequence

import keras
import numpy as np

import layers
from layers.yaw_gains import yaw_harmonics
from pano360.source import Source
from pano360.support.progress import progress
from zoo.models.base_heads import yaw_gains_of

MOST_PANORAMAS = 20
EIGHTHS = (3, 2, 5, 4, 6)
"""The turns, in eighths of a circle, which the panoramas take in order."""


def yaw_coefficients(model: keras.Model, panoramas: Sequence[Source]) -> list[np.ndarray]:
    """The weights for the yaw gains of a model in which they are still 1 everywhere."""
    graph = layers.saved_signatures(model)["subjects"]
    height, width = graph.input["panorama"].shape[1:3]
    chosen = panoramas[:: -(-len(panoramas) // MOST_PANORAMAS)]
    profiles = []
    for index, source in enumerate(progress("Turns", len(chosen), chosen, unit="panorama")):
        picture, eighths = source.picture(size=(width, height)), EIGHTHS[index % len(EIGHTHS)]
        pair = picture, np.roll(picture, round(width * eighths / 8), axis=1)
        gazes = [graph.predict_on_batch({"panorama": each[None]})["gaze"][0, ..., 0] for each in pair]
        before, after = (np.log(gaze.mean(axis=0)) for gaze in gazes)
        profiles.append((before, after, eighths / 8))
    return [levelling(profiles, yaw_gains_of(model).harmonics)]


def levelling(profiles: Sequence[tuple[np.ndarray, np.ndarray, float]], harmonics: int) -> np.ndarray:
    """By least squares, the coefficients that make each log profile along yaw agree with its turned copy.

    Args:
        profiles: Of a panorama, of the same one turned to the right, and the turn as a share of a circle.
    """
    rows, differences = [], []
    for before, after, turn in profiles:
        basis, back = yaw_harmonics(len(before), harmonics), -round(turn * len(before))
        rows.append(np.roll(basis, back, axis=0) - basis)
        differences.append(before - np.roll(after, back))
    return np.linalg.lstsq(np.vstack(rows), np.concatenate(differences), rcond=1e-3)[0][:, None]
