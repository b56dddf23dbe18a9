"""The saliency models and their presets."""

import dataclasses
from typing import Any

from zoo.models.entry import Entry
from zoo.models.presets import Preset, Recipe
from zoo.models.tasks import SALIENCY

OPTIONS = {"sigma": 3.34, "tilt": 15.0, "unroll": 3, "teacher": 0.2, "spherical_loss": True}
PAPER = Preset(
    Recipe(epochs=30, batch_size=32, learning_rate=2e-3, momentum=0.9, halve_every=10, micro_batch=4),
    {"size": (150, 300), "widths": (64, 128, 256, 256), "previous": True, "step": 0.2},
    OPTIONS,
)
DEMO = Preset(
    Recipe(epochs=4, batch_size=4, learning_rate=4e-3, halve_every=2),
    {**PAPER.config, "size": (48, 96), "widths": (8, 16, 16, 16)},
    OPTIONS,
)
CROWNS = {"radii": (5.625, 11.25, 45.0, 180.0), "rings": (8, 4, 4, 4, 4, 4, 4), "spherical_pooling": False}


def _with(preset: Preset, config: dict[str, Any], **options: Any) -> Preset:
    return dataclasses.replace(preset, config={**preset.config, **config}, options={**preset.options, **options})


ENTRIES = (
    Entry(
        "spherical_unet",
        SALIENCY,
        "A U-Net of spherical crown convolutions",
        "zoo.models.spherical_unet:spherical_unet",
        {"paper": _with(PAPER, CROWNS), "demo": _with(DEMO, {**CROWNS, "rings": (2, 2, 4, 4, 4, 2, 2)})},
    ),
    Entry(
        "planar_unet",
        SALIENCY,
        "The same U-Net with ordinary convolutions and loss",
        "zoo.models.planar_unet:planar_unet",
        {
            "paper": _with(PAPER, {"kernel_size": 3}, spherical_loss=False),
            "demo": _with(DEMO, {"kernel_size": 3}, spherical_loss=False),
        },
    ),
)
