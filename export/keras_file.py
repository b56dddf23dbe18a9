"""Writes a model as one `.keras` file that an app can load and call with no other code of ours but `layers`."""

import os
import zipfile
from pathlib import Path

from export.naming import default_name, shipped_name
from pano360.errors import InputError
from pano360.support.command import log
from pano360.support.outputs import PathLike, atomic_file, check_file, naming_failure
from pano360.support.provenance import Mark, check_ours
from zoo.models.loading import ModelLike, digest, load, locate, name_of, stored_digest, stored_spec
from zoo.models.spec import Search, Spec, spec_of

KIND = "standalone"
COMMENT_START = f"zoo360 {KIND} of "
"""The archive's comment is this and the source's digest. Keras writes none, so a file that it saves again loses it."""


def export_keras(model: ModelLike, out: PathLike | None = None, overwrite: bool = False) -> Path:
    """Write a file that takes uint8 panoramas of any size, and returns `best_view` and `best_score`, or `saliency`.

    The file appears only after it has been loaded again and has agreed with the model.

    Args:
        model: A name with shipped weights, a run folder, a `.keras` file or a loaded model.
        out: By default `NAME.keras`, with the name under which the model would be served.
        overwrite: Replace any file. Without it, only an earlier export of the same model is replaced.
    """
    name, stored = name_of(model), isinstance(model, str | os.PathLike)
    out = f"{default_name(model, shipped_name(model))}.keras" if out is None else out
    path = Path(out)
    if path.suffix != ".keras":
        raise InputError(f"Keras loads only files that end in .keras, and {path} does not. Give another --out.")
    check_file(out, [locate(model)] if stored else [])
    source = stored_digest(model) if stored else digest(model)
    if not overwrite:
        check_ours(path, Mark(KIND, frozenset([source])), _read_mark)
    _check_search(name, stored_spec(model) if stored else None)

    from export.checks import check_keras_file
    from export.device import on_cpu
    from export.standalone import standalone

    log.info("Exporting %s", name)
    with on_cpu():
        network = load(model)
        _check_search(name, spec_of(network))
        exported = standalone(network)
        with atomic_file(path) as partial:
            with naming_failure(path):
                exported.save(partial)
                with zipfile.ZipFile(partial, "a") as archive:
                    archive.comment = (COMMENT_START + source).encode()
            check_keras_file(exported, partial, spec_of(network).size)
    return path


def _check_search(name: str, spec: Spec | None) -> None:
    if spec is not None and spec.search == Search.GLIMPSES:
        raise InputError(
            f"{name} only scores single views, so it has no graph that searches a panorama. "
            "Call zoo.best_view with it, or load its model.keras to score clips."
        )


def _read_mark(path: Path) -> Mark | None:
    try:
        with zipfile.ZipFile(path) as archive:
            comment = archive.comment.decode(errors="replace")
    except zipfile.BadZipFile:
        return None
    return Mark(KIND, frozenset([comment.removeprefix(COMMENT_START)])) if comment.startswith(COMMENT_START) else None
