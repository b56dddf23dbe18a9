"""What the status of a failed call means: whether it may pass, and how to say it in one line.

One code can have several causes, which only the details tell apart.
"""

import enum
import re
from typing import Any

from grpc import StatusCode


class Cause(enum.Enum):
    """Why a call failed."""

    UNAVAILABLE = enum.auto()
    BUSY = enum.auto()
    NOT_LOADED = enum.auto()
    UNKNOWN_LABEL = enum.auto()
    MESSAGE_TOO_LARGE = enum.auto()
    OUT_OF_MEMORY = enum.auto()
    DEADLINE = enum.auto()
    OTHER = enum.auto()


EXPLANATIONS = {
    Cause.UNAVAILABLE: (
        "the server was unavailable for {waited:g} s. Check that it runs, that this is its gRPC port, "
        "and whether it needs grpcs:// ({details})."
    ),
    Cause.BUSY: "the server was busy for {waited:g} s. Run fewer jobs, or raise its --grpc_max_threads ({details}).",
    Cause.NOT_LOADED: "the server has no such model or version ({details}).",
    Cause.UNKNOWN_LABEL: "the server has no such model or label ({details}).",
    Cause.MESSAGE_TOO_LARGE: "a message is too large for the server or a proxy. Send smaller batches ({details}).",
    Cause.OUT_OF_MEMORY: "the server ran out of memory. Send smaller batches, or serve fewer versions ({details}).",
    Cause.DEADLINE: "the server did not answer within {timeout:g} s.",
    Cause.OTHER: "{code}: {details}",
}


def cause_of(error: Any) -> Cause:
    """Classify a `grpc.RpcError`."""
    details = error.details() or ""
    match error.code():
        case StatusCode.UNAVAILABLE | StatusCode.CANCELLED:  # A server that is shutting down cancels its calls.
            return Cause.UNAVAILABLE
        case StatusCode.RESOURCE_EXHAUSTED if "larger than max" in details:
            return Cause.MESSAGE_TOO_LARGE
        case StatusCode.RESOURCE_EXHAUSTED if re.search(r"\bOOM\b|(?i:out of memory|allocat)", details):
            return Cause.OUT_OF_MEMORY
        case StatusCode.RESOURCE_EXHAUSTED:  # A server whose threads are all taken may give no details.
            return Cause.BUSY
        case StatusCode.NOT_FOUND:
            return Cause.NOT_LOADED
        case StatusCode.INVALID_ARGUMENT if "version label" in details:
            return Cause.UNKNOWN_LABEL
        case StatusCode.DEADLINE_EXCEEDED:
            return Cause.DEADLINE
    return Cause.OTHER


def explain(error: Any, waited: float, timeout: float) -> str:
    """One line on a `grpc.RpcError` that was tried again for `waited` seconds, with `timeout` for each attempt."""
    lines = [line.strip() for line in (error.details() or "").splitlines()]
    # On a GPU, TensorFlow lists its errors under a line that only counts them.
    details = next((line for line in lines if line and not line.endswith("root error(s) found.")), "no details")
    return EXPLANATIONS[cause_of(error)].format(code=error.code().name, details=details, waited=waited, timeout=timeout)
