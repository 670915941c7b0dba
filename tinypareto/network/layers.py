"""The layers of an `Architecture`. Shapes have no batch axis: (height, width, channels) or (features,)."""

from dataclasses import dataclass
from math import prod
from typing import Literal

Shape = tuple[int, ...]
Pair = tuple[int, int]
Activation = Literal["none", "relu", "relu6"]
Padding = Literal["same", "valid"]


class InvalidArchitectureError(ValueError):
    """The layers do not fit together, as with six pools on an 8 x 8 input."""


@dataclass(frozen=True)
class Input:
    pass


@dataclass(frozen=True)
class Conv:
    """Convolution, then batch norm, then the activation. Its kernel is (height, width, in, out)."""

    filters: int
    kernel: Pair
    stride: Pair = (1, 1)
    dilation: Pair = (1, 1)
    padding: Padding = "same"
    batch_norm: bool = False
    activation: Activation = "relu"


@dataclass(frozen=True)
class DepthwiseConv:
    """One filter a channel. Its kernel is (height, width, channels, 1)."""

    kernel: Pair
    stride: Pair = (1, 1)
    dilation: Pair = (1, 1)
    padding: Padding = "same"
    batch_norm: bool = False
    activation: Activation = "relu"
    bias: bool = True


@dataclass(frozen=True)
class Dense:
    """Flattens its input. Its kernel is (in, out)."""

    units: int
    batch_norm: bool = False
    activation: Activation = "none"


@dataclass(frozen=True)
class MaxPool:
    """Windows that do not overlap; sizes round down."""

    size: Pair = (2, 2)


@dataclass(frozen=True)
class AveragePool:
    """Windows that do not overlap; sizes round down. A window as large as the map is a global average."""

    size: Pair = (2, 2)


@dataclass(frozen=True)
class Add:
    activation: Activation = "none"


@dataclass(frozen=True)
class Dropout:
    rate: float


@dataclass(frozen=True)
class Flatten:
    pass


@dataclass(frozen=True)
class Concat:
    """Only ever an output: flat inputs, one after another. In int8 they all share its range."""


@dataclass(frozen=True)
class Softmax:
    """Only ever an output. The loss sees the logits that enter it."""


Weighted = Conv | DepthwiseConv | Dense
Layer = Input | Weighted | MaxPool | AveragePool | Add | Dropout | Flatten | Concat | Softmax


def output_shape(layer: Layer, inputs: tuple[Shape, ...]) -> Shape:
    shape = inputs[0]
    if isinstance(layer, Dense):
        return (layer.units,)
    if isinstance(layer, Flatten | Concat):
        return (sum(map(prod, inputs)),)
    if isinstance(layer, Add) and (len(inputs) != 2 or inputs[1] != shape):
        raise InvalidArchitectureError(f"an addition needs two equal shapes, not {inputs}")
    if not isinstance(layer, Conv | DepthwiseConv | MaxPool | AveragePool):
        return shape
    if len(shape) != 3:
        raise InvalidArchitectureError(
            f"{type(layer).__name__} needs a map or an image, not {shape[0]} features"
        )
    if isinstance(layer, MaxPool | AveragePool):
        height, width = (shape[axis] // layer.size[axis] for axis in (0, 1))
    else:
        lost = [0 if layer.padding == "same" else (layer.kernel[a] - 1) * layer.dilation[a] for a in (0, 1)]
        height, width = (-((lost[axis] - shape[axis]) // layer.stride[axis]) for axis in (0, 1))
    if min(height, width) < 1:
        raise InvalidArchitectureError(
            f"{type(layer).__name__} leaves nothing of a {shape[0]} x {shape[1]} map"
        )
    return (height, width, layer.filters if isinstance(layer, Conv) else shape[2])


def kernel_shape(layer: Weighted, source: Shape) -> Shape:
    if isinstance(layer, Dense):
        return (prod(source), layer.units)
    return (*layer.kernel, source[2], layer.filters if isinstance(layer, Conv) else 1)
