"""Brings a caller's arrays to the fixed shapes and dtypes of a signature."""

from typing import Any

import numpy as np

from pano360.errors import InputError
from pano360.resampling import evenly_spread, resize_picture


def fit(name: str, value: Any, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """A batch of `shape`, in which -1 is any size. Pictures are resized, and a clip's frames are spread evenly."""
    array = np.asarray(value, object if dtype.hasobject and not isinstance(value, np.ndarray) else None)
    if dtype.hasobject:
        if array.dtype != object or not all(isinstance(item, bytes) for item in array.flat):
            raise InputError(f"{name} takes a list of bytes objects.")
    elif array.dtype != dtype and not (dtype.kind == "f" and array.dtype.kind in "fiu"):
        raise InputError(f"{name} takes {dtype}, not {array.dtype}.")
    pictures = dtype == np.uint8 and len(shape) in (3, 4) and shape[-1] == 3 and min(shape) > 0
    if pictures and array.size and array.ndim == len(shape) + 1 and array.shape[-1] == 3:
        array = _resample(array, shape)
    if array.ndim != len(shape) + 1 or any(
        want not in (-1, got) for want, got in zip(shape, array.shape[1:], strict=True)
    ):
        raise InputError(f"{name} takes shape ({', '.join(map(str, ('batch', *shape)))}), not {array.shape}.")
    if not len(array):
        raise InputError(f"{name} is an empty batch.")
    return array.astype(dtype, copy=False)


def _resample(batch: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    if batch.shape[1:] == shape:
        return batch
    clips = batch if len(shape) == 4 else batch[:, None]
    count, height, width, _ = (1, *shape)[-4:]
    picks = evenly_spread(np.arange(count), count, clips.shape[1])
    fitted = np.empty((len(clips), count, height, width, 3), np.uint8)
    for clip, frames in zip(clips, fitted, strict=True):
        for pick in np.unique(picks):
            frames[picks == pick] = resize_picture(clip[pick], (width, height))
    return fitted.reshape(-1, *shape)
