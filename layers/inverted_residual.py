"""The block of MobileNetV3, with its batch norms folded in."""

from typing import Any

import keras
from keras import ops

from layers.constants import Tensor

MARGIN = 2
"""Columns that a kernel of up to 5x5 reaches across the seam."""


@keras.saving.register_keras_serializable(package="zoo360")
class InvertedResidual(keras.layers.Layer):
    """Expands the channels, filters each, gates them by their means, and projects them (Howard et al., ICCV 2019).

    The input is added to an output of the same shape. Weights start at zero: they are meant to be loaded.

    Args:
        expanded: Channels in the middle; 0 keeps the input's, with no expansion.
        filters: Output channels.
        kernel_size: 3 or 5.
        strides: 1 or 2.
        squeezed: Hidden units of the gate; 0 for none.
        hard_swish: Activate with hard swish, and not ReLU.
        wrap: Join the left and right edges, as on a panorama.

    Shapes: (batch, H, W, C) -> (batch, ceil(H / strides), ceil(W / strides), filters).
    """

    def __init__(
        self,
        expanded: int,
        filters: int,
        kernel_size: int,
        strides: int = 1,
        squeezed: int = 0,
        hard_swish: bool = False,
        wrap: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.expanded = expanded
        self.filters = filters
        self.kernel_size = kernel_size
        self.strides = strides
        self.squeezed = squeezed
        self.hard_swish = hard_swish
        self.wrap = wrap

    def build(self, input_shape: tuple) -> None:
        middle = self.expanded or input_shape[-1]

        def pair(name: str, shape: tuple[int, ...], outputs: int) -> list[keras.Variable]:
            shapes = {"kernel": shape, "bias": (outputs,)}
            return [self.add_weight(size, "zeros", name=f"{name}_{kind}") for kind, size in shapes.items()]

        if self.expanded:
            self._expand = pair("expand", (1, 1, input_shape[-1], middle), middle)
        self._filter = pair("filter", (self.kernel_size, self.kernel_size, middle, 1), middle)
        if self.squeezed:
            self._squeeze = pair("squeeze", (middle, self.squeezed), self.squeezed)
            self._excite = pair("excite", (self.squeezed, middle), middle)
        self._project = pair("project", (middle, self.filters), self.filters)

    def call(self, inputs: Tensor) -> Tensor:
        # TensorFlow fuses a convolution, `ops.add` of a bias and `ops.hard_swish` into one pass.
        activate = ops.hard_swish if self.hard_swish else ops.relu
        # The margin is added and dropped where the tensor is narrow, which is outside the expansion.
        x = ops.concatenate([inputs[:, :, -MARGIN:], inputs, inputs[:, :, :MARGIN]], axis=2) if self.wrap else inputs
        kept = slice(MARGIN // self.strides, -MARGIN // self.strides) if self.wrap else slice(None)
        if self.expanded:
            x = activate(ops.add(ops.conv(x, self._expand[0], data_format="channels_last"), self._expand[1]))
        x = ops.depthwise_conv(x, self._filter[0], self.strides, "same", data_format="channels_last")
        x = activate(ops.add(x, self._filter[1]))
        kernel, bias = self._project
        if self.squeezed:
            means = ops.mean(ops.mean(x, axis=1)[:, kept], axis=1)
            hidden = ops.relu(ops.matmul(means, self._squeeze[0]) + self._squeeze[1])
            gate = ops.hard_sigmoid(ops.matmul(hidden, self._excite[0]) + self._excite[1])
            # Gating the kernel spares a pass over the widest tensor.
            _, height, width, channels = ops.shape(x)
            x = ops.matmul(ops.reshape(x, (-1, height * width, channels)), gate[:, :, None] * kernel)
            x = ops.reshape(ops.add(x, bias), (-1, height, width, self.filters))
        else:
            x = ops.add(ops.conv(x, ops.expand_dims(kernel, (0, 1)), data_format="channels_last"), bias)
        x = x[:, :, kept] if self.wrap else x
        return x + inputs if self.strides == 1 and inputs.shape[-1] == self.filters else x

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (input_shape[0], *(size and -(-size // self.strides) for size in input_shape[1:3]), self.filters)

    def get_config(self) -> dict[str, Any]:
        names = ("expanded", "filters", "kernel_size", "strides", "squeezed", "hard_swish", "wrap")
        return super().get_config() | {name: getattr(self, name) for name in names}
