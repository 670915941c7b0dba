"""Which kernel runs an operator, and how often each of that kernel's loops turns."""

from functools import lru_cache
from math import prod

from tinypareto.network.opgraph import POOLS, Operator, OpGraph

Loops = tuple[str, tuple[int, ...]]  # a kernel's name and its counts, of which the first is the call itself


def loops(graph: OpGraph, operator: Operator, esp_nn: bool = True) -> Loops:
    """ESP-NN's portable kernels are named `esp_nn_...`. All others are TFLite Micro's own."""
    kind = operator.kind
    source, result = graph.tensors[operator.inputs[0]], graph.tensors[operator.output]
    if kind in ("CONV_2D", "DEPTHWISE_CONV_2D", *POOLS):
        return _window_loops(graph, operator, esp_nn)
    name = kind.lower()
    prefix = "esp_nn_" * esp_nn
    if kind == "FULLY_CONNECTED":
        return prefix + name, (1, result.size, graph.macs(operator))
    rows = prod(result.shape[:-1])
    if kind == "SOFTMAX":
        return prefix + name, (1, rows, result.size)
    if kind in ("CONCATENATION", "PAD", "STRIDED_SLICE"):
        return name, (1, rows, result.size)
    if kind in ("ADD", "MUL", "SUB") and source.shape != graph.tensors[operator.inputs[1]].shape:
        return f"broadcast_{name}", (1, rows, result.size)
    if kind in ("ADD", "MUL"):
        return prefix + name, (1, result.size)
    if kind in ("MEAN", "REDUCE_MAX"):
        return name, (1, result.size, source.size)
    return name, (1, result.size)


def _window_loops(graph: OpGraph, operator: Operator, esp_nn: bool) -> Loops:
    """A tap is one place of the window at one output pixel. The loops skip those that fall on padding."""
    batch, height, width, channels = graph.tensors[operator.inputs[0]].shape
    _, out_height, out_width, filters = graph.tensors[operator.output].shape
    window, stride, dilation = graph.window(operator), operator.stride, operator.dilation
    pixels = batch * out_height * out_width
    inside = batch * _taps_inside(height, out_height, window[0], stride[0], dilation[0])
    rows = inside * out_width
    taps = inside * _taps_inside(width, out_width, window[1], stride[1], dilation[1])
    outputs = pixels * filters

    if operator.kind in POOLS:
        name = "esp_nn_" * esp_nn + operator.kind.lower()
        return name, (1, pixels, outputs, rows * filters, taps * filters)
    if operator.kind == "CONV_2D":
        channels = graph.tensors[operator.inputs[1]].shape[3]
    if not esp_nn or dilation != (1, 1):
        tested = (1, pixels, outputs, outputs * window[0], outputs * window[0] * window[1], taps * filters)
        if operator.kind == "CONV_2D":
            return "conv_2d", (*tested, taps * filters * channels)
        return "depthwise_conv_2d", tested

    # ESP-NN takes channels four at a time, and then the rest one by one.
    if operator.kind == "DEPTHWISE_CONV_2D":
        fours, rest = divmod(filters, 4)
        turns = (pixels * fours, rows * fours, taps * fours, pixels * rest, rows * rest, taps * rest)
        return "esp_nn_depthwise_conv_2d", (1, pixels, *turns)
    fours, rest = divmod(channels, 4)
    taps *= filters
    products = (taps * (fours > 0), taps * fours, taps * (rest > 0), taps * rest)
    if window == (1, 1):
        return "esp_nn_pointwise", (1, pixels, outputs, *products)
    return "esp_nn_conv_2d", (1, pixels, outputs, rows * filters, taps, *products)


@lru_cache(maxsize=4096)
def _taps_inside(length: int, outputs: int, window: int, stride: int, dilation: int) -> int:
    """Along one axis, summed over the outputs."""
    before = max(0, (outputs - 1) * stride + (window - 1) * dilation + 1 - length) // 2
    total = 0
    for offset in range(-before, window * dilation - before, dilation):
        first, last = max(0, -(offset // stride)), min(outputs - 1, (length - 1 - offset) // stride)
        total += max(0, last - first + 1)
    return total
