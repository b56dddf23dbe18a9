"""One file from the Hugging Face hub, with a failure told in one line."""

import contextlib
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub import constants
from huggingface_hub.utils import tqdm as hub_tqdm

from pano360.support.progress import draws_bars

_BROKEN_OFF = {"RemoteProtocolError", "ReadError", "ReadTimeout"}
"""Errors of the hub's HTTP client, by name: its releases use different packages, and do not wrap their errors."""


class DownloadFailed(Exception):
    """Its text says why, and what to try, as a clause with no full stop."""


class _NoBar(hub_tqdm):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **{**options, "disable": True})


def cached(repository: str, name: str, revision: str) -> Path | None:
    """The file in the hub's cache, if it is there. No request is made."""
    found = huggingface_hub.try_to_load_from_cache(repository, name, revision=revision)
    return Path(found) if isinstance(found, str) else None


def download(repository: str, name: str, revision: str, again: bool) -> Path:
    """The file in the hub's cache, downloaded if it is missing or if `again`. Only a command shows a progress bar."""
    bar = None if draws_bars() else _NoBar
    try:
        with _without_retry_warnings():
            file = huggingface_hub.hf_hub_download(
                repository, name, revision=revision, force_download=again, tqdm_class=bar
            )
    except Exception as error:  # The hub's two transfer clients share no base class for their errors.
        raise DownloadFailed(_explained(error)) from error
    return Path(file)


@contextlib.contextmanager
def _without_retry_warnings() -> Iterator[None]:
    """The hub's logger has its own handler, which prints two lines for every retry."""
    logger = logging.getLogger("huggingface_hub")
    level = logger.level
    if level == logging.WARNING:
        logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


def _explained(error: BaseException) -> str:
    # The hub wraps a failure to reach it in an error that speaks only of its cache or of its own arguments.
    if isinstance(error, FileNotFoundError | ValueError) and error.__cause__ is not None:
        error = error.__cause__
    kind = type(error).__name__
    detail = str(error).partition("\n")[0].rstrip(". ") or kind
    if constants.HF_HUB_OFFLINE:
        return "HF_HUB_OFFLINE is set. Unset it"
    if kind == "ProxyError":
        return f"the proxy refused the connection ({detail}). Check HTTPS_PROXY"
    if kind in _BROKEN_OFF:
        return f"the download broke off ({detail}). Try again"
    if isinstance(error, OSError) and error.errno and not isinstance(error, ConnectionError | TimeoutError):
        folder = constants.HF_HUB_CACHE
        return f"{folder} cannot be written ({error.strerror}). Set HF_HUB_CACHE to another folder"
    return f"the request failed ({detail}). Check the connection and any proxy"
