"""The models that jobs use when none is named."""

VIEW_MODEL = "cvs_base"
SALIENCY_MODEL = "spherical_unet_base"
