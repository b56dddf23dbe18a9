"""The models that ship trained: their presets, their training, and the files that hold their weights."""
