"""The architecture of the shipped models as release 0.2.0 saved it, with no spec, and the results that it gave.

Their weights are still the shipped ones, so `tests/released/lite-0.2.0` keeps only each `.keras` file's `config.json`.
"""

import numpy as np

import zoo
from pano360.glimpses import PANORAMA_SIZE
from zoo.gaze.job import Request, write_saliency
from zoo.synthetic.dancer_scenes import Scene

NAMES = ("cvs_lite", "spherical_unet_lite")


def results(view_model, saliency_model):
    """Best views of stills, and the maps of a video. It writes to the current folder."""
    stills = [next(Scene(seed).frames(None, PANORAMA_SIZE, np.zeros(1))) for seed in range(4)]
    views = [zoo.best_view(still, view_model, fov) for still in stills for fov in (None, 70)]
    Scene(0).film("clip.mp4", None, (512, 256), seconds=0.8)
    (file,) = write_saliency(["clip.mp4"], "maps", Request(saliency_model, overlay=False))
    return {
        "views": np.array([(view.yaw, view.pitch, view.fov) for view in views]),
        "maps": np.load(file)["maps"][:, ::2, ::2],
    }
