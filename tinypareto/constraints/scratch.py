"""The working memory that kernels ask the arena for, with esp-nn 1.2.3. Other releases differ."""

from typing import Literal

from tinypareto.constraints.planner import align
from tinypareto.network.opgraph import Operator, OpGraph

# TFLite Micro's own kernels, ESP-NN's portable C, or its vector code for the S3.
Kernels = Literal["reference", "generic", "esp32s3"]

# Above these, the S3's depthwise kernels copy their input a strip at a time.
S3_INT16_BYTES = 48 * 1024
S3_PADDED_BYTES = 40 * 1024


def scratch_sizes(graph: OpGraph, operator: Operator, kernels: Kernels) -> tuple[int, ...]:
    """A dilated convolution asks for its scratch too, and then leaves it unused."""
    kind = operator.kind
    if kernels == "esp32s3" and kind == "CONV_2D":
        return (_s3_convolution(graph, operator),)
    if kernels == "esp32s3" and kind == "DEPTHWISE_CONV_2D":
        return (_s3_depthwise(graph, operator),)
    if kernels != "reference" and kind == "SOFTMAX":
        return (4 * (1, *graph.tensors[operator.inputs[0]].shape[:2])[-1],)
    if kind in ("MEAN", "REDUCE_MAX"):
        source, axes = graph.operands(operator)
        indices = (4 * len(source.shape), 4 * axes.size)
        return (4 * graph.tensors[operator.output].size, *indices) if kind == "MEAN" else indices
    return ()


def s3_convolution_path(graph: OpGraph, operator: Operator) -> Literal["pointwise", "im2col", "general"]:
    channels = graph.tensors[operator.inputs[0]].shape[3]
    rows, columns = graph.window(operator)
    if (rows, columns) == operator.stride == (1, 1):
        return "pointwise"
    return "im2col" if columns * channels < 16 <= rows * columns * channels else "general"


def _s3_convolution(graph: OpGraph, operator: Operator) -> int:
    _, height, width, channels = graph.tensors[operator.inputs[0]].shape
    _, out_height, out_width, filters = graph.tensors[operator.output].shape
    (rows, columns), (row_step, column_step) = graph.window(operator), operator.stride
    path, margin = s3_convolution_path(graph, operator), 64
    if path == "pointwise":
        wide = align(channels, 8)
        widened_input = height * width * wide if channels % 8 else 0
        transposed = 16 * wide if height * width >= 8 else 0
        return widened_input + wide * filters + transposed + margin
    if path == "im2col":
        return (filters + 1) * align(rows * columns * channels, 16) + 4 * filters + 32 + margin
    (top, _), (left, _) = graph.padding(operator)
    padded = (height + 2 * top) * (width + 2 * left) * channels if top or left else 0
    below = max(0, out_height * row_step + rows - 1 - height)
    right = max(0, out_width * column_step + columns - 1 - width)
    extended = (height + below) * (width + right) * channels if below or right else 0
    kernel_copies = rows * filters * (columns * align(channels, 16) + align(columns * channels, 16))
    return padded + extended + kernel_copies + 4 * filters + margin


def _s3_depthwise(graph: OpGraph, operator: Operator) -> int:
    _, height, width, channels = graph.tensors[operator.inputs[0]].shape
    _, out_height, out_width, filters = graph.tensors[operator.output].shape
    rows, columns = graph.window(operator)
    kernel = rows * columns * filters
    as_int16 = 2 * (kernel + height * width * channels)
    if filters != channels or channels <= 3:
        return as_int16 + 32 if filters // channels % 4 == 0 else 32
    if channels % 8:
        wide = align(channels, 8)
        copies = 2 * wide * (rows * columns + height * width) + align(out_height * out_width * wide, 16)
        return copies + 12 * wide + 16
    if (rows, columns) != (3, 3):
        return (as_int16 if as_int16 <= S3_INT16_BYTES else 2 * (kernel + rows * width * channels)) + 32
    if channels == 8:
        return as_int16 + 32
    (top, _), (left, _) = graph.padding(operator)
    below = out_height * operator.stride[0] + 2 - height
    right = out_width * operator.stride[1] + 2 - width
    if channels % 16:
        padded = (height + 2 * top + max(0, below)) * (width + 2 * left + max(0, right))
        return align(channels, 16) * (9 + padded + out_height * out_width) + 64
    if top or left:
        below, right = 2 * top, 2 * left
    padded = (height + below) * (width + right) * channels if below or right else 0
    return kernel + (padded if padded <= S3_PADDED_BYTES else 3 * (width + right) * channels) + 16
