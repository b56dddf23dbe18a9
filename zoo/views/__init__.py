"""The view-scoring task: how its models are trained and called."""
