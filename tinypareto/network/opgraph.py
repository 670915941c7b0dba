"""What a device runs: operators over tensors, in the terms of the .tflite format."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import prod
from typing import Any

from tinypareto.network.layers import Pair, Shape

ITEM_BYTES = {"int8": 1, "uint8": 1, "int32": 4, "int64": 8, "float32": 4}
WEIGHTED = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED")
POOLS = ("MAX_POOL_2D", "AVERAGE_POOL_2D")
# The format's codes for `padding` and `fusedActivationFunction`.
PADDINGS = {"same": 0, "valid": 1}
ACTIVATIONS = {"none": 0, "relu": 1, "relu6": 3}


@dataclass(frozen=True, slots=True)
class Tensor:
    """A real value is `scale * (stored - zero_point)`. Before training, only the layout is known."""

    shape: Shape  # an activation's starts with the batch axis
    dtype: str = "int8"
    constant: bool = False
    scale_count: int = 1  # 0 if not quantized; above 1, there is a scale for each index along `axis`
    axis: int = 0
    scales: tuple[float, ...] = ()
    zero_points: tuple[int, ...] = ()
    data: bytes | None = field(default=None, repr=False)  # little-endian

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def nbytes(self) -> int:
        return prod(self.shape) * ITEM_BYTES[self.dtype]

    @property
    def scale(self) -> float:
        return self.scales[0]

    @property
    def zero_point(self) -> int:
        return self.zero_points[0]


@dataclass(frozen=True, slots=True)
class Operator:
    kind: str  # the format's name, such as CONV_2D
    version: int
    inputs: tuple[int, ...]  # indices of tensors; -1 is an optional input that is left out
    output: int
    options: Mapping[str, Any] = field(default_factory=dict)  # the schema's fields, less those at default

    @property
    def stride(self) -> Pair:
        return self.options.get("strideH", 0), self.options.get("strideW", 0)

    @property
    def dilation(self) -> Pair:
        return self.options.get("dilationHFactor", 1), self.options.get("dilationWFactor", 1)

    @property
    def activation(self) -> int:
        return self.options.get("fusedActivationFunction", ACTIVATIONS["none"])


@dataclass(frozen=True)
class OpGraph:
    """Operators in running order. Kernels are (out, height, width, in), or (out, in) in a dense layer."""

    tensors: tuple[Tensor, ...]
    operators: tuple[Operator, ...]
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    # Of a graph that was read from a file: its size, and its offline plan as an arena offset or -1 a tensor.
    file_bytes: int | None = field(default=None, compare=False)
    file_plan: tuple[int, ...] | None = field(default=None, compare=False)

    @property
    def input(self) -> Tensor:
        return self.tensors[self.inputs[0]]

    @property
    def output(self) -> Tensor:
        return self.tensors[self.outputs[0]]

    @property
    def input_shape(self) -> Shape:
        return without_batch(self.input.shape)

    @property
    def output_shape(self) -> Shape:
        return without_batch(self.output.shape)

    def operands(self, operator: Operator) -> list[Tensor]:
        return [self.tensors[index] for index in operator.inputs if index >= 0]

    def window(self, operator: Operator) -> Pair:
        """The height and width of a convolution's kernel or of a pool."""
        if operator.kind in POOLS:
            return operator.options.get("filterHeight", 0), operator.options.get("filterWidth", 0)
        _, height, width, _ = self.tensors[operator.inputs[1]].shape
        return height, width

    def padding(self, operator: Operator) -> tuple[Pair, Pair]:
        """The rows (above, below) and columns (left, right) that a window reaches beyond its input."""
        source, result = self.tensors[operator.inputs[0]].shape, self.tensors[operator.output].shape
        rows, columns = (
            max(0, (result[axis] - 1) * stride + (window - 1) * dilation + 1 - source[axis])
            for axis, window, stride, dilation in zip(
                (1, 2), self.window(operator), operator.stride, operator.dilation, strict=True
            )
        )
        return (rows // 2, rows - rows // 2), (columns // 2, columns - columns // 2)

    def macs(self, operator: Operator) -> int:
        if operator.kind not in WEIGHTED:
            return 0
        result = self.tensors[operator.output]
        return result.size // result.shape[-1] * self.tensors[operator.inputs[1]].size


def without_batch(shape: Shape) -> Shape:
    return shape[1:] if len(shape) > 1 and shape[0] == 1 else shape
