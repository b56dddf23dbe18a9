"""The sphere and its media: coordinates, projection, video, shots, plans and rendering."""
