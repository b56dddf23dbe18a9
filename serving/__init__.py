"""The gRPC client for TensorFlow Serving, and a small local stand-in for the server.

The official stubs import TensorFlow, so they are imported only when one of these names is used.
"""

from typing import TYPE_CHECKING

from pano360.support.lazy import lazy_attributes

if TYPE_CHECKING:
    from serving.client import Client, ServingError
    from serving.server import Server

__all__ = ["Client", "Server", "ServingError"]

__getattr__ = lazy_attributes(
    __name__, {"Client": "serving.client", "Server": "serving.server", "ServingError": "serving.client"}
)
