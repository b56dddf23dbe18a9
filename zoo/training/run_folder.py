"""A run folder's layout, and the settings kept in it."""

import dataclasses
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pano360.errors import InputError, OutputError
from pano360.support.outputs import atomic_file, check_folder
from zoo.models.loading import MODEL_FILE
from zoo.models.migration import REFROZEN_SINCE_0_1

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Settings:
    """All that decides a run's result.

    Attributes:
        data: The records' folder, or None for the generated sample.
        records: Their identity, so that a run is not resumed on other data.
        start: The trained model that is fine-tuned, if any.
        values: The preset's settings after the user's changes. With `start`, the model's own are left out.
        cache: The folder that keeps frozen features, if the user named one.
        frozen: A hash of the weights that do not train, so that a run is not resumed on another backbone.
    """

    model: str
    preset: str
    data: str | None
    records: str | None
    start: str | None
    values: dict[str, Any]
    cache: str | None = None
    frozen: str | None = None


class RunFolder:
    """The files of one run."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.model = path / MODEL_FILE
        self.settings = path / "settings.json"
        self.history = path / "history.json"
        self.last = path / "checkpoints" / "last.npz"
        self.best = path / "checkpoints" / "best.npz"
        self.logs = path / "logs"
        self.cache = path / "cache"
        self.sample = path / "sample"

    def check(self, resume: bool) -> None:
        """Refuse a folder in which training would replace or repeat earlier work."""
        if resume:
            self._check_resumable()
        else:
            self._check_new()
        check_folder(self.path)

    def check_unchanged(self, saved: Settings, current: Settings) -> None:
        """Refuse to go on with other records or frozen weights than the checkpoints were trained with."""
        if current.records != saved.records:
            raise InputError(f"{current.data} does not hold the records that {self.path} was trained on.")
        if saved.frozen != current.frozen and (saved.frozen is not None or saved.model in REFROZEN_SINCE_0_1):
            raise InputError(
                f"The pretrained weights that {self.path} was trained with have changed, so it cannot go on. "
                "Put them back, or start a new run."
            )

    def _check_new(self) -> None:
        """Refuse a folder that holds anything but a run that never finished an epoch."""
        if self.model.exists() or self.best.exists():
            raise OutputError(f"{self.path} already holds a run. Go on with --resume, or give another --out.")
        try:
            self.read_settings()
        except InputError:
            if any(self.path.glob("[!.]*")):
                check_folder(self.path, empty=True)

    def _check_resumable(self) -> None:
        """Refuse to start a trained run again from nothing. After one epoch, `best` is written just before `last`."""
        if not self.last.exists() and (self.model.exists() or self.history.exists() or self.logs.exists()):
            raise InputError(f"{self.last} is gone, so the run cannot go on. Start a new one, with --from if you can.")

    def read_settings(self) -> Settings:
        if not self.settings.is_file():
            raise InputError(f"{self.path} holds no run to resume. Leave out --resume to start one.")
        try:
            fields = json.loads(self.settings.read_bytes())
            if (version := fields.pop("format_version")) != FORMAT_VERSION:
                raise ValueError(f"its format version is {version}, and this zoo360 reads {FORMAT_VERSION}")
            return Settings(**fields)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{self.settings} cannot be read: {error}.") from error

    def write_settings(self, settings: Settings) -> None:
        write_json(self.settings, {"format_version": FORMAT_VERSION, **dataclasses.asdict(settings)})


def write_json(path: Path, value: Any) -> None:
    with atomic_file(path) as partial:
        partial.write_text(json.dumps(value, indent=2, default=str) + "\n", encoding="utf-8")
