"""Several methods in one table, with bootstrap intervals over videos."""

import dataclasses
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

DRAWS = 1000

type Figures = Callable[[np.ndarray], Mapping[str, float]]
"""A method's figures when each video counts so many times."""


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval, which one video alone does not have."""

    value: float
    low: float | None
    high: float | None

    def __str__(self) -> str:
        return f"{self.value:.3f}" + ("" if self.low is None else f" [{self.low:.3f}, {self.high:.3f}]")


@dataclass(frozen=True)
class Table:
    """An evaluation's result.

    Attributes:
        settings: Whatever the figures depend on, such as sigma or a threshold. It is printed with them.
        rows: The estimates by method and metric.
        curves: Values by curve name and then by x, such as a score by prediction horizon. Only saved and plotted.
        pictures: PNG files by name, beside the bar chart that every table gets.
    """

    name: str
    videos: int
    settings: Mapping[str, Any]
    rows: Mapping[str, Mapping[str, Estimate]]
    curves: Mapping[str, Mapping[float, float]] = field(default_factory=dict)
    pictures: Mapping[str, bytes] = field(default_factory=dict)

    @property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys(metric for row in self.rows.values() for metric in row))

    def __str__(self) -> str:
        cells = [["", *self.metrics]]
        cells += [[name, *(str(row.get(metric, "-")) for metric in self.metrics)] for name, row in self.rows.items()]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = [
            "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in cells
        ]
        settings = "".join(f"; {name} {value}" for name, value in self.settings.items())
        basis = f"{self.videos} videos or pictures, with 95% bootstrap intervals over them"
        return "\n".join([*lines, (basis if self.videos > 1 else "1 video or picture, so no intervals") + settings])

    def to_json(self) -> str:
        fields = dataclasses.asdict(self)
        del fields["pictures"]
        return json.dumps(fields, indent=2, default=str) + "\n"


def estimates(figures: Figures, videos: int) -> dict[str, Estimate]:
    """A row of a table. Every row sees the same resamplings of the videos."""
    counts = np.random.default_rng(0).multinomial(videos, np.full(videos, 1 / videos), DRAWS if videos > 1 else 0)
    draws = [figures(weights) for weights in counts]
    row = {}
    for metric, value in figures(np.ones(videos)).items():
        values = [draw[metric] for draw in draws if metric in draw]
        row[metric] = Estimate(value, *(np.quantile(values, [0.025, 0.975]).tolist() if values else (None, None)))
    return row


def mean_over_videos(videos: Sequence[Mapping[str, float]]) -> dict[str, Estimate]:
    """The row of a method with figures for each video. A video that lacks a metric does not count for it."""
    metrics = dict.fromkeys(metric for video in videos for metric in video)
    columns = {metric: np.array([video.get(metric, np.nan) for video in videos]) for metric in metrics}

    def figures(weights: np.ndarray) -> dict[str, float]:
        counted = {metric: weights * ~np.isnan(column) for metric, column in columns.items()}
        return {m: float(np.nan_to_num(columns[m]) @ w / w.sum()) for m, w in counted.items() if w.any()}

    return estimates(figures, len(videos))


def distinct(names: Sequence[str]) -> list[str]:
    """Row names, numbered where they would be the same."""
    return [
        name if names.count(name) == 1 else f"{name} ({names[:index].count(name) + 1})"
        for index, name in enumerate(names)
    ]
