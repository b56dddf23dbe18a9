"""The settings files that `tensorflow_model_server` reads.

The server waits for a version of every model that they name. One model with none stops it from noticing changes to
the others, and from opening its ports at its next start.
"""

import contextlib
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from google.protobuf import text_format
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

from pano360.errors import InputError
from pano360.support.command import log
from pano360.support.outputs import atomic_file, naming_failure
from serving.folder import BATCHING_CONFIG, CONTAINER_CONFIG, MODELS_CONFIG, exports_in, versions_in

CONTAINER_ROOT = "/models"
CONTAINER_NOTE = f"# {MODELS_CONFIG} for this folder mounted at {CONTAINER_ROOT}. Each export writes it again.\n"
_STRING_OR_COMMENT = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|#.*""")

BATCHING = """\
# For --enable_batching --batching_parameters_file. Later exports keep your changes.
# With batching, one bad request fails the others in its batch. Use it only if you control every caller.
# The largest request that is accepted, even with splitting.
max_batch_size { value: 256 }
# The largest batch that is run. One panorama is 12 glimpses.
enable_large_batch_splitting { value: true }
max_execution_batch_size { value: 4 }
batch_timeout_micros { value: 2000 }
num_batch_threads { value: 2 }
max_enqueued_batches { value: 256 }
"""


class ServerConfig:
    """A models folder's `models.config`, which is empty if there is no such file. Changes last once it is written."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._message, self._comments = _read(root / MODELS_CONFIG)
        self._entries = self._message.model_config_list.config

    @property
    def names(self) -> list[str]:
        """The models that the server is told to load."""
        return [entry.name for entry in self._entries]

    def labels(self, name: str) -> dict[str, int]:
        """The version that each label of a model stands for."""
        return next((dict(entry.version_labels) for entry in self._entries if entry.name == name), {})

    def add(self, name: str, version: int, label: str | None = None) -> None:
        """Enter a model of the folder if it is new, and give `label` to one of its versions."""
        if name not in self.names:
            # The server moves a label only to a version that it has loaded, and checks this before it applies a new
            # policy. Serving all versions lets it load first, and lets running jobs finish on the one they began with.
            self._entries.add(name=name, model_platform="tensorflow", model_version_policy={"all": {}})
        if label:
            self._entries[self.names.index(name)].version_labels[label] = version

    def drop(self, name: str) -> None:
        """Take a model out, with its labels."""
        if name in self.names:
            del self._entries[self.names.index(name)]

    def check(self, exports: Collection[tuple[str, int]]) -> None:
        """Refuse a version policy that would leave a model with nothing to load, if the folder held `exports`."""
        for entry in self._entries:
            versions, policy = _versions_of(entry.name, exports), entry.model_version_policy
            if versions and policy.HasField("specific") and versions.isdisjoint(policy.specific.versions):
                raise InputError(
                    f"The version policy of {entry.name} in {self._root / MODELS_CONFIG} would name none of its "
                    f"versions, {sorted(versions)}, and the server would not start. Change that policy first."
                )

    def without_versions(self) -> dict[str, str]:
        """The base path of each model for which a server on this machine would find no version."""
        local = [entry for entry in self._entries if "://" not in entry.base_path]
        return {entry.name: entry.base_path for entry in local if not versions_in(Path(entry.base_path))}

    def write(self, exports: Collection[tuple[str, int]] | None = None) -> None:
        """Write the settings for a folder that holds `exports`: by default, the (name, version) pairs that it holds.

        Models and labels of this folder that have lost their versions are left out. Models that are kept elsewhere
        stay as they are. Comments move to the top.
        """
        exports = exports_in(self._root) if exports is None else exports
        self.check(exports)
        self._drop_missing(exports)
        # With no list at all, a running server would keep the models that it has.
        self._message.model_config_list.SetInParent()
        # Base paths must be absolute, so a container, which sees the folder elsewhere, needs its own copy.
        texts = {CONTAINER_CONFIG: CONTAINER_NOTE + self._text(CONTAINER_ROOT, exports)}
        texts[MODELS_CONFIG] = self._comments + self._text(str(self._root.resolve()), exports)
        if not (self._root / BATCHING_CONFIG).exists():
            texts[BATCHING_CONFIG] = BATCHING
        # No file is replaced until all are written, so that a full disk leaves them in agreement.
        with contextlib.ExitStack() as staged:
            for file, text in texts.items():
                partial = staged.enter_context(atomic_file(self._root / file))
                with naming_failure(self._root / file):
                    partial.write_text(text, encoding="utf-8")
        for name, base_path in self.without_versions().items():
            log.warning(
                "%s names %s at %s, where this machine has no version. A server that finds none there does not "
                "start. If so, run `python -m export.remove %s`.",
                *(self._root / MODELS_CONFIG, name, base_path, name),
            )

    def _drop_missing(self, exports: Collection[tuple[str, int]]) -> None:
        mounted = _mounted_models(self._root)
        for entry in list(self._entries):
            versions = _versions_of(entry.name, exports)
            if versions:
                for label, version in self.labels(entry.name).items():
                    if version not in versions:
                        log.warning("The label %s is dropped, as %s@%d is gone.", label, entry.name, version)
                        del entry.version_labels[label]
            elif entry.name in mounted or Path(entry.base_path).parent.resolve() == self._root.resolve():
                log.warning("%s is no longer served, as %s holds no version of it.", entry.name, self._root)
                self.drop(entry.name)

    def _text(self, place: str, exports: Collection[tuple[str, int]]) -> str:
        """The settings for a server that sees the folder at `place`."""
        for entry in self._entries:
            if _versions_of(entry.name, exports):
                entry.base_path = f"{place}/{entry.name}"
        return text_format.MessageToString(self._message)


def _versions_of(name: str, exports: Collection[tuple[str, int]]) -> set[int]:
    return {version for model, version in exports if model == name}


def _mounted_models(root: Path) -> set[str]:
    """The models that were in the folder when its settings were last written, wherever the folder was then."""
    try:
        message, _ = _read(root / CONTAINER_CONFIG)
    except InputError:
        return set()  # It is about to be written again.
    entries = message.model_config_list.config
    return {entry.name for entry in entries if entry.base_path == f"{CONTAINER_ROOT}/{entry.name}"}


def _read(file: Path) -> tuple[Any, str]:
    """A `ModelServerConfig`, and the file's comment lines."""
    try:
        text = file.read_text(encoding="utf-8-sig") if file.exists() else ""
        message = text_format.Parse(text, ModelServerConfig())
    except (text_format.ParseError, UnicodeDecodeError) as error:
        raise InputError(f"{file} is not a model server config in UTF-8: {error}") from error
    comments = [found.strip() for found in _STRING_OR_COMMENT.findall(text) if found.startswith("#")]
    return message, "".join(f"{comment}\n" for comment in comments)
