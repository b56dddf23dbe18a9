"""Turns what the user asked for into a run's settings, without TensorFlow."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pano360.errors import InputError
from pano360.support.outputs import PathLike
from tfrecords.manifest import check_present, is_remote
from zoo.models.loading import locate
from zoo.models.presets import Preset
from zoo.models.registry import MODELS, lookup
from zoo.training.run_folder import Settings

FREE_ON_RESUME = ("epochs", "patience", "micro_batch")


def preset_of(settings: Settings) -> Preset:
    return lookup(settings.model).presets[settings.preset].changed(settings.values)


def new_settings(
    model: str, data: PathLike | None, preset: str | None, start: PathLike | None, changes: Mapping[str, Any]
) -> Settings:
    """The settings of a new run. The preset is `paper` with data, and `demo` without."""
    presets = lookup(model).presets
    preset = preset or ("demo" if data is None else "paper")
    if preset not in presets:
        raise InputError(f"{model} has no preset {preset!r}. It has: {', '.join(presets)}.")
    chosen = presets[preset].changed(_with_full_paths(changes))
    fixed = set() if start is None else chosen.config.keys() - {"backbone_weights"}
    if refused := fixed & changes.keys():
        raise InputError(f"{min(refused)} cannot be set with --from, which keeps the trained model's shape.")
    values = {name: value for name, value in chosen.settings().items() if name not in fixed}
    return Settings(model, preset, _records(data), None, _start(start), values)


def resumed_settings(
    saved: Settings,
    model: str,
    data: PathLike | None,
    preset: str | None,
    start: PathLike | None,
    changes: Mapping[str, Any],
) -> Settings:
    """A run's saved settings. Whatever is given again must agree, except `FREE_ON_RESUME` and moved records."""
    before = preset_of(saved)
    values = before.changed(_with_full_paths(changes)).settings()
    given = {"model": model, "preset": preset or saved.preset, "start": _start(start) or saved.start, **values}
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
    return str(start) if _is_shipped(start) else str(locate(start).resolve())


def _is_shipped(model: PathLike) -> bool:
    return isinstance(model, str) and model in MODELS and MODELS[model].weights is not None


def _with_full_paths(changes: Mapping[str, Any]) -> dict[str, Any]:
    """Settings named `..._weights` are files, which a run resumed from another folder must still find."""
    full = dict(changes)
    for name, value in changes.items():
        if name.endswith("_weights") and value is not None and not _is_shipped(value):
            if not Path(value).exists():
                raise InputError(f"{value} does not exist ({name}).")
            full[name] = str(Path(value).resolve())
    return full
