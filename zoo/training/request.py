"""Turns what the user asked for into a run's settings, without TensorFlow."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pano360.errors import InputError
from pano360.support.outputs import PathLike
from tfrecords.manifest import check_present, is_remote
from zoo.models.loading import is_shipped, locate, stored_spec
from zoo.models.presets import Preset
from zoo.models.registry import Entry
from zoo.training.run_folder import Settings
from zoo.training.unused_settings import refuse_unused

FREE_ON_RESUME = ("epochs", "patience", "micro_batch")


def preset_of(entry: Entry, settings: Settings) -> Preset:
    if settings.preset not in entry.presets:
        raise InputError(f"{entry.name} has no preset {settings.preset!r}. It has: {', '.join(entry.presets)}.")
    return entry.presets[settings.preset].changed(settings.values)


def new_settings(
    entry: Entry,
    model: str,
    data: PathLike | None,
    preset: str | None,
    start: PathLike | None,
    changes: Mapping[str, Any],
) -> Settings:
    """The settings of a new run of `entry`, which the user called `model`.

    The preset is `paper` with data, and `demo` without.
    """
    preset = preset or ("demo" if data is None else "paper")
    chosen = preset_of(entry, Settings(model, preset, None, None, None, _with_full_paths(changes)))
    fixed = set() if start is None else chosen.config.keys() - {"backbone_weights"}
    if refused := fixed & changes.keys():
        raise InputError(f"{min(refused)} cannot be set with --from, which keeps the trained model's shape.")
    values = {name: value for name, value in chosen.settings().items() if name not in fixed}
    settings = Settings(model, preset, _records(data), None, _start(start), values)
    # A trained or outside model has no setting that says whether it takes a previous map, but its spec does.
    spec = entry.spec if start is None else stored_spec(start)
    refuse_unused(
        changes.keys(), {"previous": spec is None or spec.step is not None} | values, settings.data, settings.start
    )
    return settings


def resumed_settings(
    entry: Entry,
    saved: Settings,
    model: str,
    data: PathLike | None,
    preset: str | None,
    start: PathLike | None,
    changes: Mapping[str, Any],
) -> Settings:
    """A run's saved settings. Whatever is given again must agree, except `FREE_ON_RESUME` and moved records."""
    if model != saved.model:
        raise InputError(f"This run has model {saved.model}, and cannot be resumed with {model}.")
    before = preset_of(entry, saved)
    values = before.changed(_with_full_paths(changes)).settings()
    given = {"preset": preset or saved.preset, "start": _start(start) or saved.start, **values}
    kept = {**dataclasses.asdict(saved), **before.settings()}
    for name, value in given.items():
        if value != kept[name] and name not in FREE_ON_RESUME:
            raise InputError(f"This run has {name} {kept[name]}, and cannot be resumed with {value}.")
    return dataclasses.replace(
        saved, data=_records(data or saved.data), values={name: values[name] for name in saved.values}
    )


def _records(data: PathLike | None) -> str | None:
    if data is None:
        return None
    check_present(data)
    return os.fspath(data) if is_remote(data) else str(Path(data).resolve())


def _start(start: PathLike | None) -> str | None:
    if start is None:
        return None
    return str(start) if is_shipped(start) else str(locate(start).resolve())


def _with_full_paths(changes: Mapping[str, Any]) -> dict[str, Any]:
    """Settings named `..._weights` are files, which a run resumed from another folder must still find."""
    full = dict(changes)
    for name, value in changes.items():
        if name.endswith("_weights") and value is not None and not is_shipped(value):
            if not Path(value).exists():
                raise InputError(f"{value} does not exist ({name}).")
            full[name] = str(Path(value).resolve())
    return full
