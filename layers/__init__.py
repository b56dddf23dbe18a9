"""Keras layers, losses and metrics. Importing this package lets `keras.models.load_model` open our models."""

from layers.camera_rotation import CameraRotation
from layers.clip_resampler import ClipResampler
from layers.crown_conv import SphericalCrownConv
from layers.eye_level import EquatorPrior, ViewPrior
from layers.frame_change import FrameChange, Liveliness
from layers.frame_mean import FrameMean
from layers.gaze_dynamics import GazeDynamics
from layers.glimpses import Glimpses
from layers.grid_pooling import GridMaxPooling
from layers.inverted_residual import InvertedResidual
from layers.map_blend import MapBlend
from layers.model_spec import ModelSpec, saved_signatures
from layers.optical_flow import SphericalChange, SphericalFlow, SphericalWarp
from layers.patch_embedding import PatchEmbedding
from layers.patches import FlatPatches, SphericalPatches, SphericalTokenGrid
from layers.peak_normalization import PeakNormalization
from layers.position_pooling import GaussianPositionPooling
from layers.previous_map import PreviousMap
from layers.ranking_losses import huber_ranking_loss, logistic_loss, pairwise_loss, triplet_loss
from layers.saliency_metrics import auc_judd, cc, kl, nss, sim
from layers.sharpness import Sharpness
from layers.sliding_window import SlidingWindow
from layers.sphere_windows import SphereWindows
from layers.spherical_losses import spherical_mse
from layers.spherical_pooling import SphericalMaxPooling
from layers.spherical_resize import SphericalResize
from layers.still_resampler import StillResampler
from layers.subject_prior import SubjectPrior
from layers.transformer_block import TransformerBlock
from layers.view_refinement import ViewRefinement
from layers.yaw_gains import YawGains

__all__ = [
    "CameraRotation",
    "ClipResampler",
    "EquatorPrior",
    "FlatPatches",
    "FrameChange",
    "FrameMean",
    "GaussianPositionPooling",
    "GazeDynamics",
    "Glimpses",
    "GridMaxPooling",
    "InvertedResidual",
    "Liveliness",
    "MapBlend",
    "ModelSpec",
    "PatchEmbedding",
    "PeakNormalization",
    "PreviousMap",
    "Sharpness",
    "SlidingWindow",
    "SphereWindows",
    "SphericalChange",
    "SphericalCrownConv",
    "SphericalFlow",
    "SphericalMaxPooling",
    "SphericalPatches",
    "SphericalResize",
    "SphericalTokenGrid",
    "SphericalWarp",
    "StillResampler",
    "SubjectPrior",
    "TransformerBlock",
    "ViewPrior",
    "ViewRefinement",
    "YawGains",
    "auc_judd",
    "cc",
    "huber_ranking_loss",
    "kl",
    "logistic_loss",
    "nss",
    "pairwise_loss",
    "saved_signatures",
    "sim",
    "spherical_mse",
    "triplet_loss",
]
