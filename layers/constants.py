"""Fixed tables as backend tensors."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from keras import ops

Tensor = Any


def constant(array: np.ndarray) -> Tensor:
    """A tensor that every trace can capture, so that an export stores it once for all its signatures.

    It is no weight, so a `.keras` file does not hold it.
    """
    array = np.ascontiguousarray(array, np.int32 if array.dtype.kind == "i" else np.float32)
    # A layer may be built during a trace, and a tensor made there dies with it. Traces belong to one thread.
    with ThreadPoolExecutor(1) as outside_any_trace:
        return outside_any_trace.submit(ops.convert_to_tensor, array).result()


def apply_matrix(matrix: Tensor, x: Tensor) -> Tensor:
    """`matrix @ x` in the dtype of `x`, which mixed precision may change after a layer is built."""
    return ops.matmul(ops.cast(matrix, x.dtype), x)
