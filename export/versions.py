"""Changes to the versions that a models folder already holds: labels, removal, and the numbers that are used up."""

from pathlib import Path

from filelock import FileLock

from pano360.errors import InputError
from pano360.support.lock import LOCK_FILE
from pano360.support.outputs import PathLike, naming_failure
from pano360.support.partials import partial_path
from serving.folder import GRAPH_FILE, MODELS_CONFIG, check_exports, exports_in, versions_in
from serving.names import ModelName, check_label, check_name

REMOVED = ".removed"
"""In a models folder, it holds an empty file NAME/VERSION for each version that was removed."""


def next_version(root: Path, name: str, labels: dict[str, int]) -> int:
    """A number that no version of the model has had, so that no caller finds other weights under an old one."""
    return max([0, *versions_in(root / name), *versions_in(root / REMOVED / name), *labels.values()]) + 1


def move_label(served: str, label: str, out: PathLike = "models") -> Path:
    """Give a label to a version that is already exported, written `NAME@VERSION`, and return that version."""
    root, model = Path(out), ModelName.parse(served)
    check_exports(root)
    check_name(model.name)
    check_label(label)
    versions = versions_in(root / model.name)
    if model.version not in versions:
        raise _unknown(served, "a NAME@VERSION", root)

    from serving.config import ServerConfig

    with FileLock(root / LOCK_FILE):
        config = ServerConfig(root)
        config.add(model.name, model.version, label)
        config.write()
    return versions[model.version]


def refresh_config(out: PathLike = "models") -> Path:
    """Make the server's settings name exactly the models that the folder holds, where it is now. Return the file."""
    root = Path(out)
    if not (root / MODELS_CONFIG).is_file():
        check_exports(root)

    from serving.config import ServerConfig

    with FileLock(root / LOCK_FILE):
        config = ServerConfig(root)
        for (name, version), folder in exports_in(root).items():
            if (folder / GRAPH_FILE).is_file():
                config.add(name, version)
        config.write()
    return root / MODELS_CONFIG


def remove_model(served: str, out: PathLike = "models", force: bool = False) -> list[Path]:
    """Stop serving a model, written `NAME`, or one version, written `NAME@VERSION`. Return the deleted versions.

    Args:
        force: Remove a version that has a label, and that label, even if the model has other versions.
    """
    root, model = Path(out), ModelName.parse(served)
    check_name(model.name)
    if model.label is not None:
        raise InputError(f"{served} names a label. Write NAME or NAME@VERSION.")
    if not (root / MODELS_CONFIG).is_file():
        check_exports(root)

    from serving.config import ServerConfig

    with FileLock(root / LOCK_FILE):
        config, versions = ServerConfig(root), versions_in(root / model.name)
        going = {version: folder for version, folder in versions.items() if model.version in (None, version)}
        # A folder of someone's own that is named by a number, such as trips/2023, is not ours to delete.
        is_model = model.name in config.names or any((folder / GRAPH_FILE).is_file() for folder in versions.values())
        if not is_model or (model.version is not None and not going):
            raise _unknown(served, "a NAME or NAME@VERSION", root)
        labels = sorted(label for label, version in config.labels(model.name).items() if version in going)
        if going == versions:
            config.drop(model.name)
        elif labels and not force:
            raise InputError(
                f"{served} has the label {labels[0]}, whose callers would fail. Move it first, with "
                f"`python -m export.label {model.name}@VERSION {labels[0]}`, or give --force to drop it."
            )
        # The settings go first, so that they never name what is gone.
        config.write(exports_in(root).keys() - {(model.name, version) for version in going})
        for folder in going.values():
            _delete_version(root, folder)
        base = root / model.name
        if base.is_dir() and not base.is_symlink() and not any(base.iterdir()):
            base.rmdir()
    return list(going.values())


def _delete_version(root: Path, folder: Path) -> None:
    """Hide the version by one rename, so that a server never finds half of it, and then delete it."""
    record = root / REMOVED / folder.relative_to(root)
    with naming_failure(folder):
        record.parent.mkdir(parents=True, exist_ok=True)
        record.touch()
        with partial_path(folder.parent, "") as hidden:
            hidden.mkdir()
            folder.rename(hidden / folder.name)


def _unknown(served: str, form: str, root: Path) -> InputError:
    known = [f"{name}@{version}" for (name, version), path in exports_in(root).items() if (path / GRAPH_FILE).is_file()]
    return InputError(f"{served} is not {form} in {root}, which has: {', '.join(known) or 'no exports'}.")
