"""Records of both kinds from ordinary photos with eye fixations."""

MOSAICS = "mosaics"
"""The setting by which gaze records are known to be mosaics of photos, which have no horizon."""
