"""Keeps what a native library prints while it loads off a command's terminal."""

import importlib.abc
import importlib.machinery
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType


class QuietImport(importlib.abc.MetaPathFinder):
    """In `sys.meta_path`, drops what one top-level module writes to standard error during its import.

    TensorFlow logs before it reads its own log level, which would bury a one-line error. Exceptions still show.
    """

    def __init__(self, name: str) -> None:
        self._name = name

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name) if name == self._name else None
        if spec is not None and isinstance(spec.loader, importlib.machinery.SourceFileLoader):
            spec.loader = _QuietLoader(name, spec.loader.path)
        return spec


class _QuietLoader(importlib.machinery.SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        sys.stderr.flush()
        terminal = os.dup(2)
        try:
            with Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), 2)
            super().exec_module(module)
        finally:
            os.dup2(terminal, 2)
            os.close(terminal)
