"""From the layers that are trained to the operators that ship."""

from math import prod
from typing import Any

from tinypareto.network.architecture import Architecture, Node
from tinypareto.network.layers import (
    Add,
    AveragePool,
    Concat,
    Conv,
    Dense,
    DepthwiseConv,
    Dropout,
    Flatten,
    Input,
    Layer,
    MaxPool,
    Shape,
    Softmax,
    Weighted,
)
from tinypareto.network.opgraph import ACTIVATIONS, PADDINGS, Operator, OpGraph, Tensor

# Each operator with its int8 version.
_OPERATORS: dict[type[Layer], tuple[str, int]] = {
    Conv: ("CONV_2D", 3),
    DepthwiseConv: ("DEPTHWISE_CONV_2D", 3),
    Dense: ("FULLY_CONNECTED", 4),
    MaxPool: ("MAX_POOL_2D", 2),
    AveragePool: ("AVERAGE_POOL_2D", 2),
    Add: ("ADD", 2),
    Flatten: ("RESHAPE", 1),
    Concat: ("CONCATENATION", 2),
    Softmax: ("SOFTMAX", 2),
}


def lower(architecture: Architecture) -> OpGraph:
    """The graph without weights or scales. It has one operator for each of `running_nodes`."""
    tensors = [Tensor((1, *architecture.input_shape))]
    operators = []
    results = [0]  # the tensor of each node
    for node in architecture.nodes[1:]:
        inputs = [results[index] for index in node.inputs]
        if isinstance(node.layer, Dropout):
            results.append(inputs[0])
            continue
        if isinstance(node.layer, Weighted):
            inputs += [len(tensors), len(tensors) + 1]
            tensors += _kernel_and_bias(node.layer, architecture.source_shape(node))
        kind, version = _OPERATORS[type(node.layer)]
        operators.append(Operator(kind, version, tuple(inputs), len(tensors), _options(node)))
        results.append(len(tensors))
        tensors.append(Tensor((1, *node.shape)))
    return OpGraph(tuple(tensors), tuple(operators), (0,), (results[-1],))


def running_nodes(architecture: Architecture) -> list[int]:
    return [i for i, node in enumerate(architecture.nodes) if not isinstance(node.layer, Input | Dropout)]


def _kernel_and_bias(layer: Weighted, source: Shape) -> tuple[Tensor, Tensor]:
    shape: Shape
    if isinstance(layer, Conv):
        shape, axis = (layer.filters, *layer.kernel, source[2]), 0
    elif isinstance(layer, DepthwiseConv):
        shape, axis = (1, *layer.kernel, source[2]), 3
    else:
        shape, axis = (layer.units, prod(source)), 0
    channels = shape[axis]
    # Some kernels cannot do without a bias, so a layer that has none gets zeros.
    unbiased = isinstance(layer, DepthwiseConv) and not (layer.bias or layer.batch_norm)
    zeros = bytes(4 * channels) if unbiased else None
    return (
        Tensor(shape, constant=True, scale_count=channels, axis=axis),
        Tensor((channels,), "int32", constant=True, scale_count=channels, data=zeros),
    )


def _options(node: Node) -> dict[str, Any]:
    layer = node.layer
    options: dict[str, Any] = {}
    if isinstance(layer, Flatten):
        options["newShape"] = (1, *node.shape)
    if isinstance(layer, Concat):
        options["axis"] = 1
    if isinstance(layer, Conv | DepthwiseConv):
        options["padding"] = PADDINGS[layer.padding]
        options["strideH"], options["strideW"] = layer.stride
        for name, dilation in zip(("dilationHFactor", "dilationWFactor"), layer.dilation, strict=True):
            if dilation > 1:
                options[name] = dilation
    if isinstance(layer, DepthwiseConv):
        options["depthMultiplier"] = 1
    if isinstance(layer, MaxPool | AveragePool):
        options["padding"] = PADDINGS["valid"]
        options["strideH"], options["strideW"] = options["filterHeight"], options["filterWidth"] = layer.size
    if isinstance(layer, Weighted | Add):
        options["fusedActivationFunction"] = ACTIVATIONS[layer.activation]
    if isinstance(layer, Softmax):
        options["beta"] = 1.0
    return {name: value for name, value in options.items() if value}
