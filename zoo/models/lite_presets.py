"""The shipped models. Their `paper` presets give the shipped weights: see `zoo.recipes.lite`."""

import dataclasses
from pathlib import Path
from typing import Any

from zoo.models.entry import Entry
from zoo.models.presets import Preset, Recipe
from zoo.models.tasks import SALIENCY, VIEW_SCORING, Task
from zoo.models.view_presets import OPTIONS

WEIGHTS = Path(__file__).parents[1] / "weights"
SALIENCY_MODEL = "spherical_unet_lite"

CVS = Preset(
    Recipe(epochs=8, batch_size=32, learning_rate=1e-2, halve_every=2, l2=1e-2),
    {
        "k": 8,
        "bandwidth": 1.0,
        "width": 8,
        "motion_gain": 12.0,
        "spread": 20.0,
        "fov_spread": 18.0,
        "saliency_weights": SALIENCY_MODEL,
        "backbone_weights": None,
    },
    OPTIONS,
)
UNET = Preset(
    Recipe(epochs=3, batch_size=4, learning_rate=8e-3, halve_every=1, l2=1e-5),
    {
        "height": 512,
        "band": 320,
        "spread": 18.0,
        "exponent": 0.7,
        "step": 0.2,
        "memory": 0.7,
        "motion_gain": 4.0,
        "backbone_weights": None,
    },
    {"sigma": 3.34, "tuned_blocks": 0},
)
TUNING: dict[str, Any] = {"epochs": 4, "learning_rate": 1e-3, "seed": 1, "tuned_blocks": 8}
"""The saliency model's later runs, which train the encoder's last blocks too."""
UNET_DEMO = Preset(
    dataclasses.replace(UNET.recipe, epochs=2), {**UNET.config, "height": 256, "band": 192}, UNET.options
)


def _entry(name: str, task: Task, summary: str, paper: Preset, demo: Preset) -> Entry:
    presets = {"paper": paper, "demo": demo}
    return Entry(name, task, summary, f"zoo.models.{name}:{name}", presets, WEIGHTS / f"{name}.safetensors")


ENTRIES = (
    _entry("cvs_lite", VIEW_SCORING, "CVS on MobileNetV3 and a gaze cue; the default for highlights", CVS, CVS),
    _entry(
        SALIENCY_MODEL,
        SALIENCY,
        "A MobileNetV3 encoder with a crown decoder; the default for saliency",
        UNET,
        UNET_DEMO,
    ),
)
