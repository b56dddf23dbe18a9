"""The saliency job: maps and overlays of panoramas and videos."""
