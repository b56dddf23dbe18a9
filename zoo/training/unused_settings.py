"""Refuses a setting that the user gives and that would have no effect on the run.

A preset may hold such values, and so may the folder of an earlier run. Only what is given for a new run is checked.
"""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from pano360.errors import InputError
from pano360.support.outputs import PathLike
from tfrecords.gaze import schema as gaze
from tfrecords.manifest import TRAIN, VALIDATION, Manifest, read_manifest
from tfrecords.triplets import schema as triplets
from tfrecords.triplets.index import ViewIndex

type Unused = Iterator[tuple[tuple[str, ...], str]]
"""Names of settings that have no effect, each group with the words that say when."""

_DECIDED_BY_RECORDS = {"patience", "alpha", "bad_crops", "unroll", "teacher"}


def refuse_unused(given: Collection[str], values: Mapping[str, Any], data: str | None, start: PathLike | None) -> None:
    """Raise `InputError` for the first of the `given` settings that would have no effect.

    Args:
        given: The names of the settings that the user gave.
        values: Every setting of the run. With `start`, the trained model's own are left out.
        data: The folder of records, or None for the generated sample.
        start: The trained model that is fine-tuned, if any.
    """
    # None is how a program says that it has no file to give.
    given = {name for name in given if values[name] is not None}
    _refuse(given, _unused_by_settings(values, start))
    if data is not None and given & _DECIDED_BY_RECORDS:  # Reading the records imports TensorFlow.
        _refuse(given, _unused_by_records(read_manifest(data)))


def _refuse(given: set[str], unused: Unused) -> None:
    for names, when in unused:
        if refused := given.intersection(names):
            raise InputError(f"{min(refused)} has no effect {when}. Leave it out.")


def _unused_by_settings(values: Mapping[str, Any], start: PathLike | None) -> Unused:
    if values["optimizer"] != "sgd":
        yield ("momentum",), f"with the {values['optimizer']} optimizer, only with optimizer=sgd"
    if values.get("loss", "triplet") != "triplet":
        yield ("alpha",), f"with the {values['loss']} loss, only with loss=triplet"
    if not values.get("previous", True):
        yield ("step", "unroll", "teacher"), "on a model with no previous map"
    if values.get("memory") == 0 and values.get("motion_gain") == 0:
        yield ("step",), "when memory and motion_gain are 0, since no earlier frame is then used"
    if start is not None and Path(start).suffix == ".keras":
        yield ("backbone_weights",), "with --from a run or a .keras file, which holds its own backbone"

    streams = values.get("streams", ("motion", "appearance"))
    if "motion" not in streams:
        yield ("c3d_weights", "c3d_width"), "without the motion stream"
    if "appearance" not in streams:
        yield ("backbone_weights",), "without the appearance stream"
    if values.get("c3d_weights") is not None:
        yield ("c3d_width",), "with c3d_weights, which take the place of the slim C3D"
        # A model that cannot have the slim C3D has one frozen stream: C3D if it is given, and Inception if not.
        if "c3d_width" not in values and "streams" not in values:
            yield ("backbone_weights",), "with c3d_weights, since this model then reads C3D's features alone"


def _unused_by_records(records: Manifest) -> Unused:
    if not records.count(VALIDATION):
        yield ("patience",), f"on {records.folder}, which has no validation records"
    if records.kind == triplets.KIND:
        if not ViewIndex.of(records, TRAIN).has_triplets:
            yield ("alpha",), f"on {records.folder}, which has no casual views"
        if records.settings.get("paper"):
            yield ("bad_crops",), f"on {records.folder}, which was built with --paper"
    if records.kind == gaze.KIND and not records.count(TRAIN, gaze.VIDEO):
        yield ("unroll", "teacher"), f"on {records.folder}, which has no video"
