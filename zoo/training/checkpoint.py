"""Checkpoints: one file that holds variables and the history so far, and is replaced in one step."""

import json
import zipfile
from collections.abc import Sequence
from pathlib import Path

import keras
import numpy as np

from pano360.errors import InputError
from pano360.support.outputs import atomic_file

History = list[dict[str, float]]
"""The loss and the validation scores of each finished epoch."""


def save(path: Path, variables: Sequence[keras.Variable], history: History) -> None:
    with atomic_file(path) as partial:
        np.savez(partial, *(variable.numpy() for variable in variables), history=json.dumps(history))


def restore(path: Path, variables: Sequence[keras.Variable]) -> History:
    """Assign the variables, which are the saved ones or the first of them."""
    try:
        with np.load(path) as saved:
            for index, variable in enumerate(variables):
                variable.assign(saved[f"arr_{index}"])
            return json.loads(str(saved["history"]))
    except (EOFError, KeyError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is damaged, or belongs to another model: {error}") from error
