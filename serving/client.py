"""Calls a model on TensorFlow Serving, or on the local server, through the official stubs."""

import collections
import random
import threading
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self

import grpc
import numpy as np
from tensorflow_serving.apis.get_model_metadata_pb2 import GetModelMetadataRequest, SignatureDefMap
from tensorflow_serving.apis.model_pb2 import ModelSpec
from tensorflow_serving.apis.predict_pb2 import PredictRequest
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub

from pano360.errors import Error, InputError
from pano360.support.command import log
from serving import tensors
from serving.inputs import fit
from serving.names import IDENTITY_SIGNATURE, Address, ModelName

Outputs = dict[str, np.ndarray]

UNAVAILABLE = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)
"""A server that is shutting down cancels its calls."""
RESTARTING = (*UNAVAILABLE, grpc.StatusCode.NOT_FOUND)
"""A server that is starting may answer before it has loaded every version."""
CONNECTION_OPTIONS = (
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.min_reconnect_backoff_ms", 5000),  # Despite its name, how long one attempt to connect may take.
)
FIRST_PAUSE, LONGEST_PAUSE, NOTICE_AFTER = 0.1, 1.0, 3.0
"""Seconds."""


class ServingError(Error):
    """A call failed. `code` is its gRPC status."""

    def __init__(self, message: str, code: grpc.StatusCode) -> None:
        super().__init__(message)
        self.code = code


class Client:
    """One version of a served model. Any number of threads may share it.

        with Client("localhost:8500", "cvs_fusion@stable") as client:
            view = client.predict("search_bytes", panorama=[jpeg])["best_view"]

    Args:
        server: HOST:PORT, grpcs://HOST:PORT for TLS, or unix:/PATH.
        model: NAME for the newest version, NAME@3 or NAME@LABEL. The client keeps the version it finds at first.
        timeout: The deadline of each call, in seconds.
        patience: For how many seconds a call is tried again while the server is unavailable.
        connect_patience: The same for the first contact, where a wrong address is the likelier cause.
        in_flight: How many calls `predict_each` keeps open.
        credentials: For TLS with a private authority or a client certificate, from `grpc.ssl_channel_credentials`.

    Attributes:
        version: The version that answers.
        identity: The hash of its weights, which the export stored.
        signatures: For each signature, the shape of each input without the batch.
    """

    def __init__(
        self,
        server: str,
        model: str,
        *,
        timeout: float = 300.0,
        patience: float = 120.0,
        connect_patience: float = 2.0,
        in_flight: int = 4,
        credentials: grpc.ChannelCredentials | None = None,
    ) -> None:
        address, self._model = Address.parse(server), ModelName.parse(model)
        if not (timeout > 0 and in_flight > 0 and patience >= 0 and connect_patience >= 0):
            raise InputError("timeout and in_flight must be above zero, and patience cannot be negative.")
        self._server, self._timeout, self._patience, self._in_flight = server, timeout, patience, in_flight
        self._closed = threading.Event()
        self._channel = _channel(address, credentials)
        self._stub = PredictionServiceStub(self._channel)
        self._threads = ThreadPoolExecutor(in_flight)
        try:
            self._meet(connect_patience)
        except BaseException:
            self.close()
            raise

    def predict(self, signature: str, /, **inputs: Any) -> Outputs:
        """Run a signature on a batch. Pictures and clips of another size are resampled to the signature's."""
        return self._send(self._request(signature, inputs))

    def predict_each(self, signature: str, batches: Iterable[Mapping[str, Any]], /) -> Iterator[Outputs]:
        """The results for a stream of batches, in order, with several calls open at once."""
        pending: collections.deque[Future[Outputs]] = collections.deque()
        for batch in batches:
            pending.append(self._threads.submit(self._send, self._request(signature, batch)))
            while pending and (len(pending) >= self._in_flight or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def close(self) -> None:
        """Cancel open calls and release the connection."""
        self._closed.set()
        self._channel.close()
        self._threads.shutdown(cancel_futures=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __str__(self) -> str:
        return f"{self._model} at {self._server}"

    def _meet(self, patience: float) -> None:
        """Settle on a version, and learn its signatures."""
        request = GetModelMetadataRequest(model_spec=_spec(self._model), metadata_field=["signature_def"])
        reply, _ = self._call(self._stub.GetModelMetadata, request, patience, UNAVAILABLE)
        self.version: int = reply.model_spec.version.value
        self._model = ModelName(self._model.name, self.version)
        definitions = SignatureDefMap.FromString(reply.metadata["signature_def"].value).signature_def
        self._inputs = {name: dict(each.inputs) for name, each in sorted(definitions.items()) if each.inputs}
        self.signatures = {
            name: {key: tensors.shape_of(info)[1:] for key, info in inputs.items()}
            for name, inputs in self._inputs.items()
        }
        self.identity = self._ask_identity()

    def _request(self, signature: str, inputs: Mapping[str, Any]) -> PredictRequest:
        if signature not in self._inputs:
            raise InputError(f"{self} has no signature {signature!r}. It has: {', '.join(self._inputs)}.")
        infos = self._inputs[signature]
        if inputs.keys() != infos.keys():
            raise InputError(f"{self}: {signature} takes {sorted(infos)}, not {sorted(inputs)}.")
        shapes = self.signatures[signature]
        try:
            arrays = {key: fit(key, inputs[key], shapes[key], tensors.dtype_of(infos[key])) for key in infos}
        except InputError as error:
            raise InputError(f"{self}: {error}") from None
        if sum(array.nbytes for array in arrays.values()) >= tensors.MESSAGE_LIMIT:
            raise InputError(f"{self}: a request holds at most 2 GB. Send smaller batches.")
        request = PredictRequest(model_spec=_spec(self._model, signature))
        tensors.put(request.inputs, arrays)
        return request

    def _send(self, request: PredictRequest) -> Outputs:
        reply, retried = self._call(self._stub.Predict, request, self._patience, RESTARTING)
        if retried and self._ask_identity() != self.identity:
            message = f"{self}: the server came back with other weights under this version. Run the job again."
            raise ServingError(message, grpc.StatusCode.FAILED_PRECONDITION)
        return {name: tensors.array_of(proto) for name, proto in reply.outputs.items()}

    def _ask_identity(self) -> str:
        if IDENTITY_SIGNATURE not in self.signatures:
            return str(self)
        request = self._request(IDENTITY_SIGNATURE, {"query": [b""]})
        reply, _ = self._call(self._stub.Predict, request, self._patience, RESTARTING)
        return reply.outputs["weights_sha256"].string_val[0].decode()

    def _call(
        self, method: Any, request: Any, patience: float, passing: Collection[grpc.StatusCode]
    ) -> tuple[Any, bool]:
        """The reply, and whether it took more than one attempt. Statuses in `passing` are waited out."""
        failed_at, pause, told = None, FIRST_PAUSE, False
        while not self._closed.is_set():
            try:
                return method(request, timeout=self._timeout), failed_at is not None
            except grpc.RpcError as error:
                failed_at = failed_at or time.monotonic()
                if error.code() not in passing or time.monotonic() - failed_at >= patience:
                    raise ServingError(f"{self}: {_explain(error, self._timeout, patience)}", error.code()) from None
            if not told and time.monotonic() - failed_at > NOTICE_AFTER:
                log.warning("Waiting up to %g s for %s", patience, self)
                told = True
            self._closed.wait(pause * random.uniform(0.5, 1))
            pause = min(2 * pause, LONGEST_PAUSE)
        raise ServingError(f"{self}: the client is closed.", grpc.StatusCode.CANCELLED)


def _channel(address: Address, credentials: grpc.ChannelCredentials | None) -> grpc.Channel:
    # gRPC would send even local calls to the proxy that the environment names.
    options = (*tensors.MESSAGE_OPTIONS, *CONNECTION_OPTIONS, ("grpc.enable_http_proxy", int(not address.local)))
    if address.tls or credentials is not None:
        return grpc.secure_channel(address.target, credentials or grpc.ssl_channel_credentials(), options)
    return grpc.insecure_channel(address.target, options)


def _spec(model: ModelName, signature: str = "") -> ModelSpec:
    version = None if model.version is None else {"value": model.version}
    return ModelSpec(name=model.name, version=version, version_label=model.label, signature_name=signature)


def _explain(error: Any, timeout: float, patience: float) -> str:
    code, details = error.code(), (error.details() or "").partition("\n")[0]
    if code in UNAVAILABLE:
        return (
            f"the server was unavailable for {patience:g} s. Check that it runs, that this is its gRPC port, "
            f"and whether it needs grpcs:// ({details})."
        )
    if code == grpc.StatusCode.DEADLINE_EXCEEDED:
        return f"the server did not answer within {timeout:g} s."
    if code == grpc.StatusCode.NOT_FOUND:
        return f"the server has no such model or version ({details})."
    return f"{code.name}: {details}"
