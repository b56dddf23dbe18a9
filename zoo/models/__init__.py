"""The networks: a module for each family, with its builder, its presets and its registration.

Importing this package registers them all, in the order in which they are listed, and does not import TensorFlow.
"""

# isort: off
from zoo.models import cvs_base, spherical_unet_base, cvs_lite, spherical_unet_lite
from zoo.models import cvs, baselines, spherical_unet, planar_unet

__all__ = [
    "baselines",
    "cvs",
    "cvs_base",
    "cvs_lite",
    "planar_unet",
    "spherical_unet",
    "spherical_unet_base",
    "spherical_unet_lite",
]
