"""The following camera: a closer look at the chosen stretches, their subjects' tracks, and a path for each shot."""
