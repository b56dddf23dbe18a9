"""Running an iterator ahead of its consumer."""

import queue
import threading
import weakref
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from typing import Any, Self


class Prefetcher[T](Iterator[T]):
    """The items of a generator, made in a thread that starts at once and stays up to `depth` items ahead.

    The generator's errors are raised to the consumer. The thread stops when this iterator is closed or
    dropped, or its `with` block ends; a generator that works long between items yields None meanwhile,
    which gives the thread a chance to stop and is not passed on.
    """

    def __init__(self, items: Generator[T | None], depth: int) -> None:
        self._queue: queue.Queue[Any] = queue.Queue(depth)
        stop = threading.Event()
        thread = threading.Thread(target=_produce, args=(items, self._queue, stop), daemon=True)
        # A finalizer also runs at exit, before the interpreter is torn down under a running decoder.
        self._finish = weakref.finalize(self, _stop, thread, self._queue, stop)
        thread.start()

    def __next__(self) -> T:
        if not self._finish.alive:
            raise StopIteration
        item = self._queue.get()
        if isinstance(item, BaseException):
            self.close()
            raise item
        return item

    def close(self) -> None:
        """Stop the thread and wait for it."""
        self._finish()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def _produce(items: Generator[Any], results: queue.Queue[Any], stop: threading.Event) -> None:
    ending: BaseException = StopIteration()
    try:
        with closing(items):
            for item in items:
                if item is not None and not stop.is_set():
                    results.put(item)
                if stop.is_set():
                    return
    except BaseException as error:
        ending = error
    if not stop.is_set():
        results.put(ending)


def _stop(thread: threading.Thread, results: queue.Queue[Any], stop: threading.Event) -> None:
    stop.set()
    with suppress(queue.Empty):
        while True:
            results.get_nowait()
    if thread.is_alive() and thread is not threading.current_thread():
        thread.join()
