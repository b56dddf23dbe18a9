"""A table's files: its JSON and its plots."""

import io
from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from zoo.evaluation.table import Table

CURVES = ("cc", "nss", "auc_judd")
"""The metrics that are plotted by horizon."""


def files_of(table: Table) -> dict[str, bytes]:
    """The content of NAME.json, NAME.png and the table's own pictures, by file name."""
    return {f"{table.name}.json": table.to_json().encode(), f"{table.name}.png": bar_chart(table), **table.pictures}


def bar_chart(table: Table) -> bytes:
    """One panel for each metric, with a bar and its interval for each method."""
    figure = Figure((2 + 2.4 * len(table.metrics), 1 + 0.35 * len(table.rows)), layout="constrained")
    panels = figure.subplots(1, len(table.metrics), sharey=True, squeeze=False)[0]
    for panel, metric in zip(panels, table.metrics, strict=True):
        for place, row in enumerate(table.rows.values()):
            if estimate := row.get(metric):
                panel.barh(place, estimate.value, color=f"C{place}")
                if estimate.low is not None:
                    panel.plot([estimate.low, estimate.high], [place, place], color="black")
        panel.set_title(metric, fontsize="medium")
    panels[0].set_yticks(range(len(table.rows)), list(table.rows), parse_math=False)
    panels[0].invert_yaxis()
    return _png(figure)


def position_maps(examples: Mapping[str, tuple[np.ndarray, np.ndarray, float]]) -> bytes:
    """The CVS paper's Figure 6. Each example is a still, its score maps (k, k, k * k) and its score."""
    figure = Figure((3.4 * len(examples), 6), layout="constrained")
    panels = figure.subplots(2, len(examples), squeeze=False, height_ratios=(3, 4))
    low, high = (extreme([maps for _, maps, _ in examples.values()]) for extreme in (np.min, np.max))
    for (top, bottom), (name, (still, maps, score)) in zip(panels.T, examples.items(), strict=True):
        k = len(maps)
        # Map k * l + m goes to place (l, m) of the mosaic, with a blank line around it.
        tiles = np.pad(maps.reshape(k, k, k, k), [(0, 1), (0, 1), (0, 0), (0, 0)], constant_values=np.nan)
        top.imshow(still)
        top.set_title(f"{name}: {score:.2f}")
        shown = bottom.imshow(tiles.transpose(2, 0, 3, 1).reshape(k * (k + 1), -1)[:-1, :-1], vmin=low, vmax=high)
        top.axis("off")
        bottom.axis("off")
    figure.colorbar(shown, ax=panels[1])
    return _png(figure)


def horizon_curves(curves: Mapping[str, Mapping[float, float]]) -> bytes:
    """The saliency paper's Figure 6: scores against the time since the last true map."""
    figure = Figure((11, 3.6), layout="constrained")
    panels = dict(zip(CURVES, figure.subplots(1, len(CURVES)), strict=True))
    for label, curve in curves.items():
        metric, _, name = label.partition(": ")
        if metric in panels:
            panels[metric].plot(list(curve), list(curve.values()), marker=".", label=name.replace("$", r"\$"))
    for metric, panel in panels.items():
        panel.set(title=metric, xlabel="seconds since the last true map")
    panels[CURVES[0]].legend()
    return _png(figure)


def _png(figure: Figure) -> bytes:
    stream = io.BytesIO()
    figure.savefig(stream, format="png", dpi=110)
    return stream.getvalue()
