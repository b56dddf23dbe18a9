"""For each kind of model: its examples, its loss and its validation."""
