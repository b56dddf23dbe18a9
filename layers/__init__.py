"""Keras layers, losses and metrics. Importing this package lets `keras.models.load_model` open our models."""

from layers.clip_resampler import ClipResampler
from layers.frame_mean import FrameMean
from layers.glimpses import Glimpses
from layers.position_pooling import GaussianPositionPooling
from layers.ranking_losses import pairwise_loss, triplet_loss
from layers.sliding_window import SlidingWindow

__all__ = [
    "ClipResampler",
    "FrameMean",
    "GaussianPositionPooling",
    "Glimpses",
    "SlidingWindow",
    "pairwise_loss",
    "triplet_loss",
]
