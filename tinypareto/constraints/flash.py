"""The size of the file that `deploy/tflite_writer.py` will write for a lowered graph, before it has weights.

A flatbuffer table is a 4-byte header and its fields, a vector a 4-byte length and its items. Tables with
the same fields share one index of them, a vtable.
"""

from tinypareto.constraints.planner import align
from tinypareto.network.opgraph import OpGraph

_MODEL = 184  # the model, its subgraph, their vectors' lengths, and the vtables that every file has
_PLAN = 76  # the metadata entry and its buffer
_ACTIVATION = 40  # the tensor and its quantization, with their vectors' lengths and its place in a list
_CONSTANT = 56  # the same, and a buffer
_CONSTANT_VTABLES = 24
_AXIS, _AXIS_VTABLE = 4, 20
_OPERATOR = 40
_OPERATOR_CODE = 20
# Each operator's options: the table, and the name and size of its vtable.
_OPTIONS = {
    "CONV_2D": (32, ("conv", 20)),
    "DEPTHWISE_CONV_2D": (32, ("depthwise", 20)),
    "FULLY_CONNECTED": (12, ("dense", 16)),
    "MAX_POOL_2D": (28, ("pool", 16)),
    "AVERAGE_POOL_2D": (28, ("pool", 16)),
    "ADD": (8, ("add", 8)),
    "SOFTMAX": (8, ("a buffer's", 0)),
    "CONCATENATION": (12, ("one word", 8)),
    "RESHAPE": (20, ("one word", 8)),  # to two axes
}


def file_bytes(graph: OpGraph, planned: bool) -> int:
    size = 0
    constants = [tensor for tensor in graph.tensors if tensor.constant]
    for tensor in constants:
        size = align(size + tensor.nbytes, 16) + 4
    if planned:
        size = align(size + 12 + 4 * len(graph.tensors), 16) + 4
    # Zero points take 8 bytes each; constants with as many channels share theirs.
    zero_points = [
        *{tensor.scale_count for tensor in constants},
        *[1] * (len(graph.tensors) - len(constants)),
    ]
    size = align(size, 8) + 8 * (sum(zero_points) + len(zero_points)) - 4

    size += _MODEL + _PLAN * planned + _CONSTANT_VTABLES * bool(constants)
    for tensor in graph.tensors:
        size += (_CONSTANT if tensor.constant else _ACTIVATION) + 4 * (len(tensor.shape) + tensor.scale_count)
    if with_axis := sum([1 for tensor in constants if tensor.axis]):
        size += _AXIS * with_axis + _AXIS_VTABLE
    for operator in graph.operators:
        size += _OPERATOR + 4 * len(operator.inputs) + _OPTIONS[operator.kind][0]
    kinds = {operator.kind for operator in graph.operators}
    size += _OPERATOR_CODE * len(kinds) + sum(dict(_OPTIONS[kind][1] for kind in kinds).values())
    return align(size, 16)
