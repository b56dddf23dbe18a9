"""Runs a SavedModel as TensorFlow Serving does: through TensorFlow's C++ loader and a session.

`tf.saved_model.load` rebuilds Python objects instead, and so accepts exports that the server cannot run.
"""

import contextlib
import ctypes
import functools
import math
import os
import weakref
from collections.abc import Iterator, Mapping, Sequence
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_void_p
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf.meta_graph_pb2 import MetaGraphDef
from tensorflow.python import _pywrap_tensorflow_internal

STRING_SIZE = 24
"""Bytes of a TF_TString."""


class GraphError(Exception):
    """A status from TensorFlow, whose codes are numbered as gRPC's are."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class _Buffer(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("length", c_size_t), ("deallocator", c_void_p))


class _Output(ctypes.Structure):
    _fields_ = (("operation", c_void_p), ("index", c_int))


_P = c_void_p
_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "TF_NewStatus": (_P,),
    "TF_GetCode": (c_int, _P),
    "TF_Message": (c_char_p, _P),
    "TF_DeleteStatus": (None, _P),
    "TF_NewGraph": (_P,),
    "TF_GraphOperationByName": (_P, _P, c_char_p),
    "TF_DeleteGraph": (None, _P),
    "TF_NewBuffer": (POINTER(_Buffer),),
    "TF_DeleteBuffer": (None, _P),
    "TF_NewSessionOptions": (_P,),
    "TF_SetConfig": (None, _P, c_char_p, c_size_t, _P),
    "TF_DeleteSessionOptions": (None, _P),
    "TF_LoadSessionFromSavedModel": (_P, _P, _P, c_char_p, _P, c_int, _P, _P, _P),
    "TF_SessionRun": (None, _P, _P, _P, _P, c_int, _P, _P, c_int, _P, c_int, _P, _P),
    "TF_DeleteSession": (None, _P, _P),
    "TF_AllocateTensor": (_P, c_int, _P, c_int, c_size_t),
    "TF_TensorType": (c_int, _P),
    "TF_NumDims": (c_int, _P),
    "TF_Dim": (c_int64, _P, c_int),
    "TF_TensorData": (_P, _P),
    "TF_DeleteTensor": (None, _P),
    "TF_StringInit": (None, _P),
    "TF_StringCopy": (None, _P, c_char_p, c_size_t),
    "TF_StringGetDataPointer": (_P, _P),
    "TF_StringGetSize": (c_size_t, _P),
    "TF_StringDealloc": (None, _P),
}
"""The functions of TensorFlow's C API that are used: the result's type, then the arguments'."""


@functools.cache
def _api() -> ctypes.CDLL:
    library = ctypes.CDLL(_pywrap_tensorflow_internal.__file__)
    for name, (result, *arguments) in _PROTOTYPES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library


class Session:
    """One version of a model. Any number of threads may run it at once.

    Attributes:
        signatures: Each `SignatureDef` by name.
    """

    def __init__(self, folder: str | os.PathLike[str], gpu: bool = True) -> None:
        api = _api()
        config = tf.compat.v1.ConfigProto(device_count={} if gpu else {"GPU": 0}).SerializeToString()
        self._graph = api.TF_NewGraph()
        weakref.finalize(self, api.TF_DeleteGraph, self._graph).atexit = False
        with contextlib.ExitStack() as stack:
            options, meta_graph = api.TF_NewSessionOptions(), api.TF_NewBuffer()
            stack.callback(api.TF_DeleteSessionOptions, options)
            stack.callback(api.TF_DeleteBuffer, meta_graph)
            _checked(api.TF_SetConfig, options, config, len(config))
            tags = (c_char_p * 1)(b"serve")
            self._session = _checked(
                api.TF_LoadSessionFromSavedModel, options, None, os.fsencode(folder), tags, 1, self._graph, meta_graph
            )
            weakref.finalize(self, _checked, api.TF_DeleteSession, self._session).atexit = False
            serialized = ctypes.string_at(meta_graph.contents.data, meta_graph.contents.length)
        # Copies, because a part of a message keeps the whole graph in memory.
        found = MetaGraphDef.FromString(serialized).signature_def
        self.signatures = {name: type(each).FromString(each.SerializeToString()) for name, each in found.items()}

    def run(self, signature: str, inputs: Mapping[str, np.ndarray], only: Sequence[str] = ()) -> dict[str, np.ndarray]:
        """Run a signature, for all its outputs or `only` some. As on the server, only the graph checks shapes."""
        api, definition = _api(), self.signatures[signature]
        names = list(only or definition.outputs)
        feeds = self._outputs([definition.inputs[name].name for name in inputs])
        fetches = self._outputs([definition.outputs[name].name for name in names])
        results = (c_void_p * len(names))()
        with contextlib.ExitStack() as stack:
            values = (c_void_p * len(inputs))(*(stack.enter_context(_tensor(array)) for array in inputs.values()))
            counted = (feeds, values, len(feeds), fetches, results, len(fetches))
            _checked(api.TF_SessionRun, self._session, None, *counted, None, 0, None)
            for result in results:
                stack.callback(api.TF_DeleteTensor, result)
            return {name: _array(result) for name, result in zip(names, results, strict=True)}

    def _outputs(self, tensor_names: Sequence[str]) -> ctypes.Array[_Output]:
        outputs = (_Output * len(tensor_names))()
        for output, tensor_name in zip(outputs, tensor_names, strict=True):
            name, _, index = tensor_name.partition(":")
            output.operation, output.index = _api().TF_GraphOperationByName(self._graph, name.encode()), int(index or 0)
            if not output.operation:
                raise GraphError(tf.errors.INVALID_ARGUMENT, f"The graph has no tensor {tensor_name!r}.")
        return outputs


def _checked(function: Any, *arguments: Any) -> Any:
    api = _api()
    status = api.TF_NewStatus()
    try:
        result = function(*arguments, status)
        if code := api.TF_GetCode(status):
            raise GraphError(code, api.TF_Message(status).decode(errors="replace"))
        return result
    finally:
        api.TF_DeleteStatus(status)


@contextlib.contextmanager
def _tensor(array: np.ndarray) -> Iterator[int]:
    api, strings = _api(), array.dtype == object
    size = array.size * (STRING_SIZE if strings else array.itemsize)
    dims = (c_int64 * array.ndim)(*array.shape)
    tensor = api.TF_AllocateTensor(tf.as_dtype(array.dtype).as_datatype_enum, dims, array.ndim, size)
    data = api.TF_TensorData(tensor) or 0
    with contextlib.ExitStack() as stack:
        stack.callback(api.TF_DeleteTensor, tensor)
        if strings:
            for place, text in zip(range(data, data + size, STRING_SIZE), array.flat, strict=True):
                api.TF_StringInit(place)
                stack.callback(api.TF_StringDealloc, place)
                api.TF_StringCopy(place, text, len(text))
        else:
            packed = np.ascontiguousarray(array)
            ctypes.memmove(data, packed.ctypes.data, size)
        yield tensor


def _array(tensor: int) -> np.ndarray:
    api = _api()
    shape = [api.TF_Dim(tensor, axis) for axis in range(api.TF_NumDims(tensor))]
    array = np.empty(shape, tf.as_dtype(api.TF_TensorType(tensor)).as_numpy_dtype)
    data = api.TF_TensorData(tensor) or 0
    if array.dtype == object:
        for index in range(math.prod(shape)):
            place = data + index * STRING_SIZE
            array.flat[index] = ctypes.string_at(api.TF_StringGetDataPointer(place), api.TF_StringGetSize(place))
    else:
        ctypes.memmove(array.ctypes.data, data, array.nbytes)
    return array
