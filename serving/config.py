"""The settings files that `tensorflow_model_server` reads."""

import re
from pathlib import Path

from google.protobuf import text_format
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

from pano360.errors import InputError
from pano360.support.outputs import atomic_file
from serving.folder import BATCHING_CONFIG, CONTAINER_CONFIG, MODELS_CONFIG, versions_in

CONTAINER_ROOT = "/models"
_STRING_OR_COMMENT = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|#.*""")

BATCHING = """\
# For --enable_batching --batching_parameters_file. Later exports keep your changes.
# The largest request that is accepted, even with splitting.
max_batch_size { value: 256 }
# The largest batch that is run. One panorama is 12 glimpses.
enable_large_batch_splitting { value: true }
max_execution_batch_size { value: 4 }
batch_timeout_micros { value: 2000 }
num_batch_threads { value: 2 }
max_enqueued_batches { value: 256 }
"""


def read_config(root: Path) -> ModelServerConfig:
    """The folder's `models.config`, which is empty if there is no such file."""
    file = root / MODELS_CONFIG
    if not file.exists():
        return ModelServerConfig()
    try:
        return text_format.Parse(file.read_text(encoding="utf-8-sig"), ModelServerConfig())
    except (text_format.ParseError, UnicodeDecodeError) as error:
        raise InputError(f"{file} is not a model server config in UTF-8: {error}") from error


def read_labels(root: Path) -> dict[tuple[str, str], int]:
    """The version that each label of each model stands for."""
    entries = read_config(root).model_config_list.config
    return {(entry.name, label): version for entry in entries for label, version in entry.version_labels.items()}


def register(root: Path, name: str, version: int, label: str | None = None) -> None:
    """Enter a version in the folder's settings, and keep their other entries. Comments move to the top."""
    config = read_config(root)
    entries = config.model_config_list.config
    entry = next((entry for entry in entries if entry.name == name), None)
    if entry is None:
        entry = entries.add(name=name, model_platform="tensorflow")
        # The server moves a label only to a version that it has loaded, and checks this before it applies a new
        # policy. Serving all versions lets it load first, and lets running jobs finish on the one they began with.
        entry.model_version_policy.all.SetInParent()
    if label:
        entry.version_labels[label] = version
    file = root / MODELS_CONFIG
    found = _STRING_OR_COMMENT.findall(file.read_text(encoding="utf-8-sig")) if file.exists() else []
    comments = "".join(f"{text.strip()}\n" for text in found if text.startswith("#"))
    note = f"# {MODELS_CONFIG} for this folder mounted at {CONTAINER_ROOT}. Each export writes it again.\n"
    # Base paths must be absolute, so a container, which sees the folder elsewhere, needs its own copy.
    for written, place, header in ((MODELS_CONFIG, root.resolve(), comments), (CONTAINER_CONFIG, CONTAINER_ROOT, note)):
        for entry in entries:
            if versions_in(root / entry.name):
                entry.base_path = f"{place}/{entry.name}"
        _write(root / written, header + text_format.MessageToString(config))
    if not (root / BATCHING_CONFIG).exists():
        _write(root / BATCHING_CONFIG, BATCHING)


def _write(file: Path, text: str) -> None:
    with atomic_file(file) as partial:
        partial.write_text(text, encoding="utf-8")
