"""The layout of a models folder: ROOT/NAME/VERSION/, with the server's settings in ROOT."""

import re
from pathlib import Path

from pano360.errors import InputError

MODELS_CONFIG = "models.config"
CONTAINER_CONFIG = "container.config"
BATCHING_CONFIG = "batching.config"
GRAPH_FILE = "saved_model.pb"
VARIABLES_PREFIX = "variables/variables"
WARMUP_FILE = "assets.extra/tf_serving_warmup_requests"


def versions_in(base: Path) -> dict[int, Path]:
    """The versions of one model, oldest first. As for the server, any child named by a number is one."""
    children = base.iterdir() if base.is_dir() else ()
    return dict(sorted((int(child.name), child) for child in children if re.fullmatch(r"[0-9]{1,18}", child.name)))


def exports_in(root: Path) -> dict[tuple[str, int], Path]:
    """The folder of each version of each model."""
    bases = sorted(root.glob("[!.]*"))
    return {(base.name, version): path for base in bases for version, path in versions_in(base).items()}


def check_exports(root: Path) -> None:
    """Refuse a folder that has nothing to serve."""
    if not root.is_dir():
        raise InputError(f"There is no folder {root}. Make it with `python -m export MODEL --out {root}`.")
    if not exports_in(root):
        raise InputError(f"{root} holds no NAME/VERSION folders. Give the folder that `python -m export` wrote to.")
