"""The models that jobs use when none is named."""

VIEW_MODEL = "cvs_lite"
SALIENCY_MODEL = "spherical_unet_lite"
