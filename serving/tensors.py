"""Arrays to and from the `TensorProto` messages of requests and replies."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

MESSAGE_LIMIT = 2**31 - 1
"""Bytes. It is protobuf's limit, and the one that TensorFlow Serving sets."""
MESSAGE_OPTIONS = (("grpc.max_send_message_length", MESSAGE_LIMIT), ("grpc.max_receive_message_length", MESSAGE_LIMIT))


def put(protos: Any, arrays: Mapping[str, np.ndarray]) -> None:
    """Fill a message's map of tensors in place, which `tf.make_tensor_proto` does only with more copies."""
    for name, array in arrays.items():
        proto = protos[name]
        proto.dtype = tf.as_dtype(array.dtype).as_datatype_enum
        for size in array.shape:
            proto.tensor_shape.dim.add(size=size)
        if array.dtype == object:
            proto.string_val.extend(array.flat)
        else:
            proto.tensor_content = array.tobytes()


def shape_of(tensor: Any) -> tuple[int, ...]:
    """The shape of a `TensorProto` or a `TensorInfo`. An open size is -1."""
    return tuple(dim.size for dim in tensor.tensor_shape.dim)


def dtype_of(tensor: Any) -> np.dtype:
    """The dtype of a `TensorProto` or a `TensorInfo`. Strings are objects."""
    return np.dtype(tf.as_dtype(tensor.dtype).as_numpy_dtype)
