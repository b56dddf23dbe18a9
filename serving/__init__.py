"""The gRPC client for TensorFlow Serving, and a small local stand-in for the server.

The official stubs import TensorFlow, so they are imported only when one of these names is used.
"""

import pkgutil
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from serving.client import Client, ServingError
    from serving.server import Server

__all__ = ["Client", "Server", "ServingError"]
_MODULES = {"Client": "serving.client", "Server": "serving.server", "ServingError": "serving.client"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'serving' has no attribute {name!r}")
    return pkgutil.resolve_name(f"{_MODULES[name]}:{name}")
