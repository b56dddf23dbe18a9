"""Runs code around the import of a library, so that a command pays for the import only if it needs the library."""

import contextlib
import importlib.abc
import importlib.machinery
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import ModuleType

type Context = Callable[[ModuleType], contextlib.AbstractContextManager[None]]


class AroundImport(importlib.abc.MetaPathFinder):
    """In `sys.meta_path`, has one top-level module's code run inside `context(module)`."""

    def __init__(self, name: str, context: Context) -> None:
        self._name, self._context = name, context

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name) if name == self._name else None
        if spec is not None and isinstance(spec.loader, importlib.machinery.SourceFileLoader):
            spec.loader = _LoaderInContext(name, spec.loader.path, self._context)
        return spec


class _LoaderInContext(importlib.machinery.SourceFileLoader):
    def __init__(self, name: str, path: str, context: Context) -> None:
        super().__init__(name, path)
        self._context = context

    def exec_module(self, module: ModuleType) -> None:
        with self._context(module):
            super().exec_module(module)


@contextlib.contextmanager
def without_stderr(module: ModuleType) -> Iterator[None]:
    """Drop what a native library writes to standard error while it loads. Exceptions still show."""
    sys.stderr.flush()
    terminal = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(terminal, 2)
        os.close(terminal)
