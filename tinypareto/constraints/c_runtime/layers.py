"""A graph as layers that each make their result a row at a time, from a window of their source's rows."""

from math import prod
from struct import iter_unpack
from typing import NamedTuple

from tinypareto.errors import UserError
from tinypareto.network.layers import Pair, Shape
from tinypareto.network.opgraph import ACTIVATIONS, POOLS, WEIGHTED, Operator, OpGraph

_VIEWS = ("RESHAPE", "EXPAND_DIMS")  # the same bytes under another shape
_WINDOWED = ("CONV_2D", "DEPTHWISE_CONV_2D", *POOLS)
AVERAGES = ("AVERAGE_POOL_2D", "MEAN")
LOOKUPS = (
    "HARD_SWISH",
    "LEAKY_RELU",
    "LOGISTIC",
    "QUANTIZE",
    "RELU",
    "RELU6",
    "TANH",
)  # a table of 256 bytes
SUPPORTED = (*WEIGHTED, *POOLS, "ADD", "CONCATENATION", "MEAN", "SOFTMAX", *LOOKUPS, *_VIEWS)


class Map(NamedTuple):
    height: int
    width: int
    channels: int

    @property
    def row_bytes(self) -> int:
        return self.width * self.channels


class Layer(NamedTuple):
    position: int  # of its operator in the graph
    operator: Operator
    tensors: tuple[int, ...]  # the activations that it reads, each as the tensor that owns the bytes
    source: Map
    result: Map
    window: Pair = (1, 1)
    stride: Pair = (1, 1)
    dilation: Pair = (1, 1)
    padding: tuple[Pair, Pair] = ((0, 0), (0, 0))

    @property
    def padded(self) -> bool:
        return self.padding != ((0, 0), (0, 0))


def layers_of(graph: OpGraph) -> tuple[list[Layer], int]:
    """The layers that compute something, and the tensor that owns the output's bytes."""
    if len(graph.inputs) != 1 or len(graph.outputs) != 1:
        raise UserError("Runtime c takes a model with one input and one output. Use runtime tflm.")
    owners = {graph.inputs[0]: graph.inputs[0]}
    layers = []
    for position, operator in enumerate(graph.operators):
        read = operator.inputs if operator.kind in ("ADD", "CONCATENATION") else operator.inputs[:1]
        if obstacle := _obstacle(graph, operator, read):
            raise UserError(
                f"Runtime c cannot compile layer {position + 1} ({operator.kind}): {obstacle}. "
                "Use runtime tflm."
            )
        owners[operator.output] = owners[read[0]] if operator.kind in _VIEWS else operator.output
        if operator.kind not in _VIEWS:
            layers.append(_layer(graph, position, tuple(owners[index] for index in read)))
    if graph.outputs[0] not in owners:
        raise UserError("The model's output is a constant. Give a model that computes something.")
    return layers, owners[graph.outputs[0]]


def _layer(graph: OpGraph, position: int, tensors: tuple[int, ...]) -> Layer:
    operator = graph.operators[position]
    source, result = graph.tensors[operator.inputs[0]].shape, graph.tensors[operator.output].shape
    if operator.kind in _WINDOWED:
        geometry = graph.window(operator), operator.stride, operator.dilation, graph.padding(operator)
        return Layer(position, operator, tensors, Map(*source[1:]), Map(*result[1:]), *geometry)
    if operator.kind == "MEAN":
        whole = Map(source[1], prod(source[2:-1]), source[-1])
        return Layer(position, operator, tensors, whole, Map(1, 1, source[-1]), whole[:2])
    if operator.kind in ("ADD", *LOOKUPS):
        rows = result[1] if len(result) == 4 else 1
        both = Map(rows, 1, prod(result) // rows)
        return Layer(position, operator, tensors, both, both)
    axis = operator.options.get("axis", 0) if operator.kind == "CONCATENATION" else -1
    count = prod(result[:axis])
    return Layer(position, operator, tensors, _one_row(source, count), _one_row(result, count))


def _one_row(shape: Shape, width: int) -> Map:
    return Map(1, width, prod(shape) // width)


def _obstacle(graph: OpGraph, operator: Operator, read: tuple[int, ...]) -> str | None:
    if operator.kind not in SUPPORTED:
        return f"it knows only {', '.join(SUPPORTED)}"
    sources, result = [graph.tensors[index] for index in read], graph.tensors[operator.output]
    if any(tensor.constant or tensor.dtype != "int8" for tensor in (*sources, result)):
        return "it works on a constant, or not on int8"
    if operator.activation not in ACTIVATIONS.values():
        return f"its activation is none of {', '.join(ACTIVATIONS)}"
    if operator.kind in _WINDOWED and (sources[0].shape[0], result.shape[0]) != (1, 1):
        return "its batch size is not 1"
    if operator.kind in WEIGHTED:
        _, kernel, *bias = graph.operands(operator)
        if not kernel.constant or kernel.dtype != "int8" or any(kernel.zero_points):
            return "its weights are not constant, symmetric int8"
        if any(not tensor.constant or tensor.dtype != "int32" for tensor in bias):
            return "its bias is not constant int32"
        groups = sources[0].shape[3] // kernel.shape[3] if operator.kind == "CONV_2D" else 1
        fits = kernel.scale_count in (1, result.shape[-1]) and result.shape[-1] % groups == 0
    elif operator.kind in POOLS:
        fits = sources[0].shape[3] == result.shape[3]
    elif operator.kind == "MEAN":
        shape, axes = sources[0].shape, iter_unpack("<i", graph.tensors[operator.inputs[1]].data or b"")
        rank = len(shape)
        if rank < 3 or shape[0] != 1 or {axis % rank for (axis,) in axes} != set(range(1, rank - 1)):
            return "it is not a global average of each channel"
        fits = result.size == shape[-1]
    elif operator.kind == "CONCATENATION":
        axis, rank = operator.options.get("axis", 0), len(result.shape)
        if any((t.scales, t.zero_points) != (result.scales, result.zero_points) for t in sources):
            return "its inputs differ in scale"
        fits = -rank <= axis < rank and all(tensor.shape[:axis] == result.shape[:axis] for tensor in sources)
        fits = fits and sum(tensor.size for tensor in sources) == result.size
    elif any(tensor.size != result.size for tensor in sources):
        return "its inputs and its output differ in size"
    elif operator.kind == "SOFTMAX":
        if result.scales and (result.scale, result.zero_point) != (1 / 256, -128):
            return "its output's scale and zero point are not 1/256 and -128"
        fits = bool(result.shape)
    else:
        fits = True
    return None if fits else "its shapes do not agree"
