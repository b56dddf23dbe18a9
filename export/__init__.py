"""A trained model to a versioned SavedModel that TensorFlow Serving accepts."""

from export.job import export_model, move_label

__all__ = ["export_model", "move_label"]
