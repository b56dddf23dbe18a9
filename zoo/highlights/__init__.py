"""From a 360-degree video to the plan of a reel."""
