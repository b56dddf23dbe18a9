"""Progress of long work: a bar in a command, and a callback in a program."""

import contextlib
import contextvars
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self

from tqdm import tqdm

LOGGED_SECONDS = 30

Callback = Callable[[str, float, float], object]
"""Takes the name of a stage of work, how much of it is done, and its total. It cancels the work by raising."""

_callback: contextvars.ContextVar[Callback | None] = contextvars.ContextVar("callback", default=None)
_draws_bars = False


def draw_bars() -> None:
    """Draw progress bars on standard error from now on. Commands do; library calls print nothing."""
    global _draws_bars
    _draws_bars = True


def draws_bars() -> bool:
    return _draws_bars


@contextlib.contextmanager
def reporting(callback: Callback | None) -> Iterator[None]:
    """Report the progress of all work in this block to `callback`. None keeps that of an enclosing block."""
    token = _callback.set(callback or _callback.get())
    try:
        yield
    finally:
        _callback.reset(token)


class Progress:
    """One stage of work. Iterate over it to count its `items`, or call `update` inside a `with` block."""

    def __init__(self, title: str, total: float, items: Iterable[Any], bar: tqdm[Any], done: float) -> None:
        self.total, self.n = total, done
        self._title, self._items, self._bar = title, items, bar
        self._callback = _callback.get()

    def update(self, amount: float = 1) -> None:
        self.n += amount
        self._bar.update(amount)
        if self._callback:
            self._callback(self._title, min(self.n, self.total), self.total)

    def __iter__(self) -> Iterator[Any]:
        with self:
            for item in self._items:
                yield item
                self.update()

    def __enter__(self) -> Self:
        self.update(0)
        return self

    def __exit__(self, *error: object) -> None:
        self._bar.close()


def progress(
    title: str, total: float, items: Iterable[Any] = (), initial: float = 0, disable: bool = False, **options: Any
) -> Progress:
    """A stage of work that takes a while, with any of tqdm's options. A log keeps every redraw, so it gets few."""
    live = sys.stderr is not None and sys.stderr.isatty()
    delay, interval = (1, 0.1) if live else (LOGGED_SECONDS, LOGGED_SECONDS)
    options |= {"initial": initial, "disable": disable or not _draws_bars, "leave": False}
    bar = tqdm(None, title, total, delay=delay, mininterval=interval, maxinterval=60, **options)
    return Progress(title, total, items, bar, initial)
