"""The saliency task: how its models are trained and called."""
