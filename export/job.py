"""Publishes a model as the next version in a models folder, and moves labels."""

import contextlib
import shutil
from pathlib import Path

from filelock import FileLock

from pano360.errors import InputError
from pano360.support.command import log
from pano360.support.lock import LOCK_FILE
from pano360.support.outputs import PathLike, atomic_folder, check_file, check_folder
from serving.folder import CONTAINER_CONFIG, MODELS_CONFIG, check_exports, exports_in, versions_in
from serving.names import ModelName, check_label, check_name
from zoo.models.loading import ModelLike, load, name_of


def export_model(model: ModelLike, out: PathLike = "models", name: str | None = None, label: str | None = None) -> Path:
    """Write `out/NAME/VERSION`, enter it in the server's settings, and return it.

    The version appears whole, and only after a session has run it and agreed with the Keras model.

    Args:
        model: A name with shipped weights, a run folder, a `.keras` file or a loaded model.
        name: The served name. By default it is that of the model, the run folder or the file.
        label: Is set, or moved, to the new version.
    """
    root, own_name = Path(out), name_of(model)
    name = own_name if name is None else name
    check_name(name)
    if label is not None:
        check_label(label)
    base = root / name
    check_folder(base)
    for file in (MODELS_CONFIG, CONTAINER_CONFIG):
        check_file(root / file)

    from export.checks import check_graph, check_results, check_signatures
    from export.graph import Graph
    from export.samples import write_warmup
    from serving.config import read_labels, register

    read_labels(root)  # A broken config is refused before the long work.
    log.info("Exporting %s", name)
    graph = Graph(load(model))
    root.mkdir(parents=True, exist_ok=True)
    with FileLock(root / LOCK_FILE):
        earlier = versions_in(base)
        # The label of a removed version must not pass to a new one.
        labelled = [version for (owner, _), version in read_labels(root).items() if owner == name]
        version = max([0, *earlier, *labelled]) + 1
        if earlier:
            check_signatures(graph, earlier[max(earlier)])
        for killed in base.glob(".partial-*"):
            shutil.rmtree(killed)
        try:
            with atomic_folder(base / str(version)) as partial:
                graph.save(partial)
                check_graph(partial)
                write_warmup(graph, partial, name)
                check_results(graph, partial)
        finally:
            with contextlib.suppress(OSError):
                base.rmdir()  # Only a first export that failed leaves it empty.
        register(root, name, version, label)
    return base / str(version)


def move_label(served: str, label: str, out: PathLike = "models") -> Path:
    """Give a label to a version that is already exported, written `NAME@VERSION`, and return that version."""
    root, model = Path(out), ModelName.parse(served)
    check_exports(root)
    check_name(model.name)
    check_label(label)
    versions = versions_in(root / model.name)
    if model.version not in versions:
        known = ", ".join(f"{name}@{version}" for name, version in exports_in(root))
        raise InputError(f"{served} is not a NAME@VERSION in {root}, which has: {known}.")

    from serving.config import register

    with FileLock(root / LOCK_FILE):
        register(root, model.name, model.version, label)
    return versions[model.version]
