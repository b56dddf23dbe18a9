"""Pretrained backbones: from the Hugging Face hub at first use, or from a folder that the user names."""

import functools
import hashlib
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
class Pin:
    """A commit of a repository on the hub, and the SHA-256 of its `model.safetensors`."""

    revision: str
    sha256: str | None


PINS = {
    "timm/inception_v3.tv_in1k": Pin(
        "393d84cc85c467d8fbc0dc81a65c04e87a32572c", "9c452c63a67fd03a38a78c401ba12d4be0e926df63c93403de3a29f6df20fefb"
    ),
    "timm/mobilenetv3_small_100.lamb_in1k": Pin(
        "76b303ec28c466e9df37f4745dfb7aef20ab87ae", "46d2c063b18125884c48937afa4c49e18128869e52e8db96df48bf0a4d7ff697"
    ),
    "facebook/dinov2-small": Pin(
        "ed25f3a31f01632728cabb09d1542f84ab7b0056", "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
    ),
    "facebook/detr-resnet-50": Pin(
        "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b", "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81"
    ),
}
"""Shipped weights were trained on these very files, and give wrong results on any others."""
_UNPINNED = Pin("main", None)


@dataclass(frozen=True)
class Backbone:
    """PyTorch weights, by their repository on the hub. Those in `PINS` are checked, wherever they are read from."""

    repository: str

    def weights(self, folder: PathLike | None = None) -> Weights:
        """Read them from `folder`, else from the folder in `ZOO360_BACKBONES`, else from the hub's cache."""
        folder = folder or os.environ.get(FOLDER_VARIABLE)
        return Weights(self._in_folder(Path(folder)) if folder else self._from_hub())

    @property
    def _name(self) -> str:
        return self.repository.split("/")[1]

    @property
    def _pin(self) -> Pin:
        return PINS.get(self.repository, _UNPINNED)

    @property
    def _url(self) -> str:
        return f"https://huggingface.co/{self.repository}/resolve/{self._pin.revision}/{FILE_NAME}"

    def _matches_pin(self, file: Path) -> bool:
        if self._pin.sha256 is None:
            return True
        status = file.stat()
        return _sha256(file.resolve(), status.st_size, status.st_mtime_ns) == self._pin.sha256

    def _in_folder(self, folder: Path) -> Path:
        places = folder / self._name / FILE_NAME, folder / FILE_NAME, folder
        file = next((place for place in places if place.is_file()), None)
        if file is None:
            raise InputError(f"{folder} lacks {self._name}. Fetch {self._url} into {folder / self._name}.")
        if not self._matches_pin(file):
            target = folder / self._name if folder.is_dir() else "its place"
            raise InputError(
                f"{file} is damaged, or holds other weights than {self._name}: its SHA-256 is not {self._pin.sha256}. "
                f"Fetch {self._url} into {target}."
            )
        return file

    def _from_hub(self) -> Path:
        from zoo.models.backbones.download import DownloadFailed, cached, download

        # A cache that another program filled may hold the same file under a later or an earlier commit.
        for revision in self._pin.revision, "main":
            file = cached(self.repository, FILE_NAME, revision)
            if file is not None and self._matches_pin(file):
                return file
        log.info("Downloading %s, once", self.repository)
        by_hand = f"fetch {self._url} into DIR/{self._name}/ and set {FOLDER_VARIABLE}=DIR"
        state = "is not cached"
        try:
            # The hub trusts what its cache holds, so a damaged entry is replaced only when that is forced.
            for again in False, True:
                file = download(self.repository, FILE_NAME, self._pin.revision, again)
                if self._matches_pin(file):
                    return file
                state = "is damaged in the hub's cache"
        except DownloadFailed as failure:
            raise InputError(f"{self.repository} {state}, and {failure}, or {by_hand}.") from failure
        raise InputError(
            f"The download of {self.repository} has the wrong SHA-256, so a proxy or a mirror has changed it. "
            f"Check HTTPS_PROXY and HF_ENDPOINT, or {by_hand}."
        )


@functools.cache
def _sha256(file: Path, size: int, changed: int) -> str:
    """A file's SHA-256, computed once for each size and time of change that the file has."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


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
