"""Keras layers, losses and metrics. Importing this package lets `keras.models.load_model` open our models."""
