"""Progress bars."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

LOGGED_SECONDS = 30


def progress(title: str, total: float, items: Iterable[Any] | None = None, **options: Any) -> "tqdm[Any]":
    """A bar for work that takes a while, with any of tqdm's options. A log keeps every redraw, so it gets few."""
    live = sys.stderr is not None and sys.stderr.isatty()
    delay, interval = (1, 0.1) if live else (LOGGED_SECONDS, LOGGED_SECONDS)
    return tqdm(items, title, total, leave=False, delay=delay, mininterval=interval, maxinterval=60, **options)
