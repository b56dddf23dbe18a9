"""A still panorama, given as a file or as an array."""

import os
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pano360.errors import InputError
from pano360.layouts import Coverage
from pano360.resampling import resize_picture
from pano360.shapes import Size, check_size
from pano360.source import open_source
from pano360.support.outputs import PathLike


@dataclass(frozen=True)
class Panorama:
    """`picture(size)` gives it as equirectangular RGB uint8, resized with the filter that exported models use."""

    picture: Callable[[Size], np.ndarray]
    coverage: Coverage

    @classmethod
    def of(cls, image: np.ndarray | PathLike) -> Panorama:
        if isinstance(image, str | os.PathLike):
            source = open_source(image)
            if not source.is_still:
                raise InputError(
                    f"{source.path} is a video, and this takes one panorama. For the whole video, use "
                    "zoo.find_highlights or zoo.gaze.job.write_saliency. "
                    "For a frame, give pano360.open_source(path).picture(time)."
                )
            return cls(lambda size: source.picture(size=size), source.coverage)
        pixels = np.asarray(image)
        if pixels.ndim != 3 or pixels.shape[2] != 3:
            raise InputError(f"A panorama is an RGB array (H, W, 3), not {pixels.shape}.")
        check_size(pixels.shape[1::-1])
        if pixels.dtype != np.uint8:
            low, high = pixels.min(), pixels.max()
            # An array in 0..1 would be read as black, and give an answer that only looks like one.
            if not -0.5 < low <= high < 255.5 or 0 < high <= 1:
                raise InputError(f"A panorama's values go from 0 to 255, and these go from {low:g} to {high:g}.")
            pixels = np.rint(pixels).astype(np.uint8)
        return cls(lambda size: resize_picture(pixels, size), Coverage())
