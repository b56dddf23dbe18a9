"""Predict, GetModelMetadata and GetModelStatus, with the checks and status codes of TensorFlow Serving."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import grpc
import numpy as np
import tensorflow as tf
from tensorflow_serving.apis.get_model_metadata_pb2 import GetModelMetadataResponse, SignatureDefMap
from tensorflow_serving.apis.get_model_status_pb2 import GetModelStatusResponse, ModelVersionStatus
from tensorflow_serving.apis.model_service_pb2_grpc import ModelServiceServicer
from tensorflow_serving.apis.predict_pb2 import PredictResponse
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceServicer

from serving import tensors
from serving.catalog import Catalog
from serving.session import GraphError

STATUS_CODES = {status.value[0]: status for status in grpc.StatusCode}
LONGEST_MESSAGE = 1024


class Service(PredictionServiceServicer, ModelServiceServicer):
    """The three calls. All others answer UNIMPLEMENTED. A request may hold `max_batch` items."""

    def __init__(self, catalog: Catalog, max_batch: int) -> None:
        self._catalog = catalog
        self._max_batch = max_batch

    def Predict(self, request: Any, context: grpc.ServicerContext) -> PredictResponse:
        with _answering(context):
            version, session = self._catalog.find(request.model_spec)
            name = request.model_spec.signature_name or "serving_default"
            if name not in session.signatures:
                raise GraphError(tf.errors.FAILED_PRECONDITION, f'Serving signature key "{name}" not found.')
            signature, only = session.signatures[name], list(request.output_filter)
            if set(request.inputs) != set(signature.inputs):
                raise _invalid(f"{name} takes the inputs {sorted(signature.inputs)}, not {sorted(request.inputs)}.")
            if len(set(only) & set(signature.outputs)) != len(only):
                raise _invalid(f"output_filter takes each of {sorted(signature.outputs)} at most once, not {only}.")
            for key, proto in request.inputs.items():
                self._check_batch(key, tensors.shape_of(proto))
            inputs = {key: _array(key, request.inputs[key], info) for key, info in signature.inputs.items()}
            spec = {"name": request.model_spec.name, "version": {"value": version}, "signature_name": name}
            response = PredictResponse(model_spec=spec)
            tensors.put(response.outputs, session.run(name, inputs, only), reply=True)
            return response

    def GetModelMetadata(self, request: Any, context: grpc.ServicerContext) -> GetModelMetadataResponse:
        with _answering(context):
            if set(request.metadata_field) != {"signature_def"}:
                raise _invalid("metadata_field must be signature_def.")
            version, session = self._catalog.find(request.model_spec)
            spec = {"name": request.model_spec.name, "version": {"value": version}}
            response = GetModelMetadataResponse(model_spec=spec)
            response.metadata["signature_def"].Pack(SignatureDefMap(signature_def=session.signatures))
            return response

    def GetModelStatus(self, request: Any, context: grpc.ServicerContext) -> GetModelStatusResponse:
        with _answering(context):
            if not request.HasField("model_spec"):
                raise _invalid("Missing ModelSpec")
            spec, response = request.model_spec, GetModelStatusResponse()
            for version, loaded in sorted(self._catalog.versions(spec.name).items(), reverse=True):
                if spec.HasField("version") and spec.version.value != version:
                    continue
                entry = response.model_version_status.add(
                    version=version, state=ModelVersionStatus.AVAILABLE, status={}
                )
                if loaded is None:
                    entry.state = ModelVersionStatus.LOADING
                elif isinstance(loaded, GraphError):
                    entry.state = ModelVersionStatus.END
                    entry.status.error_code, entry.status.error_message = loaded.code, str(loaded)
            if not response.model_version_status:
                raise GraphError(tf.errors.NOT_FOUND, f"Could not find such a version of model {spec.name}")
            return response

    def _check_batch(self, name: str, shape: tuple[int, ...]) -> None:
        if shape and shape[0] > self._max_batch:
            raise _invalid(
                f"{name} is a batch of {shape[0]}, and this server takes at most {self._max_batch}. "
                "Send smaller batches, or start it with a larger --max-batch."
            )


def _array(name: str, proto: Any, info: Any) -> np.ndarray:
    if proto.dtype != info.dtype:
        raise _invalid(f"{name} must be {tf.as_dtype(info.dtype).name}.")
    shape, dtype = tensors.shape_of(proto), tensors.dtype_of(info)
    # A message may give one value for a whole tensor, so a small one can declare any size.
    if min(shape, default=0) < 0 or math.prod(shape) * dtype.itemsize > tensors.MESSAGE_LIMIT:
        raise _invalid(f"tensor parsing error: {name} has shape {shape}")
    try:
        content = proto.tensor_content
        return np.frombuffer(content, dtype).reshape(shape) if content else tensors.array_of(proto)
    except (ValueError, OverflowError) as error:
        raise _invalid(f"tensor parsing error: {name}: {error}") from error


def _invalid(message: str) -> GraphError:
    return GraphError(tf.errors.INVALID_ARGUMENT, message)


@contextlib.contextmanager
def _answering(context: grpc.ServicerContext) -> Iterator[None]:
    try:
        yield
    except GraphError as error:
        context.abort(STATUS_CODES[error.code], str(error)[:LONGEST_MESSAGE])
