"""Publishes a model as the next version in a models folder."""

import contextlib
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from export.naming import check_succession, default_name, mark_shipped, shipped_name
from export.versions import next_version
from pano360.errors import Error, OutputError
from pano360.support.command import log
from pano360.support.lock import LOCK_FILE
from pano360.support.outputs import PathLike, atomic_folder, check_file, check_folder, naming_failure
from serving.folder import CONTAINER_CONFIG, MODELS_CONFIG, exports_in, versions_in
from serving.names import check_label, check_name
from zoo.models.loading import ModelLike, load, name_of

if TYPE_CHECKING:
    from export.graph import Graph


def export_model(model: ModelLike, out: PathLike = "models", name: str | None = None, label: str | None = None) -> Path:
    """Write `out/NAME/VERSION`, enter it in the server's settings, and return it.

    The version appears whole, and only after a session has run it and agreed with the Keras model.

    Args:
        model: A name with shipped weights, a run folder, a `.keras` file or a loaded model.
        name: The served name. By default it is that of the model, the run folder or the file. If that is a shipped
            model's name and this is not the shipped model, `_tuned` is added.
        label: Is set, or moved, to the new version.
    """
    root, own_name = Path(out), name_of(model)
    check_name(own_name if name is None else name)
    if label is not None:
        check_label(label)
    check_folder(root / (name or own_name))
    for file in (MODELS_CONFIG, CONTAINER_CONFIG):
        check_file(root / file)

    from export.checks import check_signatures
    from export.device import on_cpu
    from export.graph import Graph
    from serving.config import ServerConfig

    ServerConfig(root).check(exports_in(root))  # A broken config is refused before the long work.
    with on_cpu():
        shipped = shipped_name(model)
        base = root / (name or default_name(model, shipped))
        log.info("Exporting %s", base.name)
        network = load(model)
        graph = Graph(network)
        root.mkdir(parents=True, exist_ok=True)
        with FileLock(root / LOCK_FILE):
            config, earlier = ServerConfig(root), versions_in(base)
            if earlier:
                if name is None:
                    check_succession(network, shipped, earlier[max(earlier)])
                check_signatures(graph, earlier[max(earlier)])
            version = next_version(root, base.name, config.labels(base.name))
            folder = base / str(version)
            try:
                _write_version(graph, folder, shipped)
                config.add(base.name, version, label)
                config.write()
            except Error:
                shutil.rmtree(folder, ignore_errors=True)
                raise
            finally:
                with contextlib.suppress(OSError):
                    base.rmdir()  # Only a first export that failed leaves it empty.
    return folder


def _write_version(graph: Graph, folder: Path, shipped: str | None) -> None:
    from export.checks import check_graph, check_results
    from export.samples import write_warmup

    with atomic_folder(folder) as partial:
        with _naming_write_failure(folder):
            graph.save(partial)
            write_warmup(graph, partial, folder.parent.name)
            if shipped:
                mark_shipped(partial, shipped)
        check_graph(partial)
        check_results(graph, partial)


@contextlib.contextmanager
def _naming_write_failure(folder: Path) -> Iterator[None]:
    """Say in one line why a file could not be written, such as a full disk, whether Python or TensorFlow wrote it."""
    import tensorflow as tf

    try:
        with naming_failure(folder):
            yield
    except tf.errors.OpError as error:
        # TensorFlow's file errors end with "PATH; REASON", to which a failed op adds "[Op:NAME]".
        reason = re.split(r"\s*\[", error.message.rpartition("; ")[2])[0]
        raise OutputError(f"Cannot write {folder}: {reason}.") from error
