"""The versions that the local server has loaded, kept in step with a models folder."""

import threading
from pathlib import Path
from typing import Any

import tensorflow as tf

from pano360.errors import InputError
from pano360.support.command import log
from serving.config import ServerConfig
from serving.folder import exports_in
from serving.session import GraphError, Session


class Catalog:
    """Every version of every model in a folder. One thread refreshes it while others read."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._loaded: dict[tuple[str, int], Session | GraphError] = {}
        self._labels: dict[tuple[str, str], int] = {}
        self._stamps: dict[tuple[str, int], int] = {}
        self._loading: set[tuple[str, int]] = set()
        self._reported: dict[str, str] = {}
        self._opened = threading.Event()

    def load(self) -> None:
        """The first refresh, for which readers wait."""
        try:
            self.refresh()
        finally:
            self._opened.set()
        if not any(isinstance(each, Session) for each in self._loaded.values()):
            raise InputError(f"No model in {self._root} can be loaded.")

    def refresh(self) -> None:
        """Load new versions and drop removed ones.

        As on TensorFlow Serving, a new label is known at once, and an old one moves only once its version is loaded.
        """
        config = ServerConfig(self._root)
        labels = {(name, label): version for name in config.names for label, version in config.labels(name).items()}
        found = exports_in(self._root)
        # A version that was still being copied is tried again when its files change.
        stamps = {key: _last_change(path) for key, path in found.items()}
        kept = {key: each for key, each in self._loaded.items() if stamps.get(key) == self._stamps[key]}
        self._labels = labels | self._labels
        self._loading = found.keys() - self._loaded.keys()
        self._loaded = {key: kept.get(key) or _load(path) for key, path in found.items()}
        self._loading = set()
        self._labels, self._stamps = labels, stamps
        self._report(config.without_versions())

    def versions(self, name: str) -> dict[int, Session | GraphError | None]:
        """The versions of a model, each with its session, the reason why it has none, or None while it loads."""
        self._opened.wait()
        known = dict.fromkeys(self._loading) | self._loaded
        return {version: each for (model, version), each in known.items() if model == name}

    def find(self, spec: Any) -> tuple[int, Session]:
        """The version that a `ModelSpec` asks for."""
        if not spec.name:
            raise GraphError(tf.errors.INVALID_ARGUMENT, "Missing ModelSpec name")
        ready = {version: each for version, each in self.versions(spec.name).items() if isinstance(each, Session)}
        if spec.HasField("version_label"):
            if (spec.name, spec.version_label) not in self._labels:
                raise GraphError(
                    tf.errors.INVALID_ARGUMENT, f"Unrecognized servable version label: {spec.version_label}"
                )
            version = self._labels[spec.name, spec.version_label]
        else:
            version = spec.version.value if spec.HasField("version") else max(ready, default=-1)
        if version not in ready:
            request = f"Specific({spec.name}, {version})" if version >= 0 else f"Latest({spec.name})"
            raise GraphError(tf.errors.NOT_FOUND, f"Servable not found for request: {request}")
        return version, ready[version]

    def _report(self, without_versions: dict[str, str]) -> None:
        """Warn once of each model that this server can do without, and TensorFlow Serving cannot."""
        for name, base_path in without_versions.items() - self._reported.items():
            log.warning(
                "TensorFlow Serving would not start with these settings: %s has no version in %s. "
                "Run `python -m export.refresh`, or `python -m export.remove %s`.",
                *(name, base_path, name),
            )
        self._reported = without_versions


def _last_change(folder: Path) -> int:
    return max(path.lstat().st_ctime_ns for path in (folder, *folder.rglob("*")))


def _load(path: Path) -> Session | GraphError:
    try:
        session = Session(path)
    except GraphError as error:
        log.warning("%s cannot be loaded: %s", path, str(error).partition("\n")[0])
        return error
    log.info("Loaded %s", path)
    return session
