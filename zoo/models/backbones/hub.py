"""Pretrained backbones: from the Hugging Face hub at first use, or from a folder that the user names."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pano360.errors import InputError
from pano360.support.command import log
from pano360.support.outputs import PathLike

FILE_NAME = "model.safetensors"
FOLDER_VARIABLE = "ZOO360_BACKBONES"


@dataclass(frozen=True)
class Backbone:
    """PyTorch weights, by their repository on the hub."""

    repository: str

    def weights(self, folder: PathLike | None = None) -> "Weights":
        """Read them from `folder`, else from the folder in `ZOO360_BACKBONES`, else from the hub's cache."""
        folder = folder or os.environ.get(FOLDER_VARIABLE)
        return Weights(self._in_folder(Path(folder)) if folder else self._from_hub())

    @property
    def _name(self) -> str:
        return self.repository.split("/")[1]

    @property
    def _url(self) -> str:
        return f"https://huggingface.co/{self.repository}/resolve/main/{FILE_NAME}"

    def _in_folder(self, folder: Path) -> Path:
        for file in (folder / self._name / FILE_NAME, folder / FILE_NAME, folder):
            if file.is_file():
                return file
        raise InputError(f"{folder} lacks {self._name}. Fetch {self._url} into {folder / self._name}.")

    def _from_hub(self) -> Path:
        import huggingface_hub

        cached = huggingface_hub.try_to_load_from_cache(self.repository, FILE_NAME)
        if isinstance(cached, str):
            return Path(cached)
        log.info("Downloading %s, once", self.repository)
        try:
            return Path(huggingface_hub.hf_hub_download(self.repository, FILE_NAME))
        except OSError as error:
            raise InputError(
                f"{self.repository} is not cached and cannot be downloaded ({type(error).__name__}). "
                f"Fetch {self._url} into DIR/{self._name}/, and set {FOLDER_VARIABLE}=DIR."
            ) from error


class Weights:
    """A safetensors file of PyTorch arrays, handed out in the order and layout that Keras layers take."""

    def __init__(self, file: Path) -> None:
        import safetensors.numpy

        self.file = file
        try:
            self._arrays = safetensors.numpy.load_file(file)
        except safetensors.SafetensorError as error:
            raise InputError(f"{file} is not a whole safetensors file: {error}") from error

    def __getitem__(self, key: str) -> np.ndarray:
        if key not in self._arrays:
            raise InputError(f"{self.file} holds another network's weights: it has no {key}.")
        return self._arrays[key]

    def kernel(self, name: str) -> np.ndarray:
        """A convolution's kernel, as (height, width, inputs, filters)."""
        return self[f"{name}.weight"].transpose(2, 3, 1, 0)

    def folded(self, conv: str, norm: str, epsilon: float) -> tuple[np.ndarray, np.ndarray]:
        """The kernel and bias of a convolution with the frozen batch norm after it folded in."""
        scale = self[f"{norm}.weight"] / np.sqrt(self[f"{norm}.running_var"] + epsilon)
        return self.kernel(conv) * scale, self[f"{norm}.bias"] - self[f"{norm}.running_mean"] * scale
