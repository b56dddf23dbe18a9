"""Calls a model on TensorFlow Serving, or on the local server, through the official stubs."""

import collections
import random
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self

import grpc
import numpy as np
from tensorflow_serving.apis.get_model_metadata_pb2 import GetModelMetadataRequest, SignatureDefMap
from tensorflow_serving.apis.get_model_status_pb2 import GetModelStatusRequest, ModelVersionStatus
from tensorflow_serving.apis.model_pb2 import ModelSpec
from tensorflow_serving.apis.model_service_pb2_grpc import ModelServiceStub
from tensorflow_serving.apis.predict_pb2 import PredictRequest
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub

from pano360.errors import Error, InputError
from pano360.support.command import log
from serving import tensors
from serving.inputs import fit
from serving.names import IDENTITY_SIGNATURE, Address, ModelName
from serving.statuses import Cause, cause_of, explain

Outputs = dict[str, np.ndarray]

LOADING_STATES = (ModelVersionStatus.START, ModelVersionStatus.LOADING)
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
            view = client.predict("view_bytes", panorama=[jpeg])["best_view"]

    Args:
        server: HOST:PORT, grpcs://HOST:PORT for TLS, or unix:/PATH.
        model: NAME for the newest version, NAME@3 or NAME@LABEL. The client keeps the version it finds at first.
        timeout: The deadline of each call, in seconds.
        patience: For how many seconds a call is tried again while the server is unavailable, busy or loading.
        connect_patience: The same for an unavailable server at first contact, where a wrong address is likelier.
        label_patience: The same for a label that the server does not know. It may be mistyped, or so new that the
            server has yet to read it.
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
        label_patience: float = 15.0,
        in_flight: int = 4,
        credentials: grpc.ChannelCredentials | None = None,
    ) -> None:
        address, self._model = Address.parse(server), ModelName.parse(model)
        if not (timeout > 0 and in_flight > 0 and min(patience, connect_patience, label_patience) >= 0):
            raise InputError("timeout and in_flight must be above zero, and patience cannot be negative.")
        self._server = server
        self._timeout = timeout
        self._in_flight = in_flight
        # A server that is starting again may answer before it has loaded every version.
        self._patience = dict.fromkeys((Cause.UNAVAILABLE, Cause.BUSY, Cause.NOT_LOADED), patience)
        self._closed = threading.Event()
        self._channel = _channel(address, credentials)
        self._stub = PredictionServiceStub(self._channel)
        self._threads = ThreadPoolExecutor(in_flight)
        try:
            self._resolve_version(connect_patience, min(label_patience, patience))
            self.identity = self._ask_identity()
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

    def _resolve_version(self, connect_patience: float, label_patience: float) -> None:
        """Settle on a version, and learn its signatures."""
        request = GetModelMetadataRequest(model_spec=_spec(self._model), metadata_field=["signature_def"])
        patience = self._patience | {Cause.UNAVAILABLE: connect_patience, Cause.UNKNOWN_LABEL: label_patience}
        # A server looks a label up first, so with a label NOT_FOUND means that it is known and its version is not
        # loaded yet. With none, it is as likely a mistyped name, which should fail at once.
        at_first = patience if self._model.label else patience | {Cause.NOT_LOADED: 0}
        try:
            reply, _ = self._call(self._stub.GetModelMetadata, request, at_first)
        except ServingError as error:
            if self._model.label or error.code != grpc.StatusCode.NOT_FOUND:
                raise
            reply, _ = self._call(self._stub.GetModelMetadata, request, patience if self._is_loading() else at_first)
        self.version: int = reply.model_spec.version.value
        self._model = ModelName(self._model.name, self.version)
        definitions = SignatureDefMap.FromString(reply.metadata["signature_def"].value).signature_def
        self._inputs = {name: dict(each.inputs) for name, each in sorted(definitions.items()) if each.inputs}
        self.signatures = {
            name: {key: tensors.shape_of(info)[1:] for key, info in inputs.items()}
            for name, inputs in self._inputs.items()
        }

    def _is_loading(self) -> bool:
        """Whether the server has found a version that would answer, and is loading it."""
        request = GetModelStatusRequest(model_spec=_spec(self._model))
        try:
            reply, _ = self._call(
                ModelServiceStub(self._channel).GetModelStatus, request, {Cause.BUSY: self._patience[Cause.BUSY]}
            )
        except ServingError:
            return False
        return any(each.state in LOADING_STATES for each in reply.model_version_status)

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
        reply, waited_for = self._call(self._stub.Predict, request, self._patience)
        if waited_for - {Cause.BUSY} and self._ask_identity() != self.identity:
            message = f"{self}: the server came back with other weights under this version. Run the job again."
            raise ServingError(message, grpc.StatusCode.FAILED_PRECONDITION)
        return {name: tensors.array_of(proto) for name, proto in reply.outputs.items()}

    def _ask_identity(self) -> str:
        if IDENTITY_SIGNATURE not in self.signatures:
            return str(self)
        request = self._request(IDENTITY_SIGNATURE, {"query": [b""]})
        reply, _ = self._call(self._stub.Predict, request, self._patience)
        return reply.outputs["weights_sha256"].string_val[0].decode()

    def _call(self, method: Any, request: Any, patience: Mapping[Cause, float]) -> tuple[Any, set[Cause]]:
        """The reply, and the causes of failure that were waited out. `patience` has the seconds allowed for each."""
        first_seen: dict[Cause, float] = {}
        pause, told = FIRST_PAUSE, False
        while not self._closed.is_set():
            try:
                return method(request, timeout=self._timeout), set(first_seen)
            except grpc.RpcError as error:
                cause, now = cause_of(error), time.monotonic()
                waited = now - first_seen.setdefault(cause, now)
                allowed = patience.get(cause, 0)
                if waited >= allowed:
                    raise ServingError(f"{self}: {explain(error, allowed, self._timeout)}", error.code()) from None
            if not told and waited > NOTICE_AFTER:
                log.warning("Waiting up to %g s for %s (%s)", allowed, self, cause.name.lower().replace("_", " "))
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
