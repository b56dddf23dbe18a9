"""A trained model to a versioned SavedModel that TensorFlow Serving accepts."""

from export.job import export_model
from export.versions import move_label, refresh_config, remove_model

__all__ = ["export_model", "move_label", "refresh_config", "remove_model"]
