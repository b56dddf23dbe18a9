"""The view-scoring models and their presets."""

from typing import Any

from zoo.models.entry import Entry
from zoo.models.presets import Preset, Recipe
from zoo.models.tasks import VIEW_SCORING

PAPER = Recipe(epochs=32, batch_size=16, learning_rate=1e-3, optimizer="sgd", halve_every=8, l2=1e-4)
DEMO = Recipe(epochs=8, batch_size=8, learning_rate=1e-3, optimizer="adam", halve_every=3, l2=1e-4)
BASELINE = Recipe(epochs=32, batch_size=16, learning_rate=1e-3, optimizer="adam", halve_every=8, l2=1e-4)
OPTIONS = {"alpha": 0.3, "loss": "triplet", "bad_crops": True}


def _cvs(name: str, summary: str, *streams: str) -> Entry:
    presets = {}
    for preset, recipe, widths, c3d_width in (
        ("paper", PAPER, (512, 512, 1024, 2048), 32),
        ("demo", DEMO, (32, 32, 64, 128), 8),
    ):
        config: dict[str, Any] = {"streams": streams, "k": 5, "bandwidth": 1.0, "widths": widths, "slope": 0.1}
        if "appearance" in streams:
            config.update(backbone_weights=None)
        if "motion" in streams:
            config.update(c3d_weights=None, c3d_width=c3d_width)
        presets[preset] = Preset(recipe, config, OPTIONS)
    return Entry(name, VIEW_SCORING, summary, "zoo.models.cvs:cvs", presets)


def _baseline(name: str, summary: str, builder: str, loss: str, **config: Any) -> Entry:
    config.update(backbone_weights=None, c3d_weights=None)
    options = {**OPTIONS, "loss": loss}
    narrow = {**config, "c3d_width": 8} if "c3d_width" in config else config
    presets = {"paper": Preset(BASELINE, config, options), "demo": Preset(DEMO, narrow, options)}
    return Entry(name, VIEW_SCORING, summary, f"zoo.models.baselines:{builder}", presets)


ENTRIES = (
    _cvs("cvs_fusion", "CVS on C3D and Inception-v3 features", "motion", "appearance"),
    _cvs("cvs_inception", "CVS on Inception-v3 features alone", "appearance"),
    _cvs("cvs_c3d", "CVS on C3D features alone", "motion"),
    _baseline("ranknet", "Baseline: a ranking head on pooled features", "pooled", "huber", widths=(512, 128)),
    _baseline(
        "ts_dcnn",
        "Baseline: a ranking head on each stream, fused late",
        "two_stream",
        "pairwise",
        widths=(512, 128),
        motion_share=0.3,
        c3d_width=32,
    ),
    _baseline("autocam", "Baseline: logistic regression on pooled features", "pooled", "logistic"),
)
