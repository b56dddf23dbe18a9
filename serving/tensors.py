"""Arrays to and from the `TensorProto` messages of requests and replies."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf.wrappers_pb2 import BytesValue

MESSAGE_LIMIT = 2**31 - 1
"""Bytes. It is protobuf's limit, and the one that TensorFlow Serving sets."""
MESSAGE_OPTIONS = (("grpc.max_send_message_length", MESSAGE_LIMIT), ("grpc.max_receive_message_length", MESSAGE_LIMIT))
FLOAT_VAL_TAG = bytes([5 << 3 | 2])
"""Field 5, with a length."""


def put(protos: Any, arrays: Mapping[str, np.ndarray], reply: bool = False) -> None:
    """Fill a message's map of tensors in place, which `tf.make_tensor_proto` does only with more copies.

    A `reply` has its floats in `float_val`, where TensorFlow Serving puts them.
    """
    for name, array in arrays.items():
        proto = protos[name]
        proto.dtype = tf.as_dtype(array.dtype).as_datatype_enum
        for size in array.shape:
            proto.tensor_shape.dim.add(size=size)
        if array.dtype == object:
            proto.string_val.extend(array.flat)
        elif reply and array.dtype == np.float32:
            # A packed field is written as bytes are, which is far quicker than appending each number.
            packed = BytesValue(value=array.tobytes()).SerializeToString()
            proto.MergeFromString(FLOAT_VAL_TAG + packed[1:] if packed else b"")
        else:
            proto.tensor_content = array.tobytes()


def array_of(proto: Any) -> np.ndarray:
    """The values of a `TensorProto`, in any of its encodings."""
    if len(proto.float_val) == math.prod(shape_of(proto)) and dtype_of(proto) == np.float32:
        return np.array(proto.float_val, np.float32).reshape(shape_of(proto))
    return tf.make_ndarray(proto)


def shape_of(tensor: Any) -> tuple[int, ...]:
    """The shape of a `TensorProto` or a `TensorInfo`. An open size is -1."""
    return tuple(dim.size for dim in tensor.tensor_shape.dim)


def dtype_of(tensor: Any) -> np.dtype:
    """The dtype of a `TensorProto` or a `TensorInfo`. Strings are objects."""
    return np.dtype(tf.as_dtype(tensor.dtype).as_numpy_dtype)
