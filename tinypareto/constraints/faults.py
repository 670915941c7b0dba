"""Shapes that esp-tflite-micro 1.4.0 with esp-nn 1.2.3 computes wrongly, with no error.

The tflite-micro wheel has other kernels, so running a file on this machine cannot show them.
"""

from tinypareto.constraints.planner import align
from tinypareto.constraints.scratch import S3_INT16_BYTES, S3_PADDED_BYTES, s3_convolution_path
from tinypareto.constraints.target import Target
from tinypareto.network.opgraph import Operator, OpGraph

_LONGEST_AXIS = 2**16 - 1
_UNEVEN = "Use odd kernels with stride 1, valid padding, or another chip"


def known_fault(graph: OpGraph, target: Target) -> str | None:
    """Why the device would give wrong outputs, and what to change. Needs no weights."""
    for position, operator in enumerate(graph.operators, 1):
        if fault := _fault(graph, operator, target):
            layer = f"layer {position} ({operator.kind})"
            return f"On {target.device.name}, {layer} would give wrong outputs: {fault}."
    return None


def _fault(graph: OpGraph, operator: Operator, target: Target) -> str | None:
    on_s3 = target.chip.kernels == "esp32s3"
    if operator.kind == "FULLY_CONNECTED" and max(graph.tensors[operator.inputs[1]].shape) > _LONGEST_AXIS:
        return f"ESP-NN counts its inputs and outputs in 16 bits. Keep both to {_LONGEST_AXIS:,}"
    if operator.kind == "SOFTMAX":
        shape = graph.tensors[operator.inputs[0]].shape
        if len(shape) != 2 and (len(shape) < 2 or shape[-1] > align(shape[1], 4)):
            return (
                "ESP-NN overruns its scratch, which it sizes by the second axis. Flatten the softmax's input"
            )
    if operator.dilation != (1, 1):
        return None  # TFLite Micro's own kernels run it
    if operator.kind == "CONV_2D":
        source, kernel, *_ = graph.operands(operator)
        if source.shape[3] != kernel.shape[3]:
            return "ESP-NN is given a grouped convolution as a plain one. Use a plain or a depthwise one"
        if on_s3 and s3_convolution_path(graph, operator) == "general":
            (top, bottom), (left, right) = graph.padding(operator)
            if (top or left) and (top, left) != (bottom, right):
                return f"ESP-NN drops the padding that one side has more of than the other. {_UNEVEN}"
    if operator.kind == "DEPTHWISE_CONV_2D" and on_s3:
        return _s3_depthwise_fault(graph, operator)
    return None


def _s3_depthwise_fault(graph: OpGraph, operator: Operator) -> str | None:
    source, kernel, *_ = graph.operands(operator)
    _, height, width, channels = source.shape
    _, out_height, out_width, filters = graph.tensors[operator.output].shape
    (top, bottom), (left, _) = graph.padding(operator)
    if filters != channels or channels % 8:
        return None
    if graph.window(operator) != (3, 3):
        if bottom and 2 * (source.size + kernel.size) > S3_INT16_BYTES:
            return "ESP-NN pads a map this large with the wrong value. Use a 3 x 3 kernel or a smaller map"
    elif channels % 16 == 0:
        if top != left:
            return f"ESP-NN overruns its scratch when only rows or only columns are padded. {_UNEVEN}"
        padded = (out_height * operator.stride[0] + 2, out_width * operator.stride[1] + 2)
        if not top and padded != (height, width) and padded[0] * padded[1] * channels > S3_PADDED_BYTES:
            return "ESP-NN overruns its scratch on a strided map this large. Use stride 1 or a smaller map"
    return None
