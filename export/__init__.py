"""A trained model to a versioned SavedModel that TensorFlow Serving accepts, or to one Keras file for an app."""

from export.job import export_model
from export.keras_file import export_keras
from export.versions import move_label, refresh_config, remove_model

__all__ = ["export_keras", "export_model", "move_label", "refresh_config", "remove_model"]
