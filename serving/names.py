"""How servers, models, versions and labels are written."""

import ipaddress
import re
from dataclasses import dataclass

from pano360.errors import InputError

IDENTITY_SIGNATURE = "identity"
"""Takes `query`, any (batch,) strings, and returns `weights_sha256` for each."""


@dataclass(frozen=True)
class Address:
    """Where a server listens.

    Attributes:
        target: Its name for gRPC.
        local: Whether it is on this machine.
    """

    target: str
    tls: bool
    local: bool

    @classmethod
    def parse(cls, text: str) -> Address:
        """Read `HOST:PORT`, `grpc://HOST:PORT`, `grpcs://HOST:PORT` for TLS, or `unix:/PATH`."""
        if text.startswith("unix:/"):
            return cls(text, tls=False, local=True)
        match = re.fullmatch(r"(?:(grpcs?)://)?([\w.-]+|\[[0-9a-fA-F:.]+\]):([0-9]{1,5})/?", text.strip())
        if not match or not 0 < int(match[3]) < 65536:
            raise InputError(
                f"{text!r} is not a gRPC address. Write HOST:PORT, such as localhost:8500, "
                "or grpcs://HOST:PORT for TLS."
            )
        try:
            local = ipaddress.ip_address(match[2].strip("[]")).is_loopback
        except ValueError:
            local = match[2] == "localhost"
        return cls(f"dns:///{match[2]}:{match[3]}", match[1] == "grpcs", local)


@dataclass(frozen=True)
class ModelName:
    """A served model, and at most one of a version and a label. With neither, it is the newest version."""

    name: str
    version: int | None = None
    label: str | None = None

    @classmethod
    def parse(cls, text: str) -> ModelName:
        """Read `NAME`, `NAME@3` or `NAME@stable`."""
        name, at, choice = text.partition("@")
        if not name or (at and not choice):
            raise InputError(f"{text!r} is not a served model. Write NAME, NAME@VERSION or NAME@LABEL.")
        if re.fullmatch(r"[0-9]{1,18}", choice):
            return cls(name, version=int(choice))
        return cls(name, label=choice or None)

    def __str__(self) -> str:
        choice = self.label if self.version is None else self.version
        return self.name if choice is None else f"{self.name}@{choice}"


def check_name(name: str) -> None:
    """Refuse a name that would not do as a folder, in a REST path and before an `@`."""
    if not re.fullmatch(r"\w[\w.-]{0,127}", name, re.ASCII) or name.endswith(".config"):
        raise InputError(f"{name!r} cannot name a served model. Give --name with letters, digits, '_', '.' and '-'.")


def check_label(label: str) -> None:
    """Refuse a label that would not do in a REST path, or that could be read as a version."""
    if not re.fullmatch(r"[A-Za-z]\w*", label, re.ASCII):
        raise InputError(f"{label!r} cannot be a label. Start with a letter, and use letters, digits and '_'.")
